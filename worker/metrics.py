"""The metrics that only a worker has: those of Kafka."""

import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from prometheus_client import Gauge, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from tactful.events import SKIP_REASONS
from tactful.runtime.histogram import BulkHistogram
from tactful.runtime.loading import ServedModerator
from tactful.runtime.metrics import SECONDS, ModerationMetrics
from tactful.worker.dead_letters import DEAD_LETTER_REASONS


class WorkerMetrics(ModerationMetrics):
    def __init__(self, moderator: ServedModerator) -> None:
        super().__init__(moderator, stages=("parse", "encode", "produce", "commit"))
        self.records = self.counter("tactful_records", "Input records finished.")
        self.skips = self.counter(
            "tactful_skips", "Records that hold no post to judge.", reason=SKIP_REASONS
        )
        self.dead_letters = self.counter(
            "tactful_dead_letters",
            "Dead letters that the broker has confirmed.",
            reason=DEAD_LETTER_REASONS,
        )
        self.expired_records = self.counter(
            "tactful_expired_records", "Offsets that Kafka deleted before the group had read them."
        )
        self.rewinds = self.counter(
            "tactful_rewinds",
            "Times that a partition was read again, its log truncated or its topic recreated.",
        )
        self.rebalances = self.counter("tactful_rebalances", "Times that partitions were assigned.")
        self.commit_failures = self.counter(
            "tactful_commit_failures", "Commits that the group refused."
        )
        self.assigned_partitions = Gauge(
            "tactful_assigned_partitions", "Input partitions held.", registry=self.registry
        )
        self.oldest_waiting_age = Gauge(
            "tactful_oldest_waiting_age_seconds",
            "Age of the oldest record that is fetched but not finished; 0 if there is none.",
            registry=self.registry,
        )
        self.batch_limit = Gauge(
            "tactful_batch_limit_records", "Most records in the next fetch.", registry=self.registry
        )
        self._latency = BulkHistogram(
            "tactful_latency_seconds",
            "From the input record's timestamp to its verdict's confirmation.",
            (*SECONDS, 30, 60, 300, 1800),
        )
        self._lag = _Lag()
        self.registry.register(self._latency)
        self.registry.register(self._lag)

    def set_lag(self, lag: Mapping[int, int]) -> None:
        """Replace the lag of all partitions, so that one that was given up disappears."""
        self._lag.by_partition = lag

    def count_latency(self, timestamps: Sequence[int | None]) -> None:
        """Take the input record's timestamp, in milliseconds, for each verdict just confirmed."""
        sent = np.array(timestamps, np.float64) / 1000
        self._latency.observe(np.maximum(time.time() - sent[sent > 0], 0))


class _Lag(Collector):
    def __init__(self) -> None:
        self.by_partition: Mapping[int, int] = {}

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "tactful_consumer_lag_records",
            "Offsets between the group's commit and the end of a partition that is held.",
            labels=["partition"],
        )
        for partition, behind in self.by_partition.items():
            lag.add_metric([str(partition)], behind)
        yield lag
