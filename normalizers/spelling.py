"""Undoes respellings, with no word list: s p a c e d, stretttched, l33t and 🇪 🇲 🇴 🇯 🇮 letters."""

import re
from collections.abc import Mapping
from functools import partial

from tactful.normalizers.markup import emoji_names
from tactful.normalizers.rules import replace_letters

_LETTER = r"[^\W\d_]"
_IN_WORD = r"\w'’‘\u064b-\u0655\u0670"  # with Arabic's vowel marks
# One word keeps to one gap, so a wider gap parts two words.
_SPACED = re.compile(
    rf"(?<![{_IN_WORD}*]){_LETTER}(\s++|[._*/-]){_LETTER}(?:\1{_LETTER}(?![{_IN_WORD}]))+"
)
# Draws an encoded text as `a` for what may be a letter, and a space for the rest.
_OUTLINE = bytes(
    b"a"[0] if chr(code).isalpha() or chr(code) == "?" else b" "[0] for code in range(256)
)
_LONE_LETTERS = re.compile(rb" a  *+a  *+a")

_RUN = re.compile(r"(\D)\1\1+")

_WORD_WITH_DIGIT = re.compile(r"\b[^\W\d]*+\d\w*")
_DIGIT_BY_LETTER = re.compile(rf"[0-9](?:(?={_LETTER})|(?<={_LETTER}.))")
# A digit between letters, or beside three of them. That leaves 45s, mp3 and 1st alone.
_LEETSPEAK = re.compile(
    rf"{_LETTER}\d{{1,3}}{_LETTER}|^\d{_LETTER}{{3}}|{_LETTER}{{3}}\d$|\d{_LETTER}{{2,}}+\d"
)
_LONGEST_WORD = 30
_LAST_LATIN = "ɏ"

_REGIONAL_RUN = re.compile("[🇦-🇿][🇦-🇿]*")
_REGIONAL_TO_LATIN = {ord("🇦") + at: ord("a") + at for at in range(26)}


def join_spaced_letters(text: str) -> str:
    # Looking for lone letters in the outline is several times faster than the pattern.
    if not _LONE_LETTERS.search(f" {text}".encode("ascii", "replace").translate(_OUTLINE)):
        return text
    return _SPACED.sub(lambda match: match[0].replace(match[1], ""), text)


def shorten_runs(text: str, *, read_stretched: bool = False) -> str:
    """Cuts each run of a character to two, or a stretched letter to one. Numbers stay."""
    # A zero marks a character whose low byte is that of the next two. A pattern is far slower.
    number = int.from_bytes(text.encode("utf-32-le")[::4], "little")
    marks = ((number ^ number >> 8) | (number ^ number >> 16)).to_bytes(len(text), "little")
    if (first := marks.find(0)) < 0:
        return text
    parts, done = [], 0
    for run in _RUN.finditer(text, first, marks.rfind(0) + 3):
        parts += [
            text[done : run.start()],
            run[1] * (1 if read_stretched and _is_stretch(run) else 2),
        ]
        done = run.end()
    return "".join(parts) + text[done:]


def _is_stretch(run: re.Match[str]) -> bool:
    """A letter with two more in its word. Shorter words need the double to stay what they are."""
    start, end = run.span()
    around = run.string[max(start - 2, 0) : start] + run[1] + run.string[end : end + 2]
    middle = min(start, 2)
    trios = (around[at : at + 3] for at in range(middle + 1))
    return any(len(trio) == 3 and trio.isalpha() for trio in trios)


def read_leetspeak(text: str, letters: Mapping[str, str]) -> str:
    """`letters` gives the letter that each digit stands for."""
    if not (letters and _DIGIT_BY_LETTER.search(text)):
        return text
    return _WORD_WITH_DIGIT.sub(partial(_read_leet_word, letters), text)


def _read_leet_word(letters: Mapping[str, str], match: re.Match[str]) -> str:
    word = match[0]
    if len(word) > _LONGEST_WORD or not _LEETSPEAK.search(word):
        return word
    same_script = (max(word) > _LAST_LATIN) == (max(letters.values()) > _LAST_LATIN)
    reading = replace_letters(word, letters)
    return reading if same_script and reading.isalpha() else word


def read_regional_indicators(text: str) -> str:
    """Regional indicators show as letters, unless they pair up as flags."""
    return _REGIONAL_RUN.sub(_read_run, text)


def _read_run(match: re.Match[str]) -> str:
    run = match[0]
    pairs = [run[at : at + 2] for at in range(0, len(run) - 1, 2)]
    are_flags = pairs and all(pair in emoji_names() for pair in pairs)
    return run if are_flags else run.translate(_REGIONAL_TO_LATIN)
