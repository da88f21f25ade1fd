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
_WORD_EDGES = ' .,!?:"«»“”。、'


def script_of(letter: str) -> str:
    """The first word of its Unicode name, such as LATIN. Japanese counts as one script."""
    script = re.split("[ -]", unicodedata.name(letter, ""), maxsplit=1)[0]
    return _JAPANESE.get(script, script)


def is_partly_unreadable(text: str, unknown: list[tuple[int, int]], spec: DetectionSpec) -> bool:
    """Whether enough is unreadable to hide abuse. `unknown` are the words with unknown letters."""
    words = list(_real_words(text, unknown))
    lost = sum(run.count("?") for run in _LOST_WORDS.findall(text))
    unreadable = lost + sum(map(len, words))
    letters = lost + text.count(LOST_LETTER) + sum(map(str.isalpha, text))
    if unreadable > spec.unreadable_share * letters:
        return True
    not_names = [word for word in words if not word.istitle()]
    in_small_letters = sum(len(word) for word in not_names if word.islower())
    return (
        lost + sum(map(len, not_names)) >= spec.unreadable_letters
        or in_small_letters >= spec.unreadable_small_letters
    )


def _real_words(text: str, spans: list[tuple[int, int]]) -> Iterator[str]:
    """Leaves out faces such as (ノಠ益ಠ)ノ, whose letters mix scripts or sit alone among symbols."""
    for start, end in spans:
        word = text[start:end]
        scripts = {script_of(letter) for letter in set(word) if letter.isalpha()}
        stands_apart = text[start - 1 : start] in _WORD_EDGES and text[end : end + 1] in _WORD_EDGES
        is_face = (len(word) <= 2 or (len(word) <= 5 and len(scripts) > 1)) and not stands_apart
        if not is_face:
            yield word
