"""Finds text that no model can read: words in an unknown script, and words that were destroyed."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Final

from tactful.models.detection.spec import DetectionSpec

LOST_LETTER: Final = "\ufffd"

# What a wrong encoding leaves of words. One run of marks after a word is only punctuation.
_LOST_WORDS = re.compile(r"(?<![\w?!])\?{2,}+(?:[ ,.!]++\?++)+|^\?{4,}+(?=\W*+$)")
_JAPANESE = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "IDEOGRAPHIC": "CJK"}
_LONGEST_FACE = 5
_WORD_EDGES = ' .,!?:"«»“”。、'


def script_of(letter: str) -> str:
    """The first word of its Unicode name, such as LATIN. Japanese counts as one script."""
    script = re.split("[ -]", unicodedata.name(letter, ""), maxsplit=1)[0]
    return _JAPANESE.get(script, script)


def is_partly_unreadable(text: str, unknown: list[tuple[int, int]], spec: DetectionSpec) -> bool:
    """Whether enough is unreadable to hide abuse. `unknown` are the runs of unknown letters."""
    words = list(_real_words(text, unknown))
    lost = sum(run.count("?") for run in _LOST_WORDS.findall(text))
    if not (words or lost):
        return False
    letters = lost + text.count(LOST_LETTER) + sum(map(str.isalpha, text))
    in_names = sum(len(word) for word in words if word.istitle())
    in_small_letters = sum(len(word) for word in words if word.islower())
    unreadable = lost + sum(map(len, words)) - in_names
    # One letter among readable words is a symbol, as π and ツ are.
    enough = min(spec.unreadable_letters, max(spec.unreadable_share * letters, 2), letters)
    return (
        unreadable >= enough
        or in_small_letters >= spec.unreadable_small_letters
        or in_names > spec.unreadable_name_share * letters
    )


def _real_words(text: str, spans: list[tuple[int, int]]) -> Iterator[str]:
    """Leaves out one odd letter in a word that can be read, and faces such as (ノಠ益ಠ)ノ."""
    for start, end in spans:
        word = text[start:end]
        touching = (text[start - 1 : start] + text[end : end + 1]).strip(_WORD_EDGES)
        if touching and (len(word) == 1 or (not touching.isalnum() and _could_be_face(word))):
            continue
        yield word


def _could_be_face(word: str) -> bool:
    if len(word) > _LONGEST_FACE:
        return False
    return len(word) == 2 or len({script_of(letter) for letter in word if letter.isalpha()}) > 1
