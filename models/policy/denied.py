"""Finds denied terms in a post, through disguises, at a cost that does not follow their number.

A post is cut into pieces at every space and punctuation mark. A term is a run of whole pieces
whose keys join up to its own. A run is followed only while it is the start of some term's key.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from tactful.models.policy.spelling import (
    LONG_TERM,
    SIGNS,
    could_spell,
    key_of,
    lower,
    plain_letters,
    spell,
    spell_term,
)
from tactful.normalizers.cleaning import clean

_PIECE = re.compile(rf"([ .']*+)([^ .'{SIGNS}]+|([{SIGNS}])\3*)")
_EDGE_PUNCTUATION = re.compile(r"^[!-/:-@\[-`{-~]|[!-/:-@\[-`{-~]$")
_MASK, _MASKED = "*", "aeiou"
# In spaced letters, these can be words beside a term: u r a s l u r.
_ONE_LETTER_WORDS = frozenset("aeiouyr")
# These keep the work on a post in proportion to its length.
_MOST_IDLE_PIECES = 3
_MOST_MASKS = 2
_MOST_RUNS = 8


class _Term(NamedTuple):
    written: str
    letters: str
    # The lengths of its key at which one of its words ends.
    breaks: tuple[int, ...]
    # What a post must also hold, if the term starts or ends with punctuation: (((them))), c++.
    literal: str


class _Pieces(NamedTuple):
    """Each piece's spelling and key, and the spaces and punctuation before it."""

    gaps: tuple[str, ...]
    spellings: tuple[str, ...]
    keys: list[str]


class _Run(NamedTuple):
    key: str = ""
    letters: str = ""
    breaks: tuple[int, ...] = ()
    # How many pieces in a row have left the key as it was.
    idle: int = 0
    masks: int = 0


class DeniedTerms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._by_key: dict[str, list[_Term]] = {}
        for written in terms:
            _, spellings, keys = _cut(spell_term(written))
            *heads, key = accumulate(keys, _join)
            plain = lower(plain_letters(written))
            literal = plain if _EDGE_PUNCTUATION.search(plain) else ""
            term = _Term(written, "".join(spellings), tuple(map(len, heads)), literal)
            self._by_key.setdefault(key, []).append(term)
        self._starts = {key[:end] for key in self._by_key for end in range(1, len(key) + 1)}

    def find(self, text: str) -> Iterator[str]:
        """The terms in the text, as the policy writes them. One may come more than once."""
        for reading in _readings(text):
            pieces, seen = _cut(spell(reading)), set()
            for first in self._openings(pieces):
                for term in self._terms_from(pieces, first):
                    if term not in seen and (not term.literal or term.literal in lower(reading)):
                        yield term.written
                    seen.add(term)

    def _openings(self, pieces: _Pieces) -> list[int]:
        """In a long list most short words start some term, but few do so together with the next."""
        starts, keys, spellings = self._starts, pieces.keys, pieces.spellings
        return [
            at
            for at, (key, after) in enumerate(zip(keys, [*keys[1:], " "], strict=True))
            if key in starts
            and (
                key in self._by_key
                or (key + after[1:] if key[-1] == after[0] else key + after) in starts
                or (after != " " and not spellings[at + 1][0].isalnum())
            )
        ]

    def _terms_from(self, pieces: _Pieces, first: int) -> Iterator[_Term]:
        runs = [] if _is_sign_in_word(pieces, first) else [_Run()]
        for last in range(first, len(pieces.keys)):
            runs = [longer for run in runs[:_MOST_RUNS] for longer in self._grow(run, pieces, last)]
            if not runs:
                return
            for run in runs:
                for term in self._by_key.get(run.key, ()):
                    if could_spell(run.letters, term.letters) and (
                        len(term.letters) >= LONG_TERM or _is_word(term, run, pieces, first, last)
                    ):
                        yield term

    def _grow(self, run: _Run, pieces: _Pieces, at: int) -> Iterator[_Run]:
        spelling, gap = pieces.spellings[at], pieces.gaps[at]
        readings = [(spelling, pieces.keys[at])]
        if run.key and _is_sign(spelling):
            is_mask = spelling == _MASK and not gap and run.masks < _MOST_MASKS
            vowels = zip(_MASKED, _MASKED, strict=True) if is_mask else ()
            readings = [("", ""), *readings, *vowels]
        for letters, piece_key in readings:
            key = _join(run.key, piece_key)
            if key not in self._starts:
                continue
            idle = run.idle + 1 if key == run.key else 0
            breaks = (*run.breaks, len(run.key)) if run.key and gap.strip(".") else run.breaks
            if idle <= _MOST_IDLE_PIECES:
                masks = run.masks + (spelling == _MASK)
                yield _Run(key, run.letters + letters, breaks, idle, masks)


def has_letters(term: str) -> bool:
    """Whether there is anything to match: punctuation alone is read as a gap."""
    return bool(spell_term(term).strip(f" .'{SIGNS}"))


def _readings(text: str) -> list[str]:
    """Markup can hold a term (a link or a mention) or hide one (#NoSlursHere), so both count."""
    plain, cleaned = plain_letters(text), clean(text)
    has_new_words = not {*plain.split(), "@", "url"}.issuperset(cleaned.split())
    return [plain, cleaned] if has_new_words else [plain]


def _cut(spelt: str) -> _Pieces:
    if not (found := _PIECE.findall(spelt.rstrip(" .'"))):
        return _Pieces((), (), [""])
    gaps, spellings, _ = zip(*found, strict=True)
    return _Pieces(gaps, spellings, key_of(" ".join(spellings)).split(" "))


def _join(key: str, more: str) -> str:
    return key + more[1:] if key[-1:] == more[:1] else key + more


def _is_sign(spelling: str) -> bool:
    return spelling[0] in SIGNS or unicodedata.category(spelling[0]) == "So"


def _is_sign_in_word(pieces: _Pieces, at: int) -> bool:
    """No word starts at the @ of cl@ss."""
    glued = at > 0 and not pieces.gaps[at] and not _is_sign(pieces.spellings[at - 1])
    return glued and pieces.spellings[at][0] in SIGNS


def _is_word(term: _Term, run: _Run, pieces: _Pieces, first: int, last: int) -> bool:
    """A short term also turns up across two words (pen is), and inside a spaced one (c l a s s)."""
    if sum(place not in term.breaks for place in run.breaks) == 1:
        return False
    spaced = last - first > 1 and len(run.letters) == last - first + 1
    return not spaced or _ONE_LETTER_WORDS.issuperset(_letters_beside(pieces, first, last))


def _letters_beside(pieces: _Pieces, first: int, last: int) -> Iterator[str]:
    """The single letters that carry on the spacing of a run, up to three on each side."""
    gaps, spellings, _ = pieces
    before = ((at, gaps[at + 1]) for at in range(first - 1, max(first - 4, -1), -1))
    after = ((at, gaps[at]) for at in range(last + 1, min(last + 4, len(gaps))))
    for side in (before, after):
        for at, gap in side:
            letter = spellings[at]
            if gap != gaps[last] or gaps[at] == "'" or len(letter) > 1 or not letter.isalpha():
                break
            yield letter
