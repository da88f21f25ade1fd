"""Finds texts that are nearly the same, so that no test sentence has a twin in training."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

# The share of character trigrams in common (Dice) from which two texts are near-copies.
NEAR = 0.7
_ROWS_AT_ONCE = 500
_PLACEHOLDER = re.compile(r"\{\w+\}")


def nearest(
    texts: Sequence[str], others: Sequence[str]
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """For each of `texts`, the position of the most similar of `others`, and how similar it is."""
    trigrams = CountVectorizer(
        analyzer="char", ngram_range=(3, 3), preprocessor=_letters, binary=True, dtype=np.float32
    )
    counts = trigrams.fit_transform([*texts, *others])
    sizes = np.maximum(counts.getnnz(axis=1), 1).astype(np.float32)
    theirs, their_sizes = counts[len(texts) :].T.tocsr(), sizes[len(texts) :]
    positions, similarities = [], []
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        rows = slice(start, min(start + _ROWS_AT_ONCE, len(texts)))
        dice = 2 * (counts[rows] @ theirs).toarray() / (sizes[rows, None] + their_sizes)
        positions.append(dice.argmax(axis=1))
        similarities.append(dice.max(axis=1))
    return np.concatenate(positions), np.concatenate(similarities)


def near_copies(texts: Sequence[str], others: Sequence[str]) -> list[str]:
    """Those of `texts` that are near-copies of one of `others`. Placeholders do not count."""
    _, similarities = nearest(texts, others)
    return [text for text, value in zip(texts, similarities, strict=True) if value >= NEAR]


def _letters(text: str) -> str:
    """The words without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", _PLACEHOLDER.sub(" ", text).casefold())
    words = re.sub(r"[^\w\s]", "", letters).split()
    return f" {' '.join(words)} "
