"""The metrics of both worker and server. Label values come from small sets, never from a post."""

import time
from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Final, TypeAlias, get_args

import numpy as np
from msgspec import UNSET
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from tactful.labels import Action, Status
from tactful.posts import Verdict
from tactful.runtime.histogram import BulkHistogram
from tactful.runtime.loading import ServedModerator

SECONDS: Final = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10)
OTHER_LANGUAGE: Final = "other"
MODEL_STAGES: Final = ("clean", "detect", "normalize", "tokenize", "classify")
_OUTCOMES: Final = (
    ("scored", "OFF"),
    ("scored", "NOT"),
    *((status, "none") for status in get_args(Status) if status != "scored"),
)
# Across processes these gauges take the highest value. Every other sample is added up.
HIGHEST_WINS: Final = frozenset(
    {
        "tactful_batch_limit_records",
        "tactful_consumer_lag_records",
        "tactful_gpu_memory_bytes",
        "tactful_model_info",
        "tactful_oldest_waiting_age_seconds",
        "tactful_policy_broken",
        "tactful_policy_info",
        "tactful_process_start_time_seconds",
    }
)


# What is counted of a verdict: its language, status, offense, OFF score, flags and action.
Counted: TypeAlias = tuple[str | None, str, str | None, float | None, Sequence[str], object]


def counted_parts(verdicts: Iterable[Verdict]) -> list[Counted]:
    """They take a tenth of the memory, for a caller that has to wait before it may count."""
    return [
        (one.language, one.status, one.offense, one.scores["OFF"], one.flags or (), one.action)
        for one in verdicts
    ]


class ModerationMetrics:
    """The metrics of one process. Every series exists from the start, so rates work from zero.

    A subclass adds its own to `registry`, and names its own `stages`.
    """

    def __init__(self, moderator: ServedModerator, stages: Sequence[str] = ()) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self._languages = languages = (*moderator.languages, OTHER_LANGUAGE)
        self._posts = Counter(
            "tactful_posts",
            "Verdicts delivered; label is OFF, NOT or none.",
            ["language", "status", "label"],
            registry=self.registry,
        )
        for language in languages:
            for status, label in _OUTCOMES:
                self._posts.labels(language, status, label)
        self._flags = self.counter(
            "tactful_flags", "Verdicts delivered with a flag.", category=moderator.categories
        )
        self._actions = self.counter(
            "tactful_actions", "Verdicts delivered with an action.", action=get_args(Action)
        )
        self._batch_size = BulkHistogram(
            "tactful_batch_size_posts",
            "Posts given to the model at once.",
            [2**power for power in range(14)],
        )
        self.stage = BulkHistogram(
            "tactful_stage_seconds",
            "Time that a batch spent in a stage.",
            SECONDS,
            stage=("queue", *MODEL_STAGES, *stages),
        )
        self._scores = BulkHistogram(
            "tactful_off_score",
            "OFF scores of scored posts.",
            [tenth / 10 for tenth in range(1, 11)],
            language=languages,
        )
        for collector in (self._batch_size, self.stage, self._scores, _Readings(moderator)):
            self.registry.register(collector)
        ProcessCollector(namespace="tactful", registry=self.registry)

    def counter(self, name: str, meaning: str, **label: Iterable[str]) -> Counter:
        """A counter with at most one label, whose known values start at zero."""
        counter = Counter(name, meaning, list(label), registry=self.registry)
        for values in label.values():
            for value in values:
                counter.labels(value)
        return counter

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.stage.observe(time.perf_counter() - started, stage)

    def count_batch(self, posts: int, stages: Mapping[str, float]) -> None:
        self._batch_size.observe(posts)
        for stage, seconds in stages.items():
            if seconds:
                self.stage.observe(seconds, stage)

    def count_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        """Count verdicts that have been delivered."""
        self.count_parts(counted_parts(verdicts))

    def count_parts(self, verdicts: Iterable[Counted]) -> None:
        groups: dict[tuple[str | None, str, str | None], list[float | None]] = defaultdict(list)
        flags: list[str] = []
        actions: list[object] = []
        for code, status, label, score, own_flags, action in verdicts:
            groups[code, status, label].append(score)
            if own_flags:
                flags += own_flags
            if action is not UNSET:
                actions.append(action)
        for (code, status, label), scores in groups.items():
            language = code if code in self._languages else OTHER_LANGUAGE
            self._posts.labels(language, status, label or "none").inc(len(scores))
            if status == "scored":
                self._scores.observe(np.array(scores, np.float64), language)
        for counter, values in ((self._flags, flags), (self._actions, actions)):
            for value, count in Tally(values).items():
                counter.labels(value).inc(count)


class _Readings(Collector):
    """Values that are read when Prometheus asks for them."""

    def __init__(self, moderator: ServedModerator) -> None:
        self._moderator = moderator

    def collect(self) -> Iterator[Metric]:
        moderator = self._moderator
        model = GaugeMetricFamily("tactful_model_info", "The model in use.", labels=["model"])
        model.add_metric([moderator.model_id], 1)
        yield model
        policy = GaugeMetricFamily("tactful_policy_info", "The policy in force.", labels=["policy"])
        policy.add_metric([moderator.policy_id or "none"], 1)
        yield policy
        yield GaugeMetricFamily(
            "tactful_policy_broken",
            "1 while the policy file cannot be used, so that an older policy is in force.",
            int(moderator.policy_error is not None),
        )
        yield GaugeMetricFamily(
            "tactful_gpu_memory_bytes",
            "GPU memory that the model holds; 0 on a CPU.",
            moderator.gpu_memory_bytes(),
        )
        yield CounterMetricFamily(
            "tactful_cache_hits", "Posts answered from the cache.", moderator.cache_hits
        )
        yield CounterMetricFamily(
            "tactful_cache_misses", "Posts not found in the cache.", moderator.cache_misses
        )


def merge_metrics(processes: Iterable[list[Metric]]) -> list[Metric]:
    """The metrics of several processes, as those of one."""
    families: dict[str, Metric] = {}
    samples: dict[str, dict[tuple[object, ...], Sample]] = {}
    for family in (family for metrics in processes for family in metrics):
        families.setdefault(family.name, Metric(family.name, family.documentation, family.type))
        merged = samples.setdefault(family.name, {})
        for sample in family.samples:
            key = (sample.name, *sample.labels.items())
            if other := merged.get(key):
                values = (sample.value, other.value)
                total = max(values) if family.name in HIGHEST_WINS else sum(values)
                sample = sample._replace(value=total)
            merged[key] = sample
    for name, family in families.items():
        family.samples = list(samples[name].values())
    return list(families.values())
