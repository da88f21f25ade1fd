"""The rule by which a post leaves a network early. Every back end follows it, so they agree."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tactful.labels import Scheme

Logits = NDArray[np.float32]

# Just inside a range of doubt, an exit's answer fades into the later ones'. Otherwise a GPU's
# rounding, which depends on the batch, could make a score jump.
_FADE = 0.1


def log_odds_weights(scheme: Scheme, label: str) -> Logits:
    """Multiplied by a row of logits, it gives the log-odds of a category, or one label of two."""
    weights = np.zeros(len(scheme.labels), np.float32)
    if (head := scheme.head_of(label)).kind == "one_of":
        weights[scheme.columns(head)] = -1
    weights[scheme.column(label)] = 1
    return weights


class Doubt:
    """One early exit's entry in a manifest's `doubts`."""

    def __init__(self, scheme: Scheme, ranges: Mapping[str, tuple[float, float]]) -> None:
        self._weights = np.column_stack([log_odds_weights(scheme, label) for label in ranges])
        self._low, self._high = np.array(list(ranges.values()), np.float32).T

    def share(self, logits: Logits) -> Logits:
        """A column with this exit's say in each row. Rows under 1 must go on to the next."""
        log_odds = logits @ self._weights
        depth = np.minimum(log_odds - self._low, self._high - log_odds).max(axis=1, keepdims=True)
        shares: Logits = (1 - depth / _FADE).clip(0, 1)
        return shares


def first_sure(exits: Logits, doubts: list[Doubt]) -> Logits:
    """From every exit's logits, of shape (exits, rows, labels), those at which each row leaves."""
    logits: Logits = exits[-1]
    for early, doubt in reversed(list(zip(exits, doubts, strict=False))):
        share = doubt.share(early)
        logits = (share * early + (1 - share) * logits).astype(np.float32)
    return logits


def pooled(answers: Logits, lengths: NDArray[np.int64]) -> Logits:
    """Each sequence's logits, from a row for each token: its pooling score, then its logits."""
    weighted = answers * (weights := np.exp(answers[:, :1]))
    weighted[:, :1] = weights
    sums = np.add.reduceat(weighted, lengths.cumsum() - lengths)
    return np.asarray(sums[:, 1:] / sums[:, :1], np.float32)


def token_salience(answers: Logits, scheme: Scheme) -> Logits:
    """Each token's share of one sequence's pooling, times how offensive it looks."""
    weights = np.exp(answers[:, 0])
    offense = answers[:, 1:] @ log_odds_weights(scheme, "OFF")
    salience: Logits = weights / weights.sum() * np.logaddexp(0, offense)
    return salience
