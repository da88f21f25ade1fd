"""Rewrites letters that were borrowed from another script because they look the same."""

import json
import re
from functools import partial
from pathlib import Path

# For each script, each of its letters and the letters that pass for it.
_TWINS: dict[str, dict[str, str]] = json.loads(Path(__file__).with_name("twins.json").read_bytes())
TO_LATIN, _TO_GREEK = (
    {ord(twin): letter for letter, twins in _TWINS[script].items() for twin in twins}
    for script in ("latin", "greek")
)

_LATIN = "A-Za-zÀ-ÖØ-öø-ž"
_GREEK = "Ά-ώ"
# Whatever lies outside these two, Arabic, punctuation and emoji. Ranges keep the search fast.
_FOREIGN = "ſ-΅Ϗ-\u05ff\u0700-\u1fff\u2c00-\U0001efff"

_NOT_ONLY_LATIN = re.compile(f"[{_GREEK}{_FOREIGN}]")
# A foreign letter, or a Latin one beside a Greek one. One class in front makes the search fast.
_SUSPECT = re.compile(f"[{_FOREIGN}{_LATIN}](?:(?<=[{_FOREIGN}])|(?<=[{_GREEK}].)|(?=[{_GREEK}]))")
_WORD = re.compile(r"[^\W\d_]+")
_LATIN_LETTERS = re.compile(f"[{_LATIN}]+")
_GREEK_LETTERS = re.compile(f"[{_GREEK}]+")
_FOREIGN_LETTERS = re.compile(f"[{_FOREIGN}]+")


def fold_lookalikes(text: str) -> str:
    """Put each mixed-script word into the one script that can spell all of it.

    Words that really are in another script stay as they are, so that their language is detected.
    """
    if not (_NOT_ONLY_LATIN.search(text) and _SUSPECT.search(text)):
        return text
    # Letters with no twin show which script the writer is really using.
    as_latin, as_greek = text.translate(TO_LATIN), text.translate(_TO_GREEK)
    greek = len("".join(_GREEK_LETTERS.findall(as_latin)))
    latin = len("".join(_LATIN_LETTERS.findall(as_greek)))
    foreign = any(map(str.isalpha, "".join(_FOREIGN_LETTERS.findall(as_latin))))
    scripts = [(TO_LATIN, _LATIN_LETTERS), (_TO_GREEK, _GREEK_LETTERS)]
    if greek > latin:
        scripts.reverse()
    return _WORD.sub(partial(_fold_word, scripts, foreign or not greek + latin), text)


def _fold_word(
    scripts: list[tuple[dict[int, str], re.Pattern[str]]], keep_foreign: bool, match: re.Match[str]
) -> str:
    word = match[0]
    if not _SUSPECT.search(word):
        return word
    if _FOREIGN_LETTERS.fullmatch(word) and keep_foreign:
        return word
    spellings = ((word.translate(table), letters) for table, letters in scripts)
    return next((folded for folded, letters in spellings if letters.fullmatch(folded)), word)
