"""Cuts a long text into windows, each no longer than a tweet."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

# Anything up to a full tweet, with an emoji or two spelt out, is judged whole.
LONGEST_WHOLE = 320
# Greek asks with a semicolon. In a thread, a mention starts each part.
_SENTENCE_END = re.compile(r"(?<=[.!?;؟]) | (?=@ )")
_SHORTEST_SENTENCE = 12
_WIDTH = 140
_OVERLAP = 40
_END_WIDTH = 55
_LONGEST_WORD = 30
_HANDICAP_WEIGHT = 0.25


def windows(text: str) -> list[str]:
    """The distinct windows of a normalised text.

    A sentence is judged alone, so that its neighbours cannot dilute it. So is the seam between
    two, so that a full stop cannot break up an insult.
    """
    if len(text) <= LONGEST_WHOLE:
        return [text]
    sentences = list(_sentences(text))
    parts = [part for sentence in sentences for part in _parts(sentence)]
    seams = [f"{_tail(first)} {_head(second)}" for first, second in pairwise(sentences)]
    return list(dict.fromkeys(parts + seams))


def _sentences(text: str) -> Iterator[str]:
    start = 0
    for space in _SENTENCE_END.finditer(text):
        if space.start() - start >= _SHORTEST_SENTENCE:
            yield text[start : space.start()]
            start = space.end()
    yield text[start:]


def _parts(sentence: str) -> Iterator[str]:
    """A long sentence in overlapping parts, which break between words where they can."""
    start = 0
    while start + _WIDTH < len(sentence):
        end = _break_before(sentence, start + _WIDTH)
        yield sentence[start:end].strip()
        start = _break_before(sentence, end - _OVERLAP)
    yield sentence[start:].strip()
    if start:  # Padding is mostly added before or after the abuse, so the ends get a closer look.
        yield from (_head(sentence), _tail(sentence))


def _head(text: str) -> str:
    return text[: _break_before(text, _END_WIDTH)] if len(text) > _END_WIDTH else text


def _tail(text: str) -> str:
    return _head(text[: -_END_WIDTH - 2 : -1])[::-1]


def _break_before(text: str, limit: int) -> int:
    space = text.rfind(" ", limit - _LONGEST_WORD, limit + 1)
    return limit if space < 0 else space


def handicap(count: int) -> float:
    """What the worst of `count` windows loses from its logit.

    Every window is another chance of a false alarm. The weight was chosen on dev rows: with it,
    a harmless post of a dozen tweets is flagged about as often as one tweet is.
    """
    return _HANDICAP_WEIGHT * math.log(count)
