"""aiokafka's consumer, made to hand over chunks and to tell what it keeps to itself."""

import asyncio
from collections.abc import Iterable
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.structs import OffsetAndMetadata

from tactful.worker.kafka.records import Chunk, Record, size_of_headers
from tactful.worker.patches.unpacking import leave_raw
from tactful.worker.settings import WorkerSettings

REBALANCE_SECONDS: Final = 30
_RETRY_SECONDS: Final = 0.1
_FETCH_BYTES: Final = 4 * 2**20
# Most records taken between two looks at a chunk's size. Their average so far can make it fewer.
_STEP: Final = 64


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    """Reads committed records, and commits only when told to."""

    def __init__(self, settings: WorkerSettings, **options: Any) -> None:
        super().__init__(
            **settings.client_options(),
            enable_auto_commit=False,
            isolation_level="read_committed",
            value_deserializer=leave_raw,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=100,
            **options,
        )

    async def commits(self, topic: str, partitions: Iterable[int]) -> dict[int, OffsetAndMetadata]:
        """The public `committed` drops the metadata, and makes a request for each partition."""
        wanted = [TopicPartition(topic, partition) for partition in partitions]
        found = await self._coordinator.fetch_committed_offsets(wanted)
        return {tp.partition: commit for tp, commit in found.items()}

    async def ask_coordinator(self, request: Any) -> Any:
        """Ask until it answers, on the group's own connection, where no fetch is in the way."""
        while True:
            await self._coordinator.ensure_coordinator_known()
            try:
                return await self._coordinator._send_req(request)
            except errors.KafkaError as error:
                if not error.retriable:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def ask_broker(self, node: int, request: Any) -> Any:
        return await self._client.send(node, request)

    async def learn_partitions(self, topic: str, count: int) -> None:
        """Have the group rebalance now if the topic has changed, and not up to 30 s later."""
        if len(self.partitions_for_topic(topic) or ()) != count:
            await self._client.force_metadata_update()


class ChunkConsumer(Consumer):
    """A group member that reads one topic, and never moves its position by itself."""

    def __init__(self, settings: WorkerSettings) -> None:
        super().__init__(
            settings,
            group_id=settings.group,
            auto_offset_reset="none",
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=REBALANCE_SECONDS * 1000,
            request_timeout_ms=(REBALANCE_SECONDS + 5) * 1000,
            # The watchdog, not this, decides when a slow worker is stuck.
            max_poll_interval_ms=int((settings.stall_timeout + 300) * 1000),
        )
        # By partition: a position that the broker says is not in its log.
        self.out_of_range: dict[int, int] = {}

    async def fetch_chunk(self, most_records: int, most_bytes: int, timeout_ms: int) -> Chunk:
        """Wait for records, then take what has already arrived, up to about the limits."""
        chunk, step = Chunk(), 1
        while step > 0 and (fetched := await self._take(step, 0 if chunk.count else timeout_ms)):
            for tp, records in fetched.items():
                size = _size_of(records)
                if chunk.count and chunk.size + size > 1.5 * most_bytes:
                    # Far larger than the ones before, so they are left for another chunk.
                    self.seek(tp, records[0].offset)
                    most_records = 0
                else:
                    chunk.records.setdefault(tp.partition, []).extend(records)
                    chunk.count += len(records)
                    chunk.size += size
            fitting = (most_bytes - chunk.size) * chunk.count // (chunk.size + 1)
            step = min(_STEP, fitting, most_records - chunk.count)
        if assignment := self._subscription.subscription.assignment:
            consumed = assignment.all_consumed_offsets()
            chunk.positions = {tp.partition: position.offset for tp, position in consumed.items()}
        return chunk

    def raise_group_error(self) -> None:
        """aiokafka keeps such an error for the next fetch, which a non-member never makes."""
        if self._coordinator is not None:
            self._coordinator.check_errors()

    @property
    def knows_coordinator(self) -> bool:
        return self._coordinator is not None and self._coordinator.coordinator_id is not None

    @property
    def epoch_ends(self) -> dict[int, dict[int, int]]:
        """By partition and leader epoch: the offset after the last record that was received."""
        ends: dict[int, dict[int, int]] = self._fetcher.epoch_ends
        return ends

    def oldest_answer(self) -> int | None:
        """When the partition that was heard from least recently was heard from; 0 if never.

        None while no answer is due: records are still buffered, or no partition is being read.
        """
        subscription = self._subscription.subscription
        if self._fetcher._records or not subscription or not subscription.assignment:
            return None
        states = map(subscription.assignment.state_value, subscription.assignment.tps)
        return min((state.timestamp or 0 for state in states if not state.paused), default=None)

    async def _take(self, count: int, timeout_ms: int) -> dict[TopicPartition, list[Record]]:
        try:
            return dict(await self.getmany(timeout_ms=timeout_ms, max_records=count))
        except errors.OffsetOutOfRangeError as error:
            self.out_of_range |= {tp.partition: offset for tp, offset in error.args[0].items()}
        except errors.NoOffsetForPartitionError:
            pass  # The reader seeks every partition that it is given.
        return {}


def _size_of(records: list[Record]) -> int:
    size = 0
    for record in records:
        size += len(record.value or b"") + len(record.key or b"")
        if headers := record.headers:
            size += size_of_headers(headers)
    return size
