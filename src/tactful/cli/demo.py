"""`tactful demo`: the real worker on an embedded broker."""

import argparse
import signal
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from tactful.cli.flags import add_flags, read_flags
from tactful.events import EventOptions, Outcome, Reject
from tactful.events.files import read_posts
from tactful.files.lines import Format, name_of
from tactful.models.options import Device
from tactful.posts import Post

if TYPE_CHECKING:
    from tactful.demo.display import Display

MOST_ROWS = 100


class DemoOptions(EventOptions):
    input: Path | None = Field(
        default=None, description="posts, as for `tactful classify` (default: built-in samples)"
    )
    format: Format | None = Field(
        default=None, description="jsonl, csv, tsv or text (default: by the extension; - is jsonl)"
    )
    exit: bool = Field(default=False, description="end once every post is labelled")
    model: str | None = Field(
        default=None, description="model folder or Hugging Face id (default: the built-in model)"
    )
    device: Device = Field(default="auto", description="auto takes a GPU when there is one")
    metrics_port: int | None = Field(
        default=None, ge=1, le=65_535, description="port for /metrics (default: 9464 if it is free)"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, DemoOptions, skip=["keep_field"])


def run(args: argparse.Namespace) -> int:
    """Returns 1 if a record of the input could not be read, as `classify` does."""
    from tactful.demo.display import Display  # Not for --help: these load a Kafka client.
    from tactful.demo.session import SAMPLE_POSTS, start_session

    options = read_flags(args, DemoOptions)
    path = options.input or SAMPLE_POSTS
    records = read_posts(path, options.format, options) if options.input else read_posts(path)
    display, rejected = Display(MOST_ROWS), list[int]()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    flags = {"model": options.model, "device": options.device}
    with start_session(flags, options.metrics_port, display) as session:
        session.label(_posts_in(records, name_of(path), display, rejected))
        display.summarise()
        if not options.exit:
            display.note("the worker is still serving its metrics; press Ctrl-C to stop")
            with suppress(KeyboardInterrupt):
                while True:
                    session.idle(0.5)
    return 1 if rejected else 0


def _posts_in(
    records: Iterable[tuple[int, Outcome]], name: str, display: "Display", rejected: list[int]
) -> Iterator[Post]:
    for number, outcome in records:
        if isinstance(outcome, list):
            yield from outcome
        elif isinstance(outcome, Reject):
            rejected.append(number)
            display.note(f"{name}: line {number}: {outcome.detail} ({outcome.reason})")
