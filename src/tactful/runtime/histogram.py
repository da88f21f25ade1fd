"""A Prometheus histogram for whole batches: observing values one by one would be too slow."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import Metric
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class BulkHistogram(Collector):
    """Takes an array of values in one call. Each keyword is a label."""

    def __init__(
        self, name: str, meaning: str, bounds: Sequence[float], **label: Sequence[str]
    ) -> None:
        self._name, self._meaning, self._label_names = name, meaning, list(label)
        self._bounds = np.array([*bounds, np.inf])
        series = list(product(*label.values()))
        self._counts = {labels: np.zeros(len(self._bounds), np.int64) for labels in series}
        self._sums = dict.fromkeys(series, 0.0)

    def observe(self, values: ArrayLike, *labels: str) -> None:
        array = np.array(values, np.float64, ndmin=1, copy=None)
        # Leaving out the infinite bound puts even a NaN in the last bucket.
        buckets = self._bounds[:-1].searchsorted(array)
        self._counts[labels] += np.bincount(buckets, minlength=len(self._bounds))
        self._sums[labels] += float(array.sum())

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._label_names)
        names = [floatToGoString(bound) for bound in self._bounds]  # type: ignore[no-untyped-call]
        for labels, counts in self._counts.items():
            buckets = list(zip(names, counts.cumsum().tolist(), strict=True))
            family.add_metric(labels, buckets, self._sums[labels])
        yield family
