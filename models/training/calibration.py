"""Turns logits into probabilities that mean what they say, and picks thresholds for them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from tactful.models.bundles.manifest import Rescaling
from tactful.models.scoring.classifier import Floats

# How far a language's own scale and bias are expected to stray from the shared ones. Small,
# because a language may have only a few dozen OFF rows in dev.
_OWN_SCALE, _OWN_BIAS = 0.12, 0.4
# The same for the shared ones, from no change at all.
_SHARED_SCALE, _SHARED_BIAS = 0.5, 2.0
_THRESHOLDS = np.arange(5, 96) / 100


def rescalings(
    logits: Floats, targets: Floats, groups: Sequence[str] | None = None
) -> dict[str, list[Rescaling]]:
    """For each group, and under "" for all, what calibrates each column of a softmax's `logits`.

    A row of `targets` holds the weight of each answer. A head's columns share one scale.
    """
    names, index = np.unique(groups or [""] * len(logits), return_inverse=True)
    columns = logits.shape[1]
    # A row of parameters is a scale and the biases: first the shared, then each group's own.
    own = [_OWN_SCALE, *[_OWN_BIAS] * columns] if groups else [0.0] * (1 + columns)
    spread = np.array([[_SHARED_SCALE, *[_SHARED_BIAS] * columns], *[own] * len(names)])
    spread[:, 1] = 0  # Only differences between the biases matter.
    unchanged = np.eye(1, 1 + columns)[0]

    def unpack(flat: Floats) -> Floats:
        shared, *offsets = flat.reshape(spread.shape) * spread
        return np.array([unchanged + shared + offset for offset in (0, *offsets)])

    def loss(flat: Floats) -> float:
        by_row = unpack(flat)[1 + index]
        log_shares = log_softmax(logits * by_row[:, :1] + by_row[:, 1:], axis=1)
        return float(flat @ flat / 2 - (targets * log_shares).sum())

    fitted = unpack(minimize(loss, np.zeros(spread.size), method="L-BFGS-B").x).round(4)
    return {
        name: [Rescaling(scale=scale, bias=bias) for bias in biases]
        for name, (scale, *biases) in zip(["", *names.tolist()], fitted.tolist(), strict=True)
    }


def balanced(targets: Floats, balance: float) -> Floats:
    """A `balance` of 1 weighs rows as if the labels were equally common, and 0 as they come."""
    counts = targets.sum(axis=0).clip(min=1)
    weighted: Floats = targets * (counts.mean() / counts) ** balance
    return weighted


def best_threshold(probabilities: Floats) -> float:
    """The threshold with the highest macro-F1 expected of calibrated `probabilities`.

    Unlike the best one on the labels themselves, it does not chase the luck of a few rows.
    """
    flagged = probabilities >= _THRESHOLDS[:, None]
    both = _f1(flagged, probabilities) + _f1(~flagged, 1 - probabilities)
    return float(_THRESHOLDS[both.argmax()])


def best_category_threshold(probabilities: Floats) -> float:
    """The same for the F1 of a category, whose absence nobody acts on."""
    return float(_THRESHOLDS[_f1(probabilities >= _THRESHOLDS[:, None], probabilities).argmax()])


def _f1(flagged: NDArray[np.bool_], truths: Floats) -> Floats:
    scores: Floats = 2 * (flagged @ truths) / (flagged.sum(axis=1) + truths.sum())
    return scores
