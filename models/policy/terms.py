"""A policy's two lists of terms together: what is denied in a post, and what the model may read."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from tactful.models.policy.allowed import AllowedTerms, Place
from tactful.models.policy.denied import DeniedTerms
from tactful.posts import Span

# What the normaliser makes of a mention, so the model reads "I will kill @" as a whole sentence.
_NAME = "@"
_WORD = re.compile(r"\S+")


class Reading(NamedTuple):
    """`text` is the post without its allowed terms, and every other character is where it was."""

    text: str
    denied: str | None
    allowed: str | None


class Terms:
    def __init__(self, allow: Sequence[str], deny: Sequence[str]) -> None:
        self._allowed = AllowedTerms(allow) if allow else None
        self._denied = DeniedTerms(deny) if deny else None

    def read(self, text: str) -> Reading:
        places = self._allowed.find(text) if self._allowed else []
        if not places:
            denied = next(self._denied.find(text), None) if self._denied else None
            return Reading(text, denied, None)
        rest = _hide(text, places)
        return Reading(rest, self._denied_around(text, rest, places), places[0].term)

    def _denied_around(self, text: str, rest: str, places: list[Place]) -> str | None:
        """An allowed term excuses a denied one inside it, but not one that only overlaps it."""
        if self._denied is None or not (found := dict.fromkeys(self._denied.find(text))):
            return None
        hidden = {text[start:end] for start, end, _ in places}
        excused = {term for passage in hidden for term in self._denied.find(passage)}
        excused -= set(self._denied.find(rest))
        return next((term for term in found if term not in excused), None)


def locate_denied(text: str, reading: Reading) -> Span:
    """The fewest words of the post that hold its denied term, found by halving."""
    term = DeniedTerms([reading.denied or ""])

    def holds(passage: str) -> bool:
        return any(term.find(passage))

    if holds(reading.text):
        text = reading.text
    starts, ends = zip(*(word.span() for word in _WORD.finditer(text)), strict=True)
    end = ends[bisect_left(ends, True, hi=len(ends) - 1, key=lambda at: holds(text[:at]))]
    past = bisect_left(starts, True, lo=1, key=lambda at: not holds(text[at:end]))
    return Span(start=starts[past - 1], end=end, weight=1.0)


def _hide(text: str, places: list[Place]) -> str:
    parts, done = [], 0
    for start, end, _ in places:
        # With no room for a space after it, the @ would make a mention of the next word.
        blank = _NAME.ljust(end - start) if end - start > 1 else " "
        parts += [text[done:start], blank]
        done = end
    return "".join([*parts, text[done:]])
