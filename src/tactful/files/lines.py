"""Numbered lines from a file, a gzipped file or standard input, in flat memory."""

import gzip
import io
import re
import select
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple, Protocol, cast

from tactful.errors import DataError, UsageError

Format = Literal["jsonl", "csv", "tsv", "xlsx", "text"]

STDIN: Final = Path("-")
MAX_LINE_CHARACTERS: Final = 16_000_000  # A twarc page of 500 tweets is one line.
NOT_UTF8: Final = "not UTF-8; save the file as UTF-8"
_FORMATS: Final[dict[str, Format]] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".txt": "text",
}
_PATIENCE_SECONDS = 0.05
# UTF-16's byte-order marks, or a zero byte in the first line or its line end.
_NOT_UTF8_START = re.compile(rb"\xff\xfe|\xfe\xff|[^\r\n]*[\r\n]?\x00")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Line(NamedTuple):
    """`text` keeps its line end. Bytes that are not UTF-8 are in it as lone surrogates."""

    number: int
    text: str


class BadRow(NamedTuple):
    """`problem` names the cause and quotes nothing from the file."""

    number: int
    problem: str
    kind: Literal["invalid_row", "invalid_utf8", "too_large"] = "invalid_row"


class Watcher(Protocol):
    """Follows the reading. It is called on the reader's own thread."""

    def on_read(self, size: int) -> None:
        """This many more bytes of the file were read."""

    def on_wait(self) -> None:
        """The input is a pipe that has run dry, and the reader is about to block."""


def format_of(path: Path) -> Format | None:
    """The format that the extension stands for. Standard input is JSON Lines."""
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    return "jsonl" if path == STDIN else _FORMATS.get(extension)


def check_input(path: Path, format: Format | None = None) -> Format:
    """The format to read `path` in. Raises UsageError if there is no such file or format."""
    if path == STDIN and sys.stdin is None:
        raise UsageError("standard input is closed; give a FILE")
    if path == STDIN and format == "xlsx":
        raise UsageError("an .xlsx workbook must be a file, not standard input")
    if path != STDIN and not path.exists():
        raise UsageError(f"{path} does not exist")
    if path != STDIN and path.is_dir():
        raise UsageError(f"{path} is a folder, not a file")
    if (format := format or format_of(path)) is None:
        raise UsageError(
            f"cannot tell the format of {path} by its name;"
            " save it as .csv, .tsv, .xlsx, .jsonl or .txt"
        )
    return format


def name_of(path: Path) -> str:
    return "<stdin>" if path == STDIN else str(path)


def is_utf8(text: str) -> bool:
    return text.isascii() or not _SURROGATE.search(text)


def replace_surrogates(text: str) -> str:
    """Half of an emoji, which JSON can hold and UTF-8 cannot, becomes U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def read_lines(path: Path, watcher: Watcher | None = None) -> Iterator[Line | BadRow]:
    """Lines end in LF, CRLF or CR. A byte-order mark is dropped."""
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise UsageError(f"cannot open {path}: {error.strerror}") from None
        data: Any = io.BufferedReader(_WatchedFile(cast(io.BufferedReader, file), watcher))
        if path.suffix.lower() == ".gz":
            data = gzip.GzipFile(fileobj=data)
        text = io.TextIOWrapper(data, "utf-8-sig", "surrogateescape", newline="")
        stack.enter_context(text)
        try:
            # Lines of UTF-16 would pass for UTF-8, so its first must stop the whole file.
            if _NOT_UTF8_START.match(data.peek(1)):
                raise DataError(f"{name_of(path)} is UTF-16 or binary, {NOT_UTF8}")
            yield from _numbered(text)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise DataError(f"{path} is not a gzip file, or is damaged or cut short") from None


def _numbered(file: io.TextIOWrapper) -> Iterator[Line | BadRow]:
    number = 0
    while text := file.readline(MAX_LINE_CHARACTERS):
        number += 1
        if len(text) < MAX_LINE_CHARACTERS:
            yield Line(number, text)
            continue
        while text and not text.endswith(("\n", "\r")):
            text = file.readline(MAX_LINE_CHARACTERS)
        yield BadRow(
            number, f"the line has {MAX_LINE_CHARACTERS:,} characters or more", "too_large"
        )


class _WatchedFile(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, watcher: Watcher | None) -> None:
        self._file = file
        self._watcher = watcher
        self._patience = _PATIENCE_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._watcher and not self._file.seekable() and not self._has_data_soon():
            self._watcher.on_wait()
            self._patience = _PATIENCE_SECONDS
        data = self._file.read1(len(buffer))
        buffer[: len(data)] = data
        if self._watcher:
            self._watcher.on_read(len(data))
        return len(data)

    def _has_data_soon(self) -> bool:
        """Short waits add up, so that a steady trickle also counts as running dry."""
        if sys.platform == "win32":  # It cannot poll a pipe.
            return False
        start = time.monotonic()
        ready, _, _ = select.select([self._file], [], [], max(self._patience, 0))
        self._patience -= time.monotonic() - start
        return bool(ready)
