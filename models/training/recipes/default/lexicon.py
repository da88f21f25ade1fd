"""Collects what the normaliser knows: words to read disguised spellings against, and emoji."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tactful.models.datasets.readers import Example
from tactful.models.training.augmentation import OBSCENE_GESTURE
from tactful.normalizers.version2 import clean
from tactful.normalizers.version2.markup import EMOJI
from tactful.normalizers.version2.profiles import make_normalizer
from tactful.normalizers.version2.spelling import likely_misspellings

_WORD = re.compile(r"(?<![\w*'])[^\W\d_]{2,20}(?![\w*'])")
_MOST_WORDS = 20_000
# An emoji is hostile if posts with it are OFF this much more often than their language's posts,
# once it has been credited with a few posts at the usual rate.
_HOSTILE_RATIO, _CREDIT = 1.25, 4


def known_words(language: str, labelled: Sequence[Example], unlabelled: Iterable[str]) -> list[str]:
    """Words seen at least twice, those typical of OFF posts first, since those get masked."""
    normalize = make_normalizer("social", language)
    everywhere: Counter[str] = Counter()
    offensive: Counter[str] = Counter()
    for row in labelled:
        words = _WORD.findall(normalize(clean(row.text)))
        everywhere.update(words)
        offensive.update(words if row.a == "OFF" else ())
    rank = {word: count**3 / everywhere[word] ** 2 for word, count in offensive.items()}
    for text in unlabelled:
        everywhere.update(_WORD.findall(normalize(clean(text))))
    words = [word for word, count in everywhere.most_common() if count > 1]
    kept = sorted(words, key=lambda word: -rank.get(word, 0))[:_MOST_WORDS]
    # A real word that looks like a misspelt one has to be known, however rare, or it is mended.
    twins = [word for word in likely_misspellings(kept) if everywhere[word] > 2 * offensive[word]]
    return list(dict.fromkeys(kept + twins))


def hostile_emoji(labelled: Sequence[Example]) -> list[str]:
    """The only emoji that the model reads: an emoji can count against a post, but not for it."""
    rows = Counter(row.lang for row in labelled if row.a)
    offensive = Counter(row.lang for row in labelled if row.a == "OFF")
    surplus: dict[str, float] = {}
    for row in labelled:
        for symbol in set(EMOJI.findall(clean(row.text))) if row.a else ():
            excess = (row.a == "OFF") - _HOSTILE_RATIO * offensive[row.lang] / rows[row.lang]
            surplus[symbol] = surplus.get(symbol, (1 - _HOSTILE_RATIO) * _CREDIT) + excess
    return sorted({OBSCENE_GESTURE, *(symbol for symbol, left in surplus.items() if left > 0)})
