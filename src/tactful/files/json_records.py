"""The records of a JSON file: one a line, in an array, or pretty-printed."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tactful.errors import DataError
from tactful.files.lines import MAX_LINE_CHARACTERS, BadRow, Line, Watcher, name_of, read_lines

# Numbers stay as they were written, so that an id keeps every digit.
EXACT_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_STARTS_DOCUMENT = re.compile(r"\s*(?:\[\s*(?:[{\]]|$)|\{\s*$)")
_RECORD_START = re.compile(r"[^\s,\[\]]")


def read_json_records(path: Path, watcher: Watcher | None = None) -> Iterator[Line | BadRow]:
    """Each record's JSON, and the line that it starts on."""
    lines = read_lines(path, watcher)
    for first in lines:
        if isinstance(first, Line) and _STARTS_DOCUMENT.match(first.text):
            name = name_of(path)
            yield from _records_in(_read_whole(chain([first], lines), name), first.number, name)
            return
        yield first
        if isinstance(first, BadRow) or first.text.strip():
            break
    yield from lines


def describe_json_error(error: json.JSONDecodeError) -> str:
    return f"not valid JSON: {_problem(error)} at character {error.pos + 1}"


def _problem(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at").removesuffix(" starting")


def _read_whole(lines: Iterator[Line | BadRow], name: str) -> str:
    texts, size = [], 0
    for line in lines:
        if isinstance(line, BadRow) or (size := size + len(line.text)) > MAX_LINE_CHARACTERS:
            raise DataError(
                f"{name} is an array or pretty-printed JSON of over {MAX_LINE_CHARACTERS:,}"
                " characters. Give one record a line: `jq -c '.[]'` converts an array,"
                " and `jq -c .` the other"
            )
        texts.append(line.text)
    return "".join(texts)


def _records_in(document: str, first_line: int, name: str) -> Iterator[Line]:
    line, number, start, end = first_line, 0, 0, 0
    while found := _RECORD_START.search(document, end):
        line += document.count("\n", start, found.start())
        start = found.start()
        try:
            end = EXACT_JSON.raw_decode(document, start)[1]
        except json.JSONDecodeError as error:
            line = first_line + error.lineno - 1
            raise DataError(f"{name}: line {line}: not valid JSON: {_problem(error)}") from None
        except RecursionError:
            raise DataError(f"{name}: line {line}: the JSON is nested too deeply") from None
        number = max(line, number + 1)  # Records that share a line still need ids of their own.
        yield Line(number, document[start:end])
    if document.lstrip().startswith("[") and "]" not in document[end:]:
        raise DataError(f"{name} is cut short: its array is not closed")
