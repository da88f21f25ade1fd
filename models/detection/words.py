"""Finds the words of a whole batch, and a fixed number of features of each, without a loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tactful.normalizers.links import LINK

# An alphabet gives each character one byte: these, or else the rank of its small letter.
SEPARATOR: Final = 0
STAND_INS: Final = "0123456789*"  # from 1: what people type in place of a letter
RARE_LETTER: Final = 254
UNREADABLE: Final = 255  # a letter of a script that no column is written in

FEATURES: Final = 10

# Eight letters fit in one integer, so a mask cuts out a word's beginning or end.
_WIDTH = 8
_FIRST = np.array([(1 << 8 * count) - 1 for count in range(_WIDTH + 1)], np.uint64)
_LAST = ~_FIRST[::-1]
_PARTS = np.array([_FIRST[2], _FIRST[3], _FIRST[4], _FIRST[5] ^ _FIRST[2]])[:, None]
_CAPITALS = np.array([chr(code).isupper() for code in range(0x600)])
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SALTS = np.arange(1, FEATURES + 1, dtype=np.uint64)[:, None] * np.uint64(0xD1B54A32D192ED03)


@dataclass(frozen=True)
class Words:
    """The words that say something about their language: no numbers, links or mentions."""

    # A row for each feature and a column for each word.
    features: NDArray[np.uint64]
    # Capitalised, and not the first of its text.
    may_be_names: NDArray[np.bool_]
    # With a digit or an asterisk: codes, leetspeak and masked words.
    respelt: NDArray[np.bool_]
    # Each word's text, each text's number of words, and the first word of those that have one.
    owners: NDArray[np.intp]
    counts: NDArray[np.intp]
    firsts: NDArray[np.intp]
    # For each text that has runs of unreadable letters, their starts and ends.
    unreadable: dict[int, list[tuple[int, int]]]

    @classmethod
    def of(cls, texts: Sequence[str], alphabet: NDArray[np.uint8]) -> "Words":
        margin = " " * _WIDTH
        joined = f"{margin}{' '.join(texts)}{margin}"
        characters = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
        letters = alphabet.take(characters, mode="clip")
        starts, ends = _runs(letters != SEPARATOR)
        offsets = np.array([_WIDTH, *(len(text) + 1 for text in texts)]).cumsum()
        owners = np.arange(len(texts)).repeat(np.diff(starts.searchsorted(offsets)))

        rarest = np.maximum.reduceat(letters, starts)
        eights = np.ndarray(len(letters) - _WIDTH + 1, "<u8", letters, strides=(1,))
        widths = np.minimum(ends - starts, _WIDTH)
        heads, tails = eights[starts] & _FIRST[widths], eights[ends - _WIDTH] & _LAST[widths]

        is_link = heads == int.from_bytes(alphabet[list(LINK.encode())].tobytes(), "little")
        is_mention = characters[starts - 1] == ord("@")
        is_number = rarest <= len(STAND_INS)
        is_unreadable = rarest == UNREADABLE

        # Taking 1 away wraps the separators round to the top.
        respelt = np.minimum.reduceat(letters - 1, starts) < len(STAND_INS)
        kept = np.flatnonzero(~(is_link | is_mention | is_number | is_unreadable))
        starts, owners = starts[kept], owners[kept]
        counts = np.bincount(owners, minlength=len(texts))
        firsts = (counts.cumsum() - counts)[counts > 0]
        may_be_names = _is_capital(characters[starts]) & ~_is_capital(characters[starts + 1])
        may_be_names[firsts] = False
        features = _features(heads[kept], tails[kept], rarest[kept])
        unreadable = _by_text(*_runs(letters == UNREADABLE), offsets) if is_unreadable.any() else {}
        return cls(features, may_be_names, respelt[kept], owners, counts, firsts, unreadable)


def _runs(inside: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    return edges[::2], edges[1::2]


def _by_text(
    starts: NDArray[np.intp], ends: NDArray[np.intp], offsets: NDArray[np.intp]
) -> dict[int, list[tuple[int, int]]]:
    owners = offsets.searchsorted(starts, "right") - 1
    spans: dict[int, list[tuple[int, int]]] = {}
    for owner, start, end in np.array([owners, starts, ends]).T.tolist():
        offset = int(offsets[owner])
        spans.setdefault(owner, []).append((start - offset, end - offset))
    return spans


def _is_capital(characters: NDArray[np.uint32]) -> NDArray[np.bool_]:
    return _CAPITALS.take(characters, mode="clip")


def _features(
    heads: NDArray[np.uint64], tails: NDArray[np.uint64], rarest: NDArray[np.uint8]
) -> NDArray[np.uint64]:
    """Hashes of the whole word, its rarest letter, and four parts near each of its ends."""
    features = np.empty((FEATURES, len(heads)), np.uint64)
    features[0] = heads * _MIX + (tails >> np.uint64(24))
    features[1] = rarest
    features[2:6] = heads & _PARTS
    features[6:] = tails.byteswap() & _PARTS
    features += _SALTS
    features *= _MIX
    return features
