"""Removes invisible characters and makes styled letters plain. Shared with version 2."""

import re
import unicodedata
from contextlib import suppress
from string import ascii_uppercase

_INVISIBLE = re.compile(
    "["
    "\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f"  # controls, but for those that are white space
    "\xad\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u180b-\u180f\u200b-\u200f"  # format
    "\u202a-\u202e\u2060-\u206f\ufeff\ufff0-\ufffc\U000110bd\U000110cd\U00013430-\U0001343f"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
    "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\ufe00-\ufe0f"  # blanks, variation selectors
    "\ud800-\udfff\ufdd0-\ufdef"  # halves of a cut emoji, non-characters
    + "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
    + "]+"
)
# What is left after composition: strike-throughs, stacked accents and the Arabic tatweel.
_DECORATION = re.compile("[\u0300-\u036f\u0640\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]+")
# Composition sorts a run of marks in quadratic time. No language stacks this many.
_MARK_PILE = re.compile(r"([^\w\s]{32}|[\uff9e\uff9f]{32})(?=[^\w\s]|[\uff9e\uff9f])")


def _styled_letters() -> dict[int, str]:
    """The alphabets of "fancy text" generators that NFKC leaves alone."""
    styles = {
        "LATIN LETTER SMALL CAPITAL": str.lower,
        "NEGATIVE CIRCLED LATIN CAPITAL LETTER": str.upper,
        "NEGATIVE SQUARED LATIN CAPITAL LETTER": str.upper,
    }
    table = {}
    for style, case in styles.items():
        for letter in ascii_uppercase:
            with suppress(KeyError):  # Unicode has no small capital X.
                table[ord(unicodedata.lookup(f"{style} {letter}"))] = case(letter)
    return table


_STYLED_LETTERS = _styled_letters()
_STYLED = re.compile(f"[{''.join(map(chr, _STYLED_LETTERS))}]")


def plain_characters(text: str) -> str:
    text = _INVISIBLE.sub("", text)
    if len(text) > 500:
        text = _MARK_PILE.sub(r"\1 ", text)
    text = unicodedata.normalize("NFKC", text)
    if _STYLED.search(text):
        text = text.translate(_STYLED_LETTERS)
    return _DECORATION.sub("", text)
