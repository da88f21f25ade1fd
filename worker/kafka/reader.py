"""Takes chunks from the input topic, and commits the ones that are finished.

One rule keeps posts from being lost: a chunk in the ledger is never dropped. A rebalance waits
for the open chunks and commits them; each partition then goes on from the group's commit.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import Final

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from tactful.runtime.batch_limit import BatchLimit
from tactful.runtime.health import Health
from tactful.worker.kafka.checks.group import require_own_output
from tactful.worker.kafka.committer import Committer
from tactful.worker.kafka.input_log import InputLog
from tactful.worker.kafka.ledger import Ledger
from tactful.worker.kafka.records import Chunk
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.patches.consumer import REBALANCE_SECONDS, ChunkConsumer
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

# Besides the batch being fetched: one in the model, and one waiting for it or for the broker.
_OPEN_BATCHES: Final = 2
# While earlier chunks are open, let records gather for up to this long. Each fetch costs about as
# much CPU as a post does, so taking them singly would leave the model too little.
_GATHER_SECONDS: Final = 0.05
_POLL_MS: Final = 500
_COORDINATOR: Final = "the brokers to coordinate the group"
_GROUP: Final = "the group to rebalance"
_STARTS: Final = "the brokers to say where the input begins"
_INPUT: Final = "the brokers to answer a fetch"


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        settings: WorkerSettings,
        metrics: WorkerMetrics,
        health: Health,
        end_offsets: Mapping[int, int] | None = None,
    ) -> None:
        self._settings, self._metrics, self._health = settings, metrics, health
        self.limit = BatchLimit(settings.batch_size)
        self._topic = settings.input_topic
        self._end_offsets = end_offsets
        self._consumer = ChunkConsumer(settings)
        self._log = InputLog(settings, self._consumer, metrics, end_offsets)
        self._committer = Committer(settings, self._consumer, self._log, metrics, health)
        self._changed = asyncio.Event()
        self._on_assigned: Callable[[Collection[int]], Awaitable[None]] | None = None
        self._stopping = self._closing = self._backlog = False
        self._last_answer: int | None = None
        # By partition: a short text of the caller's, which is kept with the group's commit.
        self.notes = self._committer.notes
        # None until the group has settled, and again during each rebalance.
        self.partitions: frozenset[int] | None = None

    async def join(self, on_assigned: Callable[[Collection[int]], Awaitable[None]]) -> None:
        self._on_assigned = on_assigned
        await self._consumer.start()
        await require_own_output(self._settings, self._consumer)
        self._consumer.subscribe([self._topic], listener=self)

    async def next_chunk(self) -> Chunk:
        """Wait for room and for records. The caller must `finish` the chunk, or stop the worker."""
        while True:
            await self._until(self._has_room)
            if self._must_seek:
                await self._seek()
                continue
            if not self._backlog and self._ledger.open_records:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GATHER_SECONDS):
                        await self._until(lambda: not self._ledger.open_records)
            most_records, most_bytes = self.limit.records, self.limit.bytes
            chunk = await self._consumer.fetch_chunk(most_records, most_bytes, _POLL_MS)
            if self._stopping:
                await self._until(lambda: False)  # Its positions must never reach the ledger.
            if self.partitions is None or self._must_seek:
                continue  # Whoever seeks next goes back to before this chunk.
            self._backlog = chunk.count >= most_records or chunk.size >= most_bytes / 2
            self._cut_at_end(chunk)
            self._ledger.add(chunk)
            if chunk.count:
                return chunk
            self.finish(chunk)

    def release(self, chunk: Chunk) -> None:
        """Fetch on although the chunk is not finished. Its caller bounds what is left of it."""
        self._ledger.release(chunk)
        self._changed.set()

    def finish(self, chunk: Chunk) -> None:
        self._ledger.finish(chunk)
        self._changed.set()

    async def commit(self) -> None:
        await self._committer.commit()

    async def drain(self) -> None:
        """Take nothing more, wait for the open chunks, and commit them."""
        self._stopping = True
        await self._until(lambda: self._ledger.is_settled)
        await self.commit()

    async def leave(self) -> None:
        """Commit what is finished without waiting for the rest, and give up the partitions."""
        self._stopping = self._closing = True
        self._changed.set()
        with suppress(KafkaError):
            await self.commit()
        await self._consumer.stop()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.partitions = None
        await self._until(lambda: self._ledger.is_settled or self._closing)
        await self._committer.give_up_partitions()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        partitions = frozenset(tp.partition for tp in assigned)
        if self._on_assigned:
            await self._on_assigned(partitions)
        self.partitions = partitions
        self._changed.set()
        self._metrics.rebalances.inc()
        log.info("reading partitions %s of %s", sorted(partitions), self._topic)

    @property
    def not_ready(self) -> str | None:
        """Why no records can be read just now."""
        if self._log.is_missing:
            return f"topic {self._topic} is missing"
        return None if self.partitions == self._ledger.finished.keys() else "joining the group"

    @property
    def reached_end(self) -> bool:
        """Whether there are end offsets, and every partition held is committed up to its own."""
        if self._end_offsets is None or self.partitions is None:
            return False
        committed, ends = self._committed_offsets(), self._end_offsets
        return all(committed.get(key, 0) >= ends.get(key, 0) for key in self.partitions)

    def check(self) -> None:
        """Tell health and metrics how reading is going, and raise if the group shuts us out."""
        self._consumer.raise_group_error()
        self._health.track(_COORDINATOR, not self._consumer.knows_coordinator)
        # A sound rebalance can wait this long for a member that has died.
        is_rebalancing = self.partitions is None and self._ledger.is_settled
        self._health.track(_GROUP, is_rebalancing, grace=REBALANCE_SECONDS)
        is_missing = self._log.is_missing
        is_reading = bool(self.partitions) and not is_missing
        self._health.track(f"topic {self._topic} to exist again", is_missing)
        self._health.track(_STARTS, is_reading and self._must_seek and self._ledger.is_settled)
        answer = self._consumer.oldest_answer() if is_reading else None
        if answer is None:
            self._health.end(_INPUT)
        elif answer != self._last_answer:
            self._health.progress(_INPUT)
        self._last_answer = answer
        oldest = self._ledger.oldest_timestamp()
        self._metrics.oldest_waiting_age.set(max(0, time.time() - oldest / 1000) if oldest else 0)
        self._metrics.assigned_partitions.set(len(self.partitions or ()))
        self._metrics.batch_limit.set(self.limit.records)

    async def check_input(self) -> None:
        """Look whether the input topic has been deleted, recreated or truncated."""
        await self._log.check(list(self._ledger.finished))

    async def measure_lag(self) -> None:
        committed = self._committed_offsets()
        held, ends = list(committed), self._end_offsets or {}
        if held and self._end_offsets is None:
            try:
                found = await self._consumer.end_offsets([self._named(key) for key in held])
            except KafkaError:
                return  # The last reading stays, and `check` notices the outage.
            ends = {tp.partition: end for tp, end in found.items()}
        self._metrics.set_lag({key: max(0, ends.get(key, 0) - committed[key]) for key in held})

    @property
    def _must_seek(self) -> bool:
        return self.partitions != self._ledger.finished.keys() or self._log.has_changed

    @property
    def _ledger(self) -> Ledger:
        return self._committer.ledger

    async def _seek(self) -> None:
        partitions = self.partitions
        await self._until(lambda: self._ledger.is_settled)
        await self._committer.seek(
            partitions or frozenset(), lambda: self.partitions is partitions and not self._stopping
        )

    def _committed_offsets(self) -> dict[int, int]:
        return {key: commit.offset for key, commit in self._committer.committed.items()}

    def _named(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic, partition)

    def _has_room(self) -> bool:
        return (
            self.partitions is not None
            and not self._stopping
            and self._ledger.open_records <= _OPEN_BATCHES * self.limit.records
            and self._ledger.open_bytes <= _OPEN_BATCHES * self.limit.bytes
        )

    def _cut_at_end(self, chunk: Chunk) -> None:
        if self._end_offsets is None:
            return
        for partition, position in chunk.positions.items():
            if position >= (end := self._end_offsets.get(partition, 0)):
                self._consumer.pause(self._named(partition))
                chunk.positions[partition] = max(end, self._ledger.finished[partition])
                taken = chunk.records.pop(partition, [])
                if kept := [record for record in taken if record.offset < end]:
                    chunk.records[partition] = kept
                chunk.count -= len(taken) - len(kept)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()
