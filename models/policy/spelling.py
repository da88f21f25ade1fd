"""Folds a post and a denied term alike, in two steps: a spelling, and a coarse key for it.

The key is the same for every disguise of a word, so one look-up finds the terms that a word might
be. It is also the same for some different words (as, ass), which `could_spell` then tells apart.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby

from tactful.normalizers.characters import plain_characters
from tactful.normalizers.lang import RULES
from tactful.normalizers.lookalikes.folding import TO_LATIN, fold_lookalikes
from tactful.normalizers.spelling import read_regional_indicators

# A term of this many letters does not turn up by chance, so it is matched more loosely.
LONG_TERM = 6
# These stand for a letter or for nothing: sh!t, $hit, sh*t, but also shit! and @shit.
SIGNS = "@$!|*€"

_LEET = dict(zip("0345678912@$!|€", "oeasgtbgizasiie", strict=True))
_I_OR_L = "1!|"
_VARIANTS = {old: new for rules in RULES.values() for old, new in rules.variants.items()}
_APOSTROPHES = "'’‘`ʼ"
# Scripts that put no space between words. Each character counts as one.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_LATIN_NAME = re.compile(r"LATIN SMALL LETTER (?:DOTLESS )?([A-Z])(?: WITH .*)?")
_CAPITAL_I_FOR_L = re.compile(r"I(?<=[a-z]I)(?![A-Z])")
_CLOSING_SIGNS = re.compile(r"[!|*](?<=[\w$@].)[!|*]*+(?![\w@$€])")
_REPEAT = re.compile(r"(.)\1+")
_LONG_STRETCH = re.compile(r"(\D[ .]?)\1{3,}+")
_NUMBER = re.compile(r"\d+|\d\d+\D")  # 455 and 45s are not words.
_MOST_CHARACTERS_KEPT = 20_000


class _Table(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first seen."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        folded = self._rule(chr(code))
        if len(self) < _MOST_CHARACTERS_KEPT:
            self[code] = folded
        return folded


def plain_letters(text: str) -> str:
    """The part of cleaning that works on characters. Links, mentions and markup stay."""
    if not (text.isascii() and text.isprintable()):
        text = fold_lookalikes(plain_characters(read_regional_indicators(text)))
    return " ".join(text.split())


def lower(text: str) -> str:
    """Without case, and without the variants that a language's writers use interchangeably."""
    return text.translate(_LOWER)


def spell(cleaned: str) -> str:
    """In lower case, with look-alikes in Latin, and with a dot for any punctuation."""
    spelt = _CAPITAL_I_FOR_L.sub("1", cleaned).translate(_SPELLING)
    return _LONG_STRETCH.sub(r"\1\1\1", _CLOSING_SIGNS.sub(".", spelt))


def spell_term(term: str) -> str:
    return spell(lower(plain_letters(term)))


def key_of(spelt: str) -> str:
    """Without accents, leetspeak or repeats, and with i for l."""
    return _REPEAT.sub(r"\1", spelt.translate(_KEY))


def could_spell(seen: str, term: str) -> bool:
    """Whether `seen` is the letters `term` in disguise, and not another word with the same key."""
    if seen == term or _NUMBER.fullmatch(seen) or term.isdigit():
        return seen == term
    loose = len(term) >= LONG_TERM
    if not loose and not all(letter in seen for letter in term if not letter.isascii()):
        return False  # Turkish göt is not English got.
    accents = _PLAIN if loose else _UNACCENTED
    return bool(_pattern(term.translate(accents), loose).fullmatch(seen.translate(accents)))


@lru_cache(maxsize=4096)
def _pattern(term: str, loose: bool) -> re.Pattern[str]:
    runs = []
    for letter, copies in groupby(term):
        stand_ins = [sign for sign, meant in _LEET.items() if meant == letter]
        choices = re.escape(letter + "".join(stand_ins) + (_I_OR_L if letter == "l" else ""))
        count = len(list(copies))
        # One letter more makes another short word (god, good), but three in a row make none.
        stretched = count if loose else max(count, 3)
        runs.append(f"(?:[{choices}]{{{count}}}|[{choices}]{{{stretched},12}})")
    return re.compile("".join(runs))


def _lower(character: str) -> str:
    lowered = "i" if character == "İ" else character.casefold()
    return "'" if character in _APOSTROPHES else _VARIANTS.get(lowered, lowered)


def _spelling(character: str) -> str:
    kind = unicodedata.category(character)
    if character in f"{SIGNS} {_APOSTROPHES}":
        return _lower(character)
    if kind == "So" or unicodedata.name(character, "").startswith(_UNSPACED):
        return f".{character}."
    if kind[0] not in "LMN":
        return "."
    return "".join(one if one.isascii() else _as_latin(one) for one in _lower(character))


def _as_latin(letter: str) -> str:
    if _LATIN_NAME.fullmatch(unicodedata.name(letter, "")):
        return letter
    return TO_LATIN.get(ord(letter), letter).lower()


def _unaccented(letter: str) -> str:
    bare = unicodedata.normalize("NFD", letter)[0]
    return bare if bare.isascii() else letter


def _plain(letter: str) -> str:
    """Also ø and ı, which are letters of their own: Danish høre is not hore."""
    named = _LATIN_NAME.fullmatch(unicodedata.name(letter, ""))
    return named[1].lower() if named else letter


def _key(letter: str) -> str:
    return "i" if letter == "l" else _LEET.get(letter) or _plain(letter).replace("l", "i")


_LOWER, _SPELLING, _KEY = _Table(_lower), _Table(_spelling), _Table(_key)
_UNACCENTED, _PLAIN = _Table(_unaccented), _Table(_plain)
