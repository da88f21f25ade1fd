"""The one reader of tables: CSV, TSV and JSON Lines, as people and spreadsheets save them."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tactful.errors import DataError, UsageError
from tactful.files.cells import LineQueue
from tactful.files.columns import Column, locate
from tactful.files.header import read_header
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

# Numbers stay as they were written, so that an id keeps every digit.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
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
    format = check_input(path, format)
    if format == "jsonl":
        return _json_rows(read_json_lines(path, watcher), tuple(columns))
    if format in ("csv", "tsv"):
        return _separated_rows(LineQueue(read_lines(path, watcher)), name_of(path), columns)
    raise UsageError(f"{path} must be a .csv, .tsv or .jsonl file")


def read_json_lines(path: Path, watcher: Watcher | None = None) -> Iterator[Line | BadRow]:
    for line in read_lines(path, watcher):
        if line.number == 1 and isinstance(line, Line) and line.text.strip() == "[":
            raise DataError(
                f"{name_of(path)} is one JSON array, not one object a line; "
                "`jq -c '.[]'` converts it"
            )
        yield line


def _separated_rows(
    queue: LineQueue, name: str, columns: Sequence[Column]
) -> Iterator[Row | BadRow]:
    if (header := read_header(queue, name, columns)) is None:
        return
    names, places, dialect = header
    while line := queue.take():
        cells = line if isinstance(line, BadRow) else dialect.split(line, queue)
        if isinstance(cells, BadRow):
            yield cells
        elif not (content := "".join(cells).strip()) or _repeats(names, cells):
            continue
        elif not is_utf8(content):
            yield BadRow(line.number, NOT_UTF8, "invalid_utf8")
        elif len(cells) not in dialect.widths:
            yield BadRow(
                line.number,
                f"the header has {len(names)} cells and this row has {len(cells)}; "
                "a text with a separator or a line break in it needs quotes",
            )
        else:
            found = {key: cells[place] for key, place in places.items() if place < len(cells)}
            yield Row(line.number, found, dict(zip(names, cells, strict=False)))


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


def describe_json_error(error: json.JSONDecodeError) -> str:
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"not valid JSON: {problem} at character {error.pos + 1}"


def _json_row(number: int, text: str, columns: tuple[Column, ...]) -> Row:
    record = _JSON.decode(text)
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
