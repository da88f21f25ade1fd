"""Cuts a comment into the sentences that `spanAnnotations` scores."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

# A longer comment gets several sentences in each span, so that the answer stays small.
MAX_SPANS: Final = 200
_BREAK: Final = re.compile(r"(?<=[.!?؟…])\s|\n")
_TAG: Final = re.compile(r"</?[a-zA-Z][^<>]*+>")


class Sentence(NamedTuple):
    """A part of the comment, with its place in UTF-16 code units."""

    text: str
    begin: int
    end: int


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def sentences(comment: str, *, is_html: bool) -> list[Sentence]:
    # With tags blanked out, no sentence starts or ends inside one, and nothing moves.
    visible = _TAG.sub(lambda tag: " " * len(tag[0]), comment) if is_html else comment
    found, counted, units = [], 0, 0
    for start, end in _places(visible):
        begin = units + utf16_length(comment[counted:start])
        counted, units = end, begin + utf16_length(comment[start:end])
        found.append(Sentence(comment[start:end], begin, units))
    return found


def _places(text: str) -> Iterator[tuple[int, int]]:
    start, shortest = 0, len(text) // MAX_SPANS
    while start < len(text):
        next_break = _BREAK.search(text, start + shortest)
        end = next_break.end() if next_break else len(text)
        part = text[start:end]
        if part.strip():
            yield end - len(part.lstrip()), start + len(part.rstrip())
        start = end
