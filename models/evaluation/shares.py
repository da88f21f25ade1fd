"""Shares of a count, and how far they can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class RoughEstimate:
    """A value from so few rows that an interval would claim more than they show."""

    value: float
    low: None = None
    high: None = None


@dataclass(frozen=True)
class Share:
    """`count` of `total`. Of nothing, there is no `value`."""

    count: int
    total: int
    value: float | None

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        listed = list(outcomes)
        count = int(sum(listed))
        return cls(count, len(listed), count / len(listed) if listed else None)

    def estimate(self) -> Estimate | None:
        if self.value is None:
            return None
        low, high = (float(wilson_bound(self.count, self.total, z)) for z in (-_Z_95, _Z_95))
        return Estimate(self.value, low, high)


def wilson_bound(count: ArrayLike, total: ArrayLike, z: float) -> NDArray[np.float64]:
    """An end of Wilson's score interval, `z` standard errors from the share: below it if z < 0."""
    k, n = np.asarray(count, np.float64), np.asarray(total, np.float64)
    bound = (k + z * z / 2 + z * np.sqrt(k * (n - k) / n + z * z / 4)) / (n + z * z)
    return np.asarray(bound).clip(0, 1)
