"""The normaliser profiles. Each finishes, for one kind of network, a text that is clean."""

import re
from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import eq
from typing import Final, Literal

from tactful.normalizers import markup
from tactful.normalizers.lang import RULES, rules_for
from tactful.normalizers.rules import LanguageRules, letter_table, replace_letters
from tactful.normalizers.spelling import read_leetspeak, shorten_runs

Profile = Literal["social", "cased", "paper"]
Normalizer = Callable[[str], str]

# A model names the version it was trained with. Raise it when ordinary text comes out otherwise.
VERSION: Final = 3

_LOST_LETTER = "\ufffd"
_FOLDS = {old: new for rules in RULES.values() for old, new in rules.variants.items()}
_FOLDS |= letter_table("’‘“”«»–—", '\'\'""""--') | {_LOST_LETTER: ""}
_FOLDED_OR_EMOJI = re.compile(f"[{''.join(_FOLDS)}{markup.EMOJI_RANGES}]")
_RUN = re.compile(r"(.)\1\1+")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_MENTION = re.compile(r"(?<!\S)@\w*")


def make_normalizer(profile: Profile, language: str) -> Normalizer:
    if profile == "cased":
        return _cased
    return partial(_paper if profile == "paper" else _social, rules_for(language))


def _social(rules: LanguageRules, text: str) -> str:
    """For a network with a lower-case vocabulary that has emoji."""
    text = rules.lower(text)
    if not text.isascii():
        text = _fold_and_part_emoji(text)
    return _finish(shorten_runs(read_leetspeak(text, rules.leetspeak), read_stretched=True))


def _fold_and_part_emoji(text: str) -> str:
    has_emoji = False
    for character in set(_FOLDED_OR_EMOJI.findall(text)):
        if character in _FOLDS:
            text = text.replace(character, _FOLDS[character])
        else:
            has_emoji = True
    return " ".join(markup.EMOJI.split(text)) if has_emoji else text


def _cased(text: str) -> str:
    """For a pretrained encoder that reads capitals and accents, but few emoji."""
    return _finish(shorten_runs(markup.name_emoji(text.replace(_LOST_LETTER, ""))))


def _finish(text: str) -> str:
    if "@" in text:  # A word after an @ gets the tokens that it has anywhere else.
        text = f" {text}".replace(" @", " @ ")
    return _join_without_repeats(text.split())


def _paper(rules: LanguageRules, text: str) -> str:
    """Section 3 of the Attn-BiLSTM paper, whose data has @USER and URL for mentions and links."""
    text = markup.name_emoji(_MENTION.sub(" user ", text))
    text = replace_letters(rules.lower(text), rules.paper_letters)
    text = _NOT_LETTERS.sub(" ", text.replace("'", "").replace("’", ""))
    if rules.paper_cuts_letter_runs:
        text = _RUN.sub(r"\1", text)
    words = text.split()
    if rules.paper_drops_single_letters:
        words = [word for word in words if len(word) > 1]
    return _join_without_repeats(words)


def _join_without_repeats(words: list[str]) -> str:
    if any(map(eq, words, words[1:])):
        words = [word for word, _ in groupby(words)]
    return " ".join(words)
