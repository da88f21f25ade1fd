"""The two normaliser profiles. Each takes text that `clean` has been through."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Final, Literal

from tactful.normalizers import markup
from tactful.normalizers.rules import replace_letters
from tactful.normalizers.version2 import links
from tactful.normalizers.version2.languages import LanguageRules, rules_for
from tactful.normalizers.version2.spelling import Speller

Profile = Literal["paper", "social"]
Normalizer = Callable[[str], str]

VERSION: Final = 2

_LETTER_RUN = re.compile(r"(.)\1\1+")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_REPEATED_PUNCTUATION = re.compile(r"([^\w*])(?=\1)")
_NUMBER = re.compile(r"\d+")
_TYPOGRAPHY = {"’": "'", "‘": "'", "“": '"', "”": '"', "«": '"', "»": '"', "–": "-", "—": "-"}


def make_normalizer(profile: Profile, language: str, words: Sequence[str] = ()) -> Normalizer:
    """`social` reads disguised spellings against `words`, and ignores emoji that are not in it.

    With no `words`, it names every emoji.
    """
    rules = rules_for(language)
    if profile == "paper":
        return partial(_paper, rules)
    return partial(_social, rules, Speller(words, rules.plain_keyboard))


def _paper(rules: LanguageRules, text: str) -> str:
    """Section 3 of the Attn-BiLSTM paper, whose data has @USER and URL for mentions and links."""
    text = links.replace_mentions(links.replace_links(text, " url "), " user ")
    text = markup.split_hashtags(markup.name_emoji(markup.replace_entities(text)))
    text = replace_letters(rules.lower(text), rules.paper_letters)
    text = _NOT_LETTERS.sub(" ", text.replace("'", "").replace("’", ""))
    if rules.paper_cuts_letter_runs:
        text = _LETTER_RUN.sub(r"\1", text)
    words = text.split()
    if rules.paper_drops_single_letters:
        words = [word for word in words if len(word) > 1]
    return _join_without_repeats(words)


def _social(rules: LanguageRules, speller: Speller, text: str) -> str:
    """For transformers: keeps the punctuation and short words that they learnt to read."""
    text = links.replace_mentions(links.replace_links(text, " url "), " @ ")
    text = markup.name_emoji(markup.replace_entities(text), only=speller.known or None)
    text = rules.lower(markup.split_hashtags(text))
    if not text.isascii():
        text = replace_letters(replace_letters(text, rules.variants), _TYPOGRAPHY)
    return _join_without_repeats(
        [word if word.isalpha() else _simplify(word) for word in speller.words(text)]
    )


def _simplify(word: str) -> str:
    return _NUMBER.sub("0", _REPEATED_PUNCTUATION.sub("", word))


def _join_without_repeats(words: list[str]) -> str:
    return " ".join([word for word, _ in groupby(words)])
