"""Sums what the words of each post say about its language."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tactful.models.detection.spec import DetectionSpec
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
        self._costs = np.array([[_steps(spec.column_costs.get(name, 0))] for name in spec.columns])

    def weigh(self, words: Words, hinted: NDArray[np.bool_]) -> Evidence:
        """`hinted` has a row for each column and says which posts declare its language."""
        spec, scores = self._spec, self._word_scores(words)
        priors = hinted * _steps(spec.hint_weight) - self._costs
        totals = priors + _per_post(np.add, scores, words)
        served = self._served[totals[self._served].argmax(axis=0)]
        unserved = self._unserved[totals[self._unserved].argmax(axis=0)]

        in_own = scores[served[words.owners], np.arange(len(words.owners))]
        in_own[words.respelt] = 0  # They look foreign in every language.
        in_any_served = scores[self._served].max(axis=0)
        in_any_unserved = scores[self._unserved].max(axis=0)

        def as_served(borrowing_cost: float) -> NDArray[np.int16]:
            best: NDArray[np.int16] = np.maximum(in_own, in_any_served - _steps(borrowing_cost))
            return best

        posts = np.arange(len(words.counts))
        each_word = as_served(spec.borrowing_cost) - _steps(spec.word_cost)
        served_total = priors[served, posts] + _per_post(np.add, each_word, words)
        margins = (
            totals[unserved, posts] - served_total,
            _best_run(in_any_unserved - as_served(spec.run_borrowing_cost), words),
            _best_run(in_any_served - in_any_unserved, words),
        )
        return Evidence(served, unserved, *(margin / STEPS_PER_NAT for margin in margins))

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
