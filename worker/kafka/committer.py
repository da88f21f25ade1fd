"""Commits what the ledger has finished, and puts the consumer where the commits leave off."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Final

from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, KafkaError

from tactful.runtime.health import Health
from tactful.worker.kafka.bookmarks import Commit
from tactful.worker.kafka.checks.group import read_commits, require_own_output
from tactful.worker.kafka.input_log import InputLog
from tactful.worker.kafka.ledger import Ledger
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.patches.consumer import ChunkConsumer
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_SEEK_SECONDS: Final = 10
_RETRY_SECONDS: Final = 0.5


class Committer:
    def __init__(
        self,
        settings: WorkerSettings,
        consumer: ChunkConsumer,
        input_log: InputLog,
        metrics: WorkerMetrics,
        health: Health,
    ) -> None:
        self._settings, self._consumer, self._input_log = settings, consumer, input_log
        self._metrics, self._health, self._topic = metrics, health, settings.input_topic
        self._lock = asyncio.Lock()
        self._has_claimed_group = False
        # It has no partitions from a rebalance until `seek` has found their starts.
        self.ledger = Ledger({})
        # By partition: where another worker would start if this one died now.
        self.committed: dict[int, Commit] = {}
        # By partition: a short text of the pipeline's, which is kept in the bookmark.
        self.notes: dict[int, str] = {}

    async def commit(self) -> None:
        """A refusal by a rebalancing group only means duplicates."""
        if self._input_log.has_unchecked_epochs(partitions := list(self.ledger.finished)):
            await self._input_log.check(partitions)  # Or the commit stops where the leader changed.
        async with self._lock:
            commits = dict(self._finished().items() - self.committed.items())
            if not commits or self._input_log.is_missing:
                return
            offsets = {
                TopicPartition(self._topic, partition): (commit.offset, commit.metadata)
                for partition, commit in commits.items()
            }
            started = time.perf_counter()
            try:
                with self._health.waiting_for("the brokers to accept a commit"):
                    await self._consumer.commit(offsets)
            except CommitFailedError:
                self._metrics.commit_failures.inc()
                log.warning("the group refused a commit, so some posts may be labelled twice")
            else:
                self.committed |= commits
                self._metrics.stage.observe(time.perf_counter() - started, "commit")
                log.debug("committed %s", {key: commit.offset for key, commit in commits.items()})

    async def give_up_partitions(self) -> None:
        try:
            await self.commit()
        finally:
            async with self._lock:
                self.ledger, self.committed = Ledger({}), {}

    async def seek(self, partitions: frozenset[int], are_still_held: Callable[[], bool]) -> None:
        """Put each partition where its commit leaves off in the log as it is now, and commit that.

        The ledger must be settled. If the brokers cannot tell yet, nothing changes.
        """
        try:
            async with asyncio.timeout(_SEEK_SECONDS):
                if not self._has_claimed_group:
                    await require_own_output(self._settings, self._consumer, is_member=True)
                known = self._finished() or await read_commits(self._consumer, self._topic)
                commits = {key: known[key] for key in partitions & known.keys()}
                topic, starts = await self._input_log.find_starts(partitions, commits)
        except (TimeoutError, KafkaError) as error:
            if isinstance(error, KafkaError) and not error.retriable:
                raise
            await asyncio.sleep(_RETRY_SECONDS)
            return
        async with self._lock:
            if not are_still_held():
                return
            self._input_log.go_on_from(topic, starts, commits)
            self.ledger = Ledger({partition: start.offset for partition, start in starts.items()})
            self.committed = {}
            self.notes.clear()
            for partition, (_, bookmark) in commits.items():
                if bookmark and bookmark.note and not starts[partition].cause:
                    self.notes[partition] = bookmark.note
        await self.commit()
        if not self._has_claimed_group:
            # Of two workers that start together, at least one now sees the other's bookmarks.
            await require_own_output(self._settings, self._consumer, is_member=True)
            self._has_claimed_group = bool(self.committed)

    def _finished(self) -> dict[int, Commit]:
        return {
            partition: self._input_log.commit_at(partition, offset, self.notes.get(partition, ""))
            for partition, offset in self.ledger.finished.items()
        }
