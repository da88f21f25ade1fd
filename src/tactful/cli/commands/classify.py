"""`tactful classify`: the worker's labelling, from a file or a pipe to standard output."""

import argparse
import gc
import sys
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import msgspec
from pydantic import Field

from tactful.cli.flags import add_flags, read_flags
from tactful.errors import DataError, UsageError
from tactful.events import EventOptions
from tactful.events.batches import Batches, for_each_batch
from tactful.events.files import read_texts
from tactful.files.lines import STDIN, Format, check_input
from tactful.files.spreadsheet import encode_csv
from tactful.files.verdict_table import VerdictTable
from tactful.models.cpus import available_cpus
from tactful.models.options import ModeratorOptions
from tactful.posts import Post

if TYPE_CHECKING:
    from tactful.models.moderator import Moderator

_MOST_CALLERS = 2  # The model has threads of its own. More callers would only queue for them.
# Those threads need the interpreter between micro-batches, and would wait 5 ms for it by default.
_SWITCH_SECONDS = 0.0005


class ClassifyOptions(EventOptions, ModeratorOptions):
    format: Format | None = Field(
        default=None,
        description="jsonl, csv, tsv, xlsx or text (default: by the extension; - is jsonl)",
    )
    output_format: Literal["jsonl", "csv"] = Field(
        default="jsonl", description="csv is safe to open in a spreadsheet"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="posts; - or none for standard input"
    )
    source.add_argument("--text", action="append", help="label this text instead; repeatable")
    add_flags(parser, ClassifyOptions)


def run(args: argparse.Namespace) -> int:
    """Write the verdicts in input order. Returns 1 if any record could not be read."""
    options = read_flags(args, ClassifyOptions)
    if args.text is not None:
        if options.device == "auto":  # Starting a GPU takes far longer than these few posts.
            options = options.model_copy(update={"device": "cpu"})
        with _Output(options) as output:
            rejected = Batches(output.add).fill(read_texts(args.text), "--text")
    else:
        path = args.file or STDIN
        format = check_input(path, options.format)
        if args.file is None and sys.stdin.isatty():
            raise UsageError("give a FILE or --text, or pipe posts in")
        with _Output(options) as output:
            rejected = for_each_batch(path, format, options, output.add, on_pause=output.wait)
    return 1 if rejected else 0


class _Output:
    """Judges two batches at once, so that one's Python overlaps another's network."""

    def __init__(self, options: ClassifyOptions) -> None:
        self._moderator = _load_moderator(options)
        self._callers = min(options.threads or available_cpus(), _MOST_CALLERS)
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._pool = ThreadPoolExecutor(self._callers)
        self._unwritten: deque[Future[bytes]] = deque()
        self._table = None
        if options.output_format == "csv":
            self._table = _table_for(options, self._moderator.categories)
            sys.stdout.buffer.write(encode_csv([self._table.columns]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None or isinstance(error, DataError):  # What came before it is still good.
                self.wait()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def add(self, posts: list[Post]) -> None:
        self._unwritten.append(self._pool.submit(self._judge, posts))
        self.wait(leave=2 * self._callers)

    def wait(self, leave: int = 0) -> None:
        """Write what is ready, and go on until only so many batches are left."""
        unwritten = self._unwritten
        while len(unwritten) > leave or (unwritten and unwritten[0].done()):
            sys.stdout.buffer.write(unwritten.popleft().result())
            sys.stdout.buffer.flush()

    def _judge(self, posts: list[Post]) -> bytes:
        verdicts = self._moderator.moderate(posts)
        if self._table:
            return encode_csv(map(self._table.values, verdicts))
        return msgspec.json.Encoder().encode_lines(verdicts)


def _load_moderator(options: ClassifyOptions) -> "Moderator":
    """What is loaded here lives to the end, so the garbage collector need never walk it."""
    gc.disable()
    try:
        from tactful.models.moderator import Moderator  # Not for --help: it loads the runtime.

        return Moderator(options)
    finally:
        gc.freeze()
        gc.enable()


def _table_for(options: ClassifyOptions, categories: Iterable[str]) -> VerdictTable:
    asked = {
        **dict.fromkeys(("action", "policy", "term"), options.policy is not None),
        "spans": options.include_spans,
        "text": options.include_text,
    }
    extras = [name for name, wanted in asked.items() if wanted]
    return VerdictTable(categories, extras, options.keep_field)
