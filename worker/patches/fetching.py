"""aiokafka's consumer, made to hand over chunks and to keep its buffers small."""

from collections.abc import Mapping
from typing import Final

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError

from tactful.worker.kafka.records import Chunk, Record, size_of_headers
from tactful.worker.patches.unpacking import leave_raw
from tactful.worker.settings import WorkerSettings

REBALANCE_SECONDS: Final = 30
_FETCH_BYTES: Final = 4 * 2**20
# Most records taken between two looks at a chunk's size. Their average so far can make it fewer.
_STEP: Final = 64


class ChunkFetcher(AIOKafkaConsumer):  # type: ignore[misc]
    """A group member that reads committed records of one topic, and commits only when told to."""

    def __init__(self, settings: WorkerSettings) -> None:
        super().__init__(
            **settings.client_options(),
            group_id=settings.group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            value_deserializer=leave_raw,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=100,
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=REBALANCE_SECONDS * 1000,
            request_timeout_ms=(REBALANCE_SECONDS + 5) * 1000,
            # The watchdog, not this, decides when a slow worker is stuck.
            max_poll_interval_ms=int((settings.stall_timeout + 300) * 1000),
            metadata_max_age_ms=30_000,
        )

    async def start(self) -> None:
        await super().start()
        # Ask a broker for more only when its last answer is used up. aiokafka would otherwise
        # buffer a megabyte for every partition, and let idle partitions hold up a busy one.
        self._fetcher._prefetch_backoff = 10**6

    async def fetch_chunk(self, most_records: int, most_bytes: int, timeout_ms: int) -> Chunk:
        """Wait for records, then take what has already arrived, up to about the limits."""
        chunk, step = Chunk(), 1
        while step > 0 and (
            fetched := await self.getmany(
                timeout_ms=0 if chunk.count else timeout_ms, max_records=step
            )
        ):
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

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        # A member that the group has dropped would commit as an outsider. Kafka accepts that
        # while the group is empty, and the group's offsets would go back.
        if self._coordinator.generation < 0:
            raise CommitFailedError
        await super().commit(offsets)

    def raise_group_error(self) -> None:
        """aiokafka keeps such an error for the next fetch, which a non-member never makes."""
        if self._coordinator is not None:
            self._coordinator.check_errors()

    @property
    def knows_coordinator(self) -> bool:
        return self._coordinator is not None and self._coordinator.coordinator_id is not None

    def oldest_answer(self) -> int | None:
        """When the partition that was heard from least recently was heard from; 0 if never.

        None while no answer is due: records are still buffered, or no partition is being read.
        """
        subscription = self._subscription.subscription
        if self._fetcher._records or not subscription or not subscription.assignment:
            return None
        states = map(subscription.assignment.state_value, subscription.assignment.tps)
        return min((state.timestamp or 0 for state in states if not state.paused), default=None)


def _size_of(records: list[Record]) -> int:
    size = 0
    for record in records:
        size += len(record.value or b"") + len(record.key or b"")
        if headers := record.headers:
            size += size_of_headers(headers)
    return size
