"""Reads posts from a file, with the same outcomes as records from Kafka."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tactful.errors import UsageError
from tactful.events.drafts import join_texts, make_post
from tactful.events.options import EventOptions
from tactful.events.outcomes import Outcome, Reject, Skip, UnreadableError
from tactful.events.parser import EventParser
from tactful.files.columns import ID, LANGUAGE, TEXT, Column, named
from tactful.files.json_records import read_json_records
from tactful.files.lines import (
    NOT_UTF8,
    BadRow,
    Format,
    Line,
    Watcher,
    check_input,
    is_utf8,
    read_lines,
)
from tactful.files.tables import Row, read_rows

# What a spreadsheet makes of a long number, such as 9.1E+18.
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_TRUNCATED = Column("truncated", (("truncated",),))


def read_posts(
    path: Path,
    format: Format | None = None,
    options: EventOptions | None = None,
    *,
    watcher: Watcher | None = None,
) -> Iterator[tuple[int, Outcome]]:
    """Stream each record's line number and outcome. `Path("-")` is standard input.

    The extension gives the format. A post without an id takes its line number. A missing file or
    an unknown format raises UsageError at once; a file that is unreadable as a whole, DataError.
    """
    format = check_input(path, format)
    options = options or EventOptions()
    if format == "jsonl":
        return _numbered(_events(read_json_records(path, watcher), EventParser(options)))
    if format == "text":
        if options.only:
            raise UsageError("--only needs fields or columns, and a text file has neither")
        return _numbered(_texts(read_lines(path, watcher)))
    table = _TableParser(options)
    return _numbered(table.parse_all(read_rows(path, table.columns, format, watcher)))


def read_texts(texts: Iterable[str]) -> Iterator[tuple[int, Outcome]]:
    """The same for bare texts, such as arguments, numbered from 1."""
    return _numbered(enumerate(map(_read_text, texts), start=1))


def _read_text(text: str) -> Outcome:
    if not is_utf8(text):
        return Reject("invalid_utf8", NOT_UTF8)
    try:
        return [make_post(text, None, None)]
    except UnreadableError as error:
        return error.reject


def _numbered(outcomes: Iterator[tuple[int, Outcome] | BadRow]) -> Iterator[tuple[int, Outcome]]:
    for item in outcomes:
        if isinstance(item, BadRow):
            yield item.number, Reject(item.kind, item.problem)
            continue
        number, outcome = item
        if isinstance(outcome, list):
            for post in outcome:
                post.id = post.id or str(number)
        yield item


def _events(
    lines: Iterator[Line | BadRow], parser: EventParser
) -> Iterator[tuple[int, Outcome] | BadRow]:
    for line in lines:
        if isinstance(line, BadRow):
            yield line
        else:
            yield line.number, parser.parse(line.text.encode(errors="surrogateescape"))


def _texts(lines: Iterator[Line | BadRow]) -> Iterator[tuple[int, Outcome] | BadRow]:
    for line in lines:
        if isinstance(line, BadRow):
            yield line
        else:
            text = line.text.rstrip("\r\n")
            yield line.number, _read_text(text) if text.strip() else Skip("keep_alive")


class _TableParser:
    """The options, as they apply to columns."""

    def __init__(self, options: EventOptions) -> None:
        self._texts = [named(repr(name), name) for name in options.text_field] or [TEXT]
        self._kept = {name: named(repr(name), name) for name in options.keep_field}
        self._wanted = [
            (named(repr(name), name), values) for name, values in options.wanted_values().items()
        ]
        self.columns = [
            *self._texts,
            named(ID.key, options.id_field) if options.id_field else ID,
            named(LANGUAGE.key, options.language_field) if options.language_field else LANGUAGE,
            _TRUNCATED,
            *self._kept.values(),
            *(column for column, _ in self._wanted),
        ]

    def parse_all(self, rows: Iterator[Row | BadRow]) -> Iterator[tuple[int, Outcome] | BadRow]:
        for row in rows:
            yield row if isinstance(row, BadRow) else (row.number, self._parse(row.cells))

    def _parse(self, cells: dict[str, str]) -> Outcome:
        if any(cells.get(column.key, "").strip() not in values for column, values in self._wanted):
            return Skip("filtered")
        post_id = cells.get(ID.key, "").strip()
        if _ROUNDED_ID.fullmatch(post_id):
            return Reject(
                "invalid_id",
                "a spreadsheet has rounded the id (E+ notation); format the column as text",
            )
        text = join_texts(cells.get(column.key) for column in self._texts)
        truncated = cells.get(_TRUNCATED.key, "").strip().lower() in ("true", "1")
        try:
            post = make_post(text, post_id, cells.get(LANGUAGE.key, "").strip(), truncated)
        except UnreadableError as error:
            return error.reject
        if self._kept:
            post.fields = {name: cells.get(column.key) for name, column in self._kept.items()}
        return [post]
