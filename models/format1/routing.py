"""Decides which language's route a post takes, or that none can judge it.

Two detectors share the work. Our own n-gram table knows the built-in languages as people tweet
them, down to a word or two. CLD2 knows many more, but needs a sentence. A post is refused only if
it is in another script or both agree, so that a short insult cannot escape by looking foreign.
"""

import re
from collections.abc import Collection, Sequence
from typing import Final, NamedTuple

import numpy as np
import pycld2

from tactful.models.format1.ngrams import ORDERS, Ngrams, NgramTable
from tactful.normalizers import markup
from tactful.normalizers.version2 import links
from tactful.normalizers.version2.spelling import join_spaced_letters

# The columns of the n-gram table.
BUILT_IN: Final = ("ar", "da", "el", "en", "tr")
TABLE_FILE: Final = "languages.safetensors"

# A text's fit is the mean log-likelihood ratio of its n-grams against noise: about 3 in a known
# language, under 2 in another. These were chosen on dev rows.
_FAMILIAR_FIT = 2.35
_ALIEN_FIT = 2.0
# The fewest words on which a post is refused: if CLD2 is sure, if it only guesses, and if it
# names a language that Danes mix with their own and that CLD2 often mistakes Danish for.
_WORDS_IF_SURE, _WORDS_IF_GUESSING, _WORDS_IF_NEAR_DANISH = 4, 7, 20
_NEAR_DANISH = ("nn", "no", "sv")
# What a declared language is worth, as log-likelihood: it settles a word, but not a sentence.
_HINT_WEIGHT = 10.0

_NOT_LETTERS = re.compile(r"[\W\d_]+")
_RESPELT_WORD = re.compile(r"(?<![\w*$])[^\W\d]*+[\d*$][\w*$]*")
_KNOWN_SCRIPTS = re.compile("[a-z\xdf-\u024f\u0370-\u03ff\u1f00-\u1fff\u0600-\u06ff ]+")
_CLD2_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "un": None, "xxx": None}


class Route(NamedTuple):
    language: str | None
    supported: bool


def prose(text: str) -> str:
    """The words of a cleaned text that say something about its language."""
    text = links.remove_links_and_mentions(text)
    text = markup.split_hashtags(markup.replace_entities(text)).replace("İ", "i").lower()
    words = _NOT_LETTERS.sub(" ", text).strip()
    return join_spaced_letters(words) if words.count(" ") * 4 > len(words) else words


class Router:
    def __init__(self, table: NgramTable, languages: Collection[str]) -> None:
        self._table = table
        self._languages = languages
        self._has_added = not set(languages) <= set(BUILT_IN)
        self._default = "en" if "en" in languages else next(iter(languages))

    def route(self, texts: Sequence[str], hints: Sequence[str | None]) -> list[Route]:
        """One route for each cleaned text. A hint is a declared language such as `en-GB`."""
        if not texts:
            return []
        words = list(map(prose, texts))
        declared = [hint[:3].lower().rstrip("-_") if hint else None for hint in hints]
        ngrams = Ngrams.of(words)
        likelihood = self._table.total(ngrams) / len(ORDERS)
        fits = likelihood.max(axis=1) / ngrams.lengths
        hinted = np.array([hint or "" for hint in declared])[:, None] == np.array(BUILT_IN)
        guesses = [BUILT_IN[at] for at in (likelihood + _HINT_WEIGHT * hinted).argmax(axis=1)]
        return list(map(self._decide, texts, words, declared, guesses, fits.tolist()))

    def _decide(self, text: str, words: str, hint: str | None, guess: str, fit: float) -> Route:
        if not words:
            return Route(hint if hint in self._languages else self._default, True)
        if fit >= _FAMILIAR_FIT and guess in self._languages and not self._has_added:
            return Route(guess, True)

        # Leetspeak and masked words would pass for a foreign language.
        text = links.remove_links_and_mentions(text)
        text = _RESPELT_WORD.sub(" ", text)
        other, sure = _ask_cld2(text)
        for language in (other, None if sure else hint):
            if language in self._languages and language not in BUILT_IN:
                return Route(language, True)
        if len(_KNOWN_SCRIPTS.sub("", words)) * 2 > len(words.replace(" ", "")):
            return Route(None if other in BUILT_IN else other, False)
        length = sum(len(word) > 1 for word in _NOT_LETTERS.split(text))
        if other and other not in BUILT_IN and self._is_foreign(other, sure, length, fit):
            return Route(other, False)
        if guess in self._languages:
            return Route(guess, True)
        telling = length >= _WORDS_IF_SURE or not words.isascii()
        if telling and (other == guess or fit >= _FAMILIAR_FIT):
            return Route(guess, False)
        return Route(self._default, True)

    def _is_foreign(self, language: str, sure: bool, length: int, fit: float) -> bool:
        if language in _NEAR_DANISH and "da" in self._languages:
            return length >= _WORDS_IF_NEAR_DANISH and fit < _FAMILIAR_FIT
        if sure:
            return length >= _WORDS_IF_SURE and fit < _FAMILIAR_FIT
        return length >= _WORDS_IF_GUESSING and fit < _ALIEN_FIT


def _ask_cld2(text: str) -> tuple[str | None, bool]:
    """CLD2's best guess, and whether it is sure."""
    sure, _, languages = pycld2.detect(text, isPlainText=True)
    if not sure:
        _, _, languages = pycld2.detect(text, isPlainText=True, bestEffort=True)
    code = languages[0][1]
    if code == "az" and "ə" not in text:  # Misspelt Turkish: Azerbaijani's commonest vowel is ə.
        code = "tr"
    language = _CLD2_CODES.get(code, code if len(code) <= 3 else None)
    return language, sure and language is not None
