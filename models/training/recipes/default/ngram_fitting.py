"""Fits the n-gram tables: logistic regression for offence, and counts for language detection."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from tactful.models.detection.ngrams import Ngrams, NgramTable
from tactful.models.format1.routing import BUILT_IN, prose
from tactful.models.scoring.classifier import Floats, sigmoid
from tactful.normalizers.version2 import clean

_OFFENSE_BITS = 21
_LANGUAGE_BITS = 18
# The share of a language's probability that is spread over all n-grams, seen or not.
_UNSEEN = 0.03
# A weight that speaks for a post costs this much more than one against it. Kind words then
# cannot outweigh an insult, and on dev rows the model is no less accurate for it.
_COST_OF_ACQUITTING = 12


class Rows(NamedTuple):
    """Normalised texts, each one's probability of being OFF, and how much it counts."""

    texts: Sequence[str]
    offense: Floats
    weights: Floats


def fit_offense_table(
    rows: Mapping[str, Rows], strength: float = 3
) -> tuple[NgramTable, dict[str, float]]:
    """One table for all the languages in `rows`, and each one's bias.

    A higher `strength` trusts the data more and regularises less.
    """
    blocks = [_counts(part.texts, language) for language, part in rows.items()]
    counts = sparse.vstack(blocks, format="csr")
    offense = np.concatenate([part.offense for part in rows.values()])
    weights = np.concatenate([part.weights for part in rows.values()])
    languages = np.arange(len(rows)).repeat([len(part.texts) for part in rows.values()])

    # Where languages share a slot they are fitted together, so collisions cost little.
    used = np.flatnonzero(np.bincount(counts.indices, minlength=1 << _OFFENSE_BITS) > 1)
    counts = counts[:, used]
    scale = _telling(counts, offense, weights)
    damping = np.concatenate([Ngrams.of(part.texts).damping for part in rows.values()])
    counts.data *= scale[counts.indices] * damping.repeat(np.diff(counts.indptr))

    def cost(values: Floats) -> tuple[float, Floats]:
        biases, slopes = values[: len(rows)], values[len(rows) :]
        logits = counts @ slopes.astype(np.float32) + biases[languages]
        loss = weights @ (np.logaddexp(0, logits) - offense * logits)
        errors = weights * (sigmoid(logits) - offense)
        pull = slopes * np.where(slopes < 0, _COST_OF_ACQUITTING, 1) / strength
        slope_gradient = counts.T @ errors.astype(np.float32) + pull
        gradient = np.concatenate([np.bincount(languages, errors), slope_gradient], dtype=float)
        return loss + slopes @ pull / 2, gradient

    start = np.zeros(len(rows) + len(used))
    best = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 120}).x
    table = np.zeros(1 << _OFFENSE_BITS)
    table[used] = best[len(rows) :] * scale
    return NgramTable.quantize(table), dict(zip(rows, best[: len(rows)].tolist(), strict=True))


def _counts(texts: Sequence[str], language: str) -> Any:
    ngrams = Ngrams.of(texts, [language] * len(texts))
    slots = np.column_stack(list(ngrams.slots(_OFFENSE_BITS)))
    positions = np.arange(len(slots))
    inside = positions < ngrams.ends[np.searchsorted(ngrams.starts, positions, "right") - 1]
    columns = slots[inside].ravel()
    bounds = np.concatenate([[0], ngrams.lengths.cumsum()]) * slots.shape[1]
    shape = (len(texts), 1 << _OFFENSE_BITS)
    counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds), shape)
    counts.sum_duplicates()
    return counts


def _telling(counts: Any, offense: Floats, weights: Floats) -> NDArray[np.float32]:
    """How unevenly each n-gram falls between OFF and NOT (Wang and Manning's NB-SVM).

    Scaling by it frees the telling n-grams from regularisation, and pins the rest near zero.
    """
    present = counts.sign().T
    off, harmless = present @ (weights * offense), present @ (weights * (1 - offense))
    prior = off.sum() / (off.sum() + harmless.sum())
    share = (off + 2 * prior) / (off + harmless + 2)
    log_ratio = np.log(share / (1 - share) * (1 - prior) / prior)
    telling: NDArray[np.float32] = (np.abs(log_ratio) + 0.1).astype(np.float32)
    return telling


def fit_language_table(texts: Mapping[str, Sequence[str]]) -> NgramTable:
    """Naive Bayes over raw `texts` in each built-in language."""
    size = 1 << _LANGUAGE_BITS
    columns = []
    for language in BUILT_IN:
        ngrams = Ngrams.of([prose(clean(text)) for text in texts[language]])
        counts = np.sum([np.bincount(s, minlength=size) for s in ngrams.slots(_LANGUAGE_BITS)], 0)
        columns.append(np.log((1 - _UNSEEN) * size * counts / counts.sum() + _UNSEEN))
    return NgramTable.quantize(np.column_stack(columns))
