"""Rewrites letters that were borrowed from another script because they look the same."""

import re
from functools import partial

_LATIN = "A-Za-zÀ-ÖØ-öø-ž"
_GREEK = "Ά-ώ"
# Cyrillic, Armenian and phonetic letters: no supported language is written in them.
_FOREIGN = "\u0400-\u0588ɑɡɩϲϳ"

_FOREIGN_TO_LATIN = str.maketrans(
    "аеёорсухіїјѕһԁԛԝӏкмтнвпгьѵүАВЕКМНОРСТУХІЈЅԚԜҮӀօսոհզցɑɡɩϲϳ",
    "aeeopcyxiijshdqwlkmthbnrbvyABEKMHOPCTYXIJSQWYIounhqgagicj",
)
_GREEK_TO_LATIN = str.maketrans("αβγεηικνορτυχωΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "abyenikvoptuxwABEZHIKMNOPTYX")
_TO_LATIN = _FOREIGN_TO_LATIN | _GREEK_TO_LATIN
_LATIN_TO_GREEK = {latin: greek for greek, latin in _GREEK_TO_LATIN.items()}
_TO_GREEK = (
    _LATIN_TO_GREEK
    | {foreign: _LATIN_TO_GREEK.get(latin, latin) for foreign, latin in _FOREIGN_TO_LATIN.items()}
    | str.maketrans("áéíóúмпгПГФфлЛ", "άέίόύμπγΠΓΦφλΛ")
)

_HAS_OTHER_SCRIPT = re.compile(f"[{_GREEK}{_FOREIGN}]")
# A foreign letter, or a Latin one beside a Greek one. One class in front makes the search fast.
_SUSPECT = re.compile(f"[{_FOREIGN}{_LATIN}](?:(?<=[{_FOREIGN}])|(?<=[{_GREEK}].)|(?=[{_GREEK}]))")
_WORD = re.compile(f"[{_LATIN}{_GREEK}{_FOREIGN}]+")
_LATIN_LETTERS = re.compile(f"[{_LATIN}]+")
_GREEK_LETTERS = re.compile(f"[{_GREEK}]+")
_FOREIGN_LETTERS = re.compile(f"[{_FOREIGN}]+")


def fold_lookalikes(text: str) -> str:
    """Put each mixed-script word into the one script that can spell all of it.

    Real Cyrillic or Armenian words stay as they are, so that their language is still detected.
    """
    if not (_HAS_OTHER_SCRIPT.search(text) and _SUSPECT.search(text)):
        return text
    # Letters with no twin show which script the writer is really using.
    untwinned = text.translate(_TO_LATIN)
    greek = _count(_GREEK_LETTERS, untwinned)
    latin = _count(_LATIN_LETTERS, text.translate(_TO_GREEK))
    really_foreign = bool(_FOREIGN_LETTERS.search(untwinned)) or not greek + latin
    fold = partial(_fold_word, prefer_greek=greek > latin, keep_foreign=really_foreign)
    return _WORD.sub(fold, text)


def _count(letters: re.Pattern[str], text: str) -> int:
    return sum(map(len, letters.findall(text)))


def _fold_word(match: re.Match[str], *, prefer_greek: bool, keep_foreign: bool) -> str:
    word = match[0]
    if not _SUSPECT.search(word) or (keep_foreign and _FOREIGN_LETTERS.fullmatch(word)):
        return word
    scripts = [(_TO_LATIN, _LATIN_LETTERS), (_TO_GREEK, _GREEK_LETTERS)]
    for table, letters in reversed(scripts) if prefer_greek else scripts:
        if letters.fullmatch(folded := word.translate(table)):
            return folded
    return word
