"""`tactful demo`: the real worker on an embedded broker."""

import argparse
import signal
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from tactful.cli.flags import add_flags, read_flags
from tactful.events import EventOptions
from tactful.events.batches import for_each_batch
from tactful.files.lines import Format, check_input
from tactful.models.options import Device

MOST_ROWS = 100


class DemoOptions(EventOptions):
    input: Path | None = Field(
        default=None, description="posts, as for `tactful classify` (default: built-in samples)"
    )
    format: Format | None = Field(default=None, description="as for `tactful classify`")
    exit: bool = Field(default=False, description="end once every post is labelled")
    model: str | None = Field(
        default=None, description="model folder or Hugging Face id (default: the built-in model)"
    )
    policy: Path | None = Field(default=None, description="a policy, to see its actions")
    device: Device = Field(default="auto", description="auto takes a GPU when there is one")
    metrics_port: int | None = Field(
        default=None,
        ge=0,
        le=65_535,
        description="port for /metrics; 0 takes a free one (default: 9464 if it is free)",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, DemoOptions, skip=["keep_field"])


def run(args: argparse.Namespace) -> int:
    """Returns 1 if a record of the input could not be read, as `classify` does."""
    from tactful.demo.display import Display  # Not for --help: these load a Kafka client.
    from tactful.demo.session import SAMPLE_POSTS, start_session

    options = read_flags(args, DemoOptions)
    path = options.input or SAMPLE_POSTS
    format = check_input(path, options.format if options.input else None)
    fields = options if options.input else EventOptions()
    display = Display(MOST_ROWS, with_actions=options.policy is not None)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    flags = {"model": options.model, "policy": options.policy, "device": options.device}
    with start_session(flags, options.metrics_port, display) as session:
        rejected = for_each_batch(path, format, fields, session.send, on_pause=session.wait)
        session.wait()
        display.summarise()
        if not options.exit:
            display.note("the worker is still serving its metrics; press Ctrl-C to stop")
            with suppress(KeyboardInterrupt):
                while True:
                    session.idle(0.5)
    return 1 if rejected else 0
