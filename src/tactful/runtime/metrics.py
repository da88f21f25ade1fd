"""Every metric of the worker. Label values come from small fixed sets, never from a post."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Final

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tactful.events import SKIP_REASONS
from tactful.posts import Verdict
from tactful.runtime.loading import Labeller
from tactful.worker.dead_letters import DEAD_LETTER_REASONS

STAGES: Final = (
    *("parse", "queue"),
    *("clean", "detect", "normalize", "tokenize", "classify"),
    *("encode", "produce", "commit"),
)
OTHER_LANGUAGE: Final = "other"
_OUTCOMES: Final = (
    ("scored", "OFF"),
    ("scored", "NOT"),
    ("unsupported_language", "none"),
    ("empty", "none"),
)
_SECONDS: Final = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10)

# Across processes these gauges take the highest value. Every other sample is added up.
HIGHEST_WINS: Final = frozenset(
    {
        "tactful_batch_limit_records",
        "tactful_consumer_lag_records",
        "tactful_model_info",
        "tactful_oldest_waiting_age_seconds",
        "tactful_process_start_time_seconds",
    }
)


class Metrics:
    """The metrics of one process. Every series exists from the start, so rates work from zero."""

    def __init__(self, labeller: Labeller) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self._languages = languages = (*labeller.languages, OTHER_LANGUAGE)
        self._posts = Counter(
            "tactful_posts",
            "Verdicts that the broker has confirmed; label is OFF, NOT or none.",
            ["language", "status", "label"],
            registry=registry,
        )
        for language in languages:
            for status, label in _OUTCOMES:
                self._posts.labels(language, status, label)
        self.records = Counter("tactful_records", "Input records finished.", registry=registry)
        self.skips = Counter(
            "tactful_skips", "Records that hold no post.", ["reason"], registry=registry
        )
        for skip in SKIP_REASONS:
            self.skips.labels(skip)
        self.dead_letters = Counter(
            "tactful_dead_letters",
            "Dead letters that the broker has confirmed.",
            ["reason"],
            registry=registry,
        )
        for reason in DEAD_LETTER_REASONS:
            self.dead_letters.labels(reason)
        self.rebalances = Counter(
            "tactful_rebalances", "Times that partitions were assigned.", registry=registry
        )
        self.commit_failures = Counter(
            "tactful_commit_failures", "Commits that the group refused.", registry=registry
        )
        self.assigned_partitions = Gauge(
            "tactful_assigned_partitions", "Input partitions held.", registry=registry
        )
        self.oldest_waiting_age = Gauge(
            "tactful_oldest_waiting_age_seconds",
            "Age of the oldest record that is fetched but not finished; 0 if there is none.",
            registry=registry,
        )
        self.batch_limit = Gauge(
            "tactful_batch_limit_records", "Most records in the next batch.", registry=registry
        )
        self.batch_size = BulkHistogram(
            "tactful_batch_size_posts",
            "Posts given to the model at once.",
            [2**power for power in range(14)],
        )
        self.stage = BulkHistogram(
            "tactful_stage_seconds", "Time that a batch spent in a stage.", _SECONDS, stage=STAGES
        )
        self._latency = BulkHistogram(
            "tactful_latency_seconds",
            "From the input record's timestamp to its verdict's confirmation.",
            (*_SECONDS, 30, 60, 300, 1800),
        )
        self._scores = BulkHistogram(
            "tactful_off_score",
            "OFF scores of scored posts.",
            [tenth / 10 for tenth in range(1, 11)],
            language=languages,
        )
        self._readings = _Readings(labeller)
        for collector in (self.batch_size, self.stage, self._latency, self._scores, self._readings):
            registry.register(collector)
        ProcessCollector(namespace="tactful", registry=registry)

    def set_lag(self, lag: Mapping[int, int]) -> None:
        """Replace the lag of all partitions, so that one that was given up disappears."""
        self._readings.lag = lag

    def count_verdicts(self, verdicts: Iterable[Verdict], timestamps: Sequence[int | None]) -> None:
        """Count confirmed verdicts. `timestamps` are their input records', in milliseconds."""
        groups: dict[tuple[str | None, str, str | None], list[float | None]] = defaultdict(list)
        for verdict in verdicts:
            groups[verdict.language, verdict.status, verdict.offense].append(verdict.scores["OFF"])
        for (code, status, label), scores in groups.items():
            language = code if code in self._languages else OTHER_LANGUAGE
            self._posts.labels(language, status, label or "none").inc(len(scores))
            if status == "scored":
                self._scores.observe(np.array(scores, np.float64), language)
        sent = np.array(timestamps, np.float64) / 1000
        self._latency.observe(np.maximum(time.time() - sent[sent > 0], 0))


class BulkHistogram(Collector):
    """A histogram that takes an array of values in one call. Each keyword is a label."""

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


class _Readings(Collector):
    """Values that are read when Prometheus asks for them."""

    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self.lag: Mapping[int, int] = {}

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "tactful_consumer_lag_records",
            "Offsets between the group's commit and the end of a partition that is held.",
            labels=["partition"],
        )
        for partition, behind in self.lag.items():
            lag.add_metric([str(partition)], behind)
        yield lag
        model = GaugeMetricFamily("tactful_model_info", "The model in use.", labels=["model"])
        model.add_metric([self._labeller.model_id], 1)
        yield model
        yield GaugeMetricFamily(
            "tactful_gpu_memory_bytes",
            "GPU memory that the model holds; 0 on a CPU.",
            self._labeller.gpu_memory_bytes(),
        )
        yield CounterMetricFamily(
            "tactful_cache_hits", "Posts answered from the cache.", self._labeller.cache_hits
        )
        yield CounterMetricFamily(
            "tactful_cache_misses", "Posts not found in the cache.", self._labeller.cache_misses
        )
