"""`tactful classify`: the worker's labelling, from a file or a pipe to standard output."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from pydantic import Field

from tactful.cli.flags import add_flags, read_flags
from tactful.errors import DataError, UsageError
from tactful.events import EventOptions, Outcome, Reject
from tactful.events.files import read_posts, read_texts
from tactful.files.lines import STDIN, Format, check_input, name_of
from tactful.files.progress import FileProgress
from tactful.files.spreadsheet import VerdictTable
from tactful.models.options import ModeratorOptions
from tactful.posts import Post

BATCH_POSTS = 2_048
BATCH_CHARACTERS = 1_000_000


class ClassifyOptions(EventOptions, ModeratorOptions):
    format: Format | None = Field(
        default=None, description="jsonl, csv, tsv or text (default: by the extension; - is jsonl)"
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
    options = read_flags(args, ClassifyOptions)
    if args.text is not None:
        return _Job(options).label(read_texts(args.text), "--text")
    if args.file is None and sys.stdin.isatty():
        raise UsageError("give a FILE or --text, or pipe posts in")
    path = args.file or STDIN
    format = check_input(path, options.format)
    with FileProgress(path) as progress:
        job = _Job(options, progress)
        return job.label(read_posts(path, format, options, watcher=job), name_of(path))


class _Job:
    """Gathers posts into a batch, and labels it when it is full or the input pauses."""

    def __init__(self, options: ClassifyOptions, progress: FileProgress | None = None) -> None:
        from tactful.models.moderator import Moderator  # Not for --help: it loads the runtime.

        self._moderator = Moderator(options)
        self._progress = progress
        self._batch: list[Post] = []
        self._characters = 0
        self._bytes_read = 0
        self._table = _table_for(options) if options.output_format == "csv" else None

    def label(self, records: Iterable[tuple[int, Outcome]], name: str) -> int:
        """Write the verdicts in input order. Returns 1 if any record could not be read."""
        if self._table:
            sys.stdout.buffer.write(self._table.header())
        exit_code = 0
        try:
            for number, outcome in records:
                if isinstance(outcome, list):
                    self._add(outcome)
                elif isinstance(outcome, Reject):
                    exit_code = 1
                    print(
                        f"{name}: line {number}: {outcome.detail} ({outcome.reason})",
                        file=sys.stderr,
                    )
        except DataError:  # What was read before the damage is still good.
            self._flush()
            raise
        self._flush()
        return exit_code

    def on_read(self, size: int) -> None:
        self._bytes_read += size

    def on_wait(self) -> None:
        self._flush()

    def _add(self, posts: list[Post]) -> None:
        for post in posts:
            self._batch.append(post)
            self._characters += len(post.text)
            if len(self._batch) >= BATCH_POSTS or self._characters >= BATCH_CHARACTERS:
                self._flush()

    def _flush(self) -> None:
        if not self._batch:
            return
        verdicts = self._moderator.moderate(self._batch)
        self._batch, self._characters = [], 0
        encode = self._table.rows if self._table else msgspec.json.Encoder().encode_lines
        sys.stdout.buffer.write(encode(verdicts))
        sys.stdout.buffer.flush()
        if self._progress:
            self._progress.advance(len(verdicts), self._bytes_read)


def _table_for(options: ClassifyOptions) -> VerdictTable:
    asked = {"action": options.policy, "spans": options.include_spans, "text": options.include_text}
    return VerdictTable([name for name, wanted in asked.items() if wanted], options.keep_field)
