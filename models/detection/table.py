"""The detector's weights: a linear model of how likely a word is in each language."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from tactful.models.detection.words import FEATURES

# Weights are whole numbers of these parts of a nat. Their sums are exact, whatever the batch.
STEPS_PER_NAT: Final = 16


def slots_and_checks(
    features: NDArray[np.uint64], size: int
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where each feature belongs in a table, and a byte that tells it from others that do."""
    upper = (features >> np.uint64(32)).view(np.int64)
    return upper * size >> 32, upper.astype(np.uint8)


@dataclass(frozen=True)
class LanguageTable:
    # For each code point, its byte as `words` describes it.
    alphabet: NDArray[np.uint8]
    # The check byte of the feature that owns each slot.
    checks: NDArray[np.uint8]
    # A row for each slot, then one for each kind of feature, for when it is not in the table.
    weights: NDArray[np.int8]

    @classmethod
    def load(cls, path: Path) -> "LanguageTable":
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file(vars(self), path)

    def rows(self, features: NDArray[np.uint64]) -> NDArray[np.int64]:
        slots, checks = slots_and_checks(features, len(self.checks))
        unknown = len(self.checks) + np.arange(FEATURES)[:, None]
        return np.where(self.checks.take(slots) == checks, slots, unknown)

    def log_likelihoods(self, features: NDArray[np.uint64]) -> NDArray[np.int16]:
        """A row for each column of the table, a column for each word. Each word's best is 0."""
        totals = self.weights.take(self.rows(features), axis=0).sum(axis=0, dtype=np.int16)
        scores: NDArray[np.int16] = np.ascontiguousarray(totals.T)
        scores -= scores.max(axis=0)
        return scores
