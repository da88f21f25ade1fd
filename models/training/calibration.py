"""Turns logits into probabilities that mean what they say, and picks thresholds for them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from tactful.models.bundles.manifest import Blend, Language
from tactful.models.scoring.classifier import Floats, sigmoid

# How far a language's own slopes and bias may stray from the shared ones. Small, because a
# language may have only a few dozen OFF rows in dev.
_OWN_SLOPE, _OWN_BIAS = 0.12, 0.4


def calibrate(
    network: Floats, ngrams: Floats, offensive: NDArray[np.bool_], languages: Sequence[str]
) -> dict[str, Language]:
    """Fit each language's blend of the two OFF logits, and its threshold, on dev rows."""
    codes, index = np.unique(languages, return_inverse=True)
    shared = np.column_stack([network, ngrams, np.ones(len(network))])
    freedom = np.array([_OWN_SLOPE, _OWN_SLOPE, _OWN_BIAS])
    own = [shared * freedom * (index == at)[:, None] for at in range(len(codes))]
    regression = LogisticRegression(fit_intercept=False, max_iter=1000)
    base, *offsets = regression.fit(np.hstack([shared, *own]), offensive).coef_.reshape(-1, 3)
    fitted = {}
    for at, code in enumerate(codes.tolist()):
        weights = (base + offsets[at] * freedom).round(4)
        fitted[code] = Language(
            threshold=best_threshold(sigmoid(shared[index == at] @ weights)),
            blend=Blend(network=weights[0], ngrams=weights[1], bias=weights[2]),
        )
    return fitted


def rescaling(
    logits: NDArray[np.floating], truths: Sequence[int], balance: float
) -> tuple[Floats, Floats]:
    """The matrix and biases that calibrate a task's `logits`, whose columns `truths` index.

    A `balance` of 1 does so as if the classes were equally common, and 0 as they come.
    """
    counts = np.bincount(truths)
    weights = dict(enumerate((counts.mean() / counts) ** balance))
    fitted = LogisticRegression(class_weight=weights).fit(logits, truths)
    # Two classes get one row, which is the second one's lead.
    missing = len(counts) - len(fitted.coef_)
    return np.pad(fitted.coef_, [(missing, 0), (0, 0)]), np.pad(fitted.intercept_, (missing, 0))


def best_threshold(probabilities: Floats) -> float:
    """The threshold with the highest macro-F1 expected of calibrated `probabilities`.

    Unlike the best one on the labels themselves, it does not chase the luck of a few rows.
    """
    candidates = np.arange(5, 96) / 100
    flagged = probabilities >= candidates[:, None]
    off = 2 * (flagged @ probabilities) / (flagged.sum(1) + probabilities.sum())
    harmless = (
        2 * (~flagged @ (1 - probabilities)) / ((~flagged).sum(1) + (1 - probabilities).sum())
    )
    return float(candidates[np.argmax(off + harmless)])
