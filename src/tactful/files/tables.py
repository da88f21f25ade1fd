"""Rows of named cells from CSV, TSV, Excel or JSON, as people and spreadsheets save them."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tactful.errors import DataError, UsageError
from tactful.files.columns import Column, locate
from tactful.files.delimited import read_delimited
from tactful.files.header import Cells, allowed_widths
from tactful.files.json_records import EXACT_JSON, describe_json_error, read_json_records
from tactful.files.lines import (
    NOT_UTF8,
    BadRow,
    Format,
    Line,
    Watcher,
    check_input,
    is_utf8,
    name_of,
    read_lines,
    replace_surrogates,
)
from tactful.files.workbook import read_workbook

_locate_keys = lru_cache(maxsize=64)(locate)


class Row(NamedTuple):
    """The line that a row starts on, and its cells by column key. An absent column has no key."""

    number: int
    cells: dict[str, str]
    record: dict[str, Any]
    """The whole row, under the file's own names."""


def read_rows(
    path: Path,
    columns: Sequence[Column],
    format: Format | None = None,
    watcher: Watcher | None = None,
) -> Iterator[Row | BadRow]:
    """Stream the rows, less the empty ones. The header is the line that names `columns[0]`.

    A bad row costs only itself. A file that cannot be read at all raises DataError.
    """
    format, name = check_input(path, format), name_of(path)
    if format == "jsonl":
        return _json_rows(read_json_records(path, watcher), tuple(columns))
    if format == "xlsx":
        return _named_rows(read_workbook(path, columns[0]), name, columns)
    if format in ("csv", "tsv"):
        rows = read_delimited(read_lines(path, watcher), name, columns[0])
        return _named_rows(rows, name, columns)
    raise UsageError(f"{path} must be a .csv, .tsv, .xlsx or .jsonl file")


def _named_rows(
    rows: Iterator[Cells | BadRow], name: str, columns: Sequence[Column]
) -> Iterator[Row | BadRow]:
    if not isinstance(header := next(rows, None), Cells):
        return
    names, widths = header.values, allowed_widths(header.values)
    try:
        places = locate(columns, names)
    except ValueError as error:
        raise DataError(f"{name}: line {header.number}: {error}") from None
    for row in rows:
        if isinstance(row, BadRow):
            yield row
        elif row.is_blank() or _repeats(names, cells := row.values):
            continue
        elif not is_utf8("".join(cells)):
            yield BadRow(row.number, NOT_UTF8, "invalid_utf8")
        elif len(cells) not in widths:
            yield BadRow(
                row.number,
                f"the header has {len(names)} cells and this row has {len(cells)}; "
                "a text with a separator or a line break in it needs quotes",
            )
        else:
            found = {key: cells[place] for key, place in places.items() if place < len(cells)}
            yield Row(row.number, found, dict(zip(names, cells, strict=False)))


def _repeats(header: list[str], cells: list[str]) -> bool:
    """Files that were joined end to end repeat their header, with its byte-order mark."""
    return len(cells) > 1 and cells[1:] == header[1:] and cells[0].lstrip("\ufeff") == header[0]


def _json_rows(
    lines: Iterator[Line | BadRow], columns: tuple[Column, ...]
) -> Iterator[Row | BadRow]:
    for line in lines:
        if isinstance(line, BadRow):
            yield line
        elif not is_utf8(line.text):
            yield BadRow(line.number, NOT_UTF8, "invalid_utf8")
        elif text := line.text.lstrip("\ufeff").strip():
            try:
                yield _json_row(line.number, text, columns)
            except json.JSONDecodeError as error:
                yield BadRow(line.number, describe_json_error(error))
            except RecursionError:
                yield BadRow(line.number, "the JSON is nested too deeply", "too_large")
            except ValueError as error:
                yield BadRow(line.number, str(error))


def _json_row(number: int, text: str, columns: tuple[Column, ...]) -> Row:
    record = EXACT_JSON.decode(text)
    if not isinstance(record, dict):
        raise ValueError("expected one JSON object a line")
    keys = tuple(record)
    cells = {}
    for key, place in _locate_keys(columns, keys).items():
        value = record[keys[place]]
        if isinstance(value, dict | list):
            raise ValueError(f"{keys[place]!r} holds an object or an array, not one value")
        cells[key] = "" if value is None else replace_surrogates(str(value))
    return Row(number, cells, record)
