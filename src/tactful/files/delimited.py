"""CSV and TSV, split by `csv.reader` a row at a time so that a stray quote swallows no other."""

import csv
import re
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice, tee
from typing import Final

from tactful.errors import DataError
from tactful.files.columns import Column
from tactful.files.header import Cells, allowed_widths, find_header, known_columns
from tactful.files.lines import BadRow, Line

MAX_ROW_LINES: Final = 2_000
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # In a table of one column, a comma is part of the text.
_NEEDS_QUOTES = re.compile('["\t\r\n]')
_BAD_QUOTES = 'a quote is not closed, or one inside a quoted cell is not doubled ("")'


def read_delimited(
    lines: Iterator[Line | BadRow], name: str, wanted: Column
) -> Iterator[Cells | BadRow]:
    """The header, then each row below it. Nothing if the file is blank."""
    [lines] = tee(lines, 1)  # A copy of a tee reads ahead, and the original stays where it is.
    titles = (line for line in copy(lines) if isinstance(line, Line))
    header = find_header((_split_title(line, wanted)[1] for line in titles), wanted, name)
    del titles  # Or it would hold on to every line that follows.
    above_header = (line for line in lines if isinstance(line, BadRow) or line.text.strip())
    if header is None:
        if any(above_header):
            raise DataError(f"{name} has no header with a column named {wanted.describe()}")
        return
    line = next(line for line in above_header if line.number == header.number)
    assert isinstance(line, Line)
    separator = _split_title(line, wanted)[0] if len(header.values) > 1 else _NO_SEPARATOR
    splitter = _RowSplitter(line.text.strip(), separator, allowed_widths(header.values))
    yield header
    for line in lines:
        yield line if isinstance(line, BadRow) else splitter.split(line, lines)


def _split_title(line: Line, wanted: Column) -> tuple[str, Cells]:
    """The separator that makes most of this line as a header, and the cells that it gives."""
    text = line.text[: csv.field_size_limit()]
    splits = {
        separator: next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        for separator in _SEPARATORS
    }
    best = max(splits, key=lambda key: (known_columns(splits[key], wanted), len(splits[key])))
    return best, Cells(line.number, splits[best])


class _RowSplitter:
    def __init__(self, header: str, separator: str, widths: range) -> None:
        self._separator, self._widths = separator, widths
        self._padded = separator + " " in header
        # Tab-separated files come quoted as in CSV and not quoted at all, and some mix the two.
        self._may_be_unquoted = separator == "\t" and not header[0] == header[-1] == '"'

    def split(self, line: Line, following: Iterator[Line | BadRow]) -> Cells | BadRow:
        """The row that starts at `line`. Its further lines are taken from `following`."""
        unquoted = self._unquoted(line.text)
        if not any(cell.startswith('"') for cell in unquoted):
            return Cells(line.number, unquoted)
        used: list[str] = []
        cells = self._quoted(_texts_from(line, copy(following), used))
        if self._is_whole_row(line.text) and not self._was_quoted(cells, used):
            return Cells(line.number, unquoted)
        if cells is None or (len(used) > 1 and len(cells) not in self._widths):
            return BadRow(line.number, _BAD_QUOTES)
        for _ in used[1:]:
            next(following)
        return Cells(line.number, cells)

    def _unquoted(self, text: str) -> list[str]:
        cells = text.rstrip("\r\n").split(self._separator)
        return [cell.lstrip(" ") for cell in cells] if self._padded else cells

    def _quoted(self, texts: Iterator[str]) -> list[str] | None:
        try:
            return next(
                csv.reader(
                    texts, delimiter=self._separator, skipinitialspace=self._padded, strict=True
                )
            )
        except csv.Error:
            return None

    def _is_whole_row(self, text: str) -> bool:
        return self._may_be_unquoted and len(self._unquoted(text)) in self._widths

    def _was_quoted(self, cells: list[str] | None, used: list[str]) -> bool:
        """Whether a CSV writer would have put these quotes. If not, they are the author's."""
        return (
            cells is not None
            and len(cells) in self._widths
            and any(map(_NEEDS_QUOTES.search, cells))
            and not any(map(self._is_whole_row, used[1:]))
        )


def _texts_from(first: Line, following: Iterator[Line | BadRow], used: list[str]) -> Iterator[str]:
    """Lines for as long as the reader asks, each noted in `used`."""
    for line in islice(chain([first], following), MAX_ROW_LINES):
        if isinstance(line, BadRow):
            return
        used.append(line.text)
        yield line.text
