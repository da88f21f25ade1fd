"""Finds allowed terms in a post, as plainly written, so that none can be made to hide abuse.

Case and styled letters make no difference. Accents, leetspeak and punctuation between the words do:
"Moby Dick" is not in "Moby, dick!".
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tactful.models.policy.spelling import lower, plain_letters

_PUNCTUATION = r"""!-#%-/:-@\[-`{-~¡«»¿،؛؟‐-‧、。"""
_LETTERS = rf"[^\s{_PUNCTUATION}\u2190-\u2bff\U0001f000-\U0001faff]+"
# A word takes in the signs that can stand for its letters, so that "ass" is not in "d*mb@ass".
_TOKEN = re.compile(rf"{_LETTERS}(?:[*@!]+{_LETTERS})*|\S")


class Place(NamedTuple):
    start: int
    end: int
    term: str


class AllowedTerms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {tokens_of(term): term for term in terms}
        self._starts = {key[:end] for key in self._terms for end in range(1, len(key) + 1)}

    def find(self, text: str) -> list[Place]:
        """From left to right, the longest first, and never overlapping."""
        tokens = _tokens(text)
        found: list[tuple[int, int, str]] = []
        for first, token in enumerate(tokens):
            if (token,) in self._starts and (not found or first > found[-1][1]):
                found += self._longest(tokens, first)
        if not found:
            return []
        spans = [token.span() for token in _TOKEN.finditer(text)]
        return [Place(spans[first][0], spans[last][1], term) for first, last, term in found]

    def _longest(self, tokens: list[str], first: int) -> list[tuple[int, int, str]]:
        longest = []
        key: tuple[str, ...] = ()
        for last in range(first, len(tokens)):
            key += (tokens[last],)
            if key not in self._starts:
                break
            if key in self._terms:
                longest = [(first, last, self._terms[key])]
        return longest


def tokens_of(term: str) -> tuple[str, ...]:
    return tuple(filter(None, _tokens(term)))


def _tokens(text: str) -> list[str]:
    """Cut before it is cleaned, so that each token keeps its place in the text."""
    if text.isascii():
        return _TOKEN.findall(text.lower())
    return [lower(plain_letters(token)) for token in _TOKEN.findall(text)]
