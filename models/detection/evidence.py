"""Sums what the words of each post say: for which language, and how strongly for an unserved one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tactful.models.detection.spec import IN_LATIN, DetectionSpec
from tactful.models.detection.table import STEPS_PER_NAT, LanguageTable
from tactful.models.detection.words import Words

# More than the words of any one post add up to.
_POST_APART = 1 << 32


class Evidence(NamedTuple):
    """One entry for each post. Margins are in nats."""

    # The likeliest column among those that are served, and among those that are not.
    served: NDArray[np.intp]
    unserved: NDArray[np.intp]
    # By how much the unserved one is likelier: for the whole post, and for its most foreign run.
    post_margin: NDArray[np.float64]
    run_margin: NDArray[np.float64]
    # By how much the served languages are likelier, for its least foreign run.
    served_run_margin: NDArray[np.float64]


class Weigher:
    def __init__(self, table: LanguageTable, spec: DetectionSpec, served: Sequence[bool]) -> None:
        self._table, self._spec = table, spec
        self._served = np.flatnonzero(served)
        self._unserved = np.flatnonzero(np.logical_not(served))
        in_latin = np.array([column.endswith(IN_LATIN) for column in spec.columns])
        self._costs = in_latin[:, None] * _steps(spec.latin_spelling_cost)

    def weigh(self, words: Words, hinted: NDArray[np.bool_]) -> Evidence:
        """`hinted` has a row for each column and says which posts declare its language."""
        scores = self._word_scores(words)
        posts = np.arange(hinted.shape[1])
        start = hinted * _steps(self._spec.hint_weight) - self._costs
        totals = start + _per_post(np.add, scores, words)
        served = self._served[totals[self._served].argmax(axis=0)]
        unserved = self._unserved[totals[self._unserved].argmax(axis=0)]

        each = np.arange(scores.shape[1])
        in_any_served = scores[self._served].max(axis=0)
        as_borrowed = in_any_served - _steps(self._spec.borrowing_cost)
        as_served = np.maximum(scores[served[words.owners], each], as_borrowed)
        served_total = start[served, posts] + _per_post(np.add, as_served, words)
        in_any_unserved = scores[self._unserved].max(axis=0)
        return Evidence(
            served,
            unserved,
            post_margin=(totals[unserved, posts] - served_total) / STEPS_PER_NAT,
            run_margin=_best_run(in_any_unserved - as_served, words) / STEPS_PER_NAT,
            served_run_margin=_best_run(in_any_served - in_any_unserved, words) / STEPS_PER_NAT,
        )

    def _word_scores(self, words: Words) -> NDArray[np.int16]:
        scores = self._table.log_likelihoods(words.features)
        np.maximum(scores, -_steps(self._spec.word_limit), out=scores)
        sixteenths = np.where(words.may_be_names, round(16 * self._spec.name_weight), 16)
        scores *= sixteenths.astype(np.int16)
        scores >>= 4
        return scores


def _steps(nats: float) -> int:
    return round(nats * STEPS_PER_NAT)


def _per_post(reduce: np.ufunc, values: NDArray[np.integer], words: Words) -> NDArray[np.int64]:
    """Reduces the last axis from words to posts. A post with no words gets 0."""
    result = np.zeros((*values.shape[:-1], len(words.counts)), np.int64)
    result[..., words.counts > 0] = reduce.reduceat(values, words.firsts, axis=-1, dtype=np.int64)
    return result


def _best_run(gains: NDArray[np.int16], words: Words) -> NDArray[np.int64]:
    """For each post, the highest sum over neighbouring words."""
    # Each post starts far below the last, so the lowest point so far is always its own.
    level = gains.cumsum(dtype=np.int64) - words.owners * _POST_APART
    return _per_post(np.maximum, level - np.minimum.accumulate(level - gains), words)
