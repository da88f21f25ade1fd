"""Writes records to a topic, and returns only when the broker has confirmed them."""

import asyncio
from collections.abc import Sequence
from typing import Any, Final

from aiokafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError

from tactful.errors import TactfulError
from tactful.runtime.logs import describe
from tactful.worker.kafka.partitioning import partitions_of
from tactful.worker.kafka.records import Row
from tactful.worker.patches.producing import REQUEST_BYTES, Producer, pack
from tactful.worker.settings import WorkerSettings

_BATCH_BYTES: Final = 512 * 1024
_PARTITION_HEAD_BYTES: Final = 8
_NO_KEY: Final = "A compacted topic takes no record without a key: check its cleanup.policy"
# By Kafka's error code. Before Kafka 2.4, a missing key was code 2.
_ADVICE: Final = {
    2: f"{_NO_KEY}.",
    3: "The topic does not exist.",
    29: "This login lacks Write on it.",
    32: "Check this machine's clock against the topic's message.timestamp limits.",
    45: "The topic was recreated or truncated. A restart goes on from the last commit.",
    76: "The broker does not take this --compression.",
    87: f"{_NO_KEY}, and any schema that the broker enforces on it.",
}


class Publisher:
    """One idempotent producer. Call `write` from one task at a time."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._producer = self._new_producer()
        # Reading a topic's size limit takes a right that the worker may lack, so it is learned.
        self._batch_bytes: dict[str, int] = {}

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def write(
        self, topic: str, rows: Sequence[Row], partitions: Sequence[int] | None = None
    ) -> list[int]:
        """Write rows in order, by key or to `partitions`. Return the indexes of any too large."""
        try:
            queues = await self._by_partition(topic, rows, partitions)
            too_large: list[int] = []
            while queues:
                too_large += await self._send_round(topic, rows, queues)
                queues = {partition: queue for partition, queue in queues.items() if queue}
        except KafkaError as error:
            advice = _ADVICE.get(getattr(error, "errno", 0), "")
            message = f"cannot write to topic {topic}: {describe(error)}. {advice}"
            raise TactfulError(message.rstrip()) from None
        return too_large

    async def _by_partition(
        self, topic: str, rows: Sequence[Row], partitions: Sequence[int] | None
    ) -> dict[int, list[int]]:
        count = len(await self._producer.partitions_for(topic))
        queues: list[list[int]] = [[] for _ in range(count)]
        if partitions is None:
            partitions = partitions_of([row[0] or b"" for row in rows], count)
        for index, partition in enumerate(partitions):
            queues[partition].append(index)
        return {partition: queue for partition, queue in enumerate(queues) if queue}

    async def _send_round(
        self, topic: str, rows: Sequence[Row], queues: dict[int, list[int]]
    ) -> list[int]:
        """Send at most one batch to each partition, and take what is settled off its queue."""
        batches = self._pack_round(topic, rows, queues)
        sizes = {partition: batch.size() for partition, batch in batches.items()}
        receipts = [
            await self._producer.send_batch(batch, topic, partition=partition)
            for partition, batch in batches.items()
        ]
        results = await asyncio.gather(*receipts, return_exceptions=True)
        too_large, refused = [], False
        for (partition, batch), result in zip(batches.items(), results, strict=True):
            if isinstance(result, MessageSizeTooLargeError | RecordListTooLargeError):
                refused = True
                if batch.record_count() == 1:
                    too_large.append(queues[partition].pop(0))
                else:
                    self._batch_bytes[topic] = sizes[partition] // 2
            elif isinstance(result, BaseException):
                raise result
            else:
                del queues[partition][: batch.record_count()]
        if refused:
            # A refusal leaves a gap in the producer's sequence numbers, which nothing can follow.
            await self.stop()
            self._producer = self._new_producer()
            await self.start()
        return too_large

    def _pack_round(
        self, topic: str, rows: Sequence[Row], queues: dict[int, list[int]]
    ) -> dict[int, Any]:
        """Batches that fit in one request, as one broker may get all. A larger row is alone."""
        batches: dict[int, Any] = {}
        room, most = REQUEST_BYTES, self._batch_bytes.get(topic, _BATCH_BYTES)
        for partition, queue in queues.items():
            batch = pack(
                rows, queue, min(most, room - _PARTITION_HEAD_BYTES), self._settings.compression
            )
            room -= batch.size() + _PARTITION_HEAD_BYTES
            if room >= 0 or not batches:
                batches[partition] = batch
            if room <= _PARTITION_HEAD_BYTES:
                break
        return batches

    def _new_producer(self) -> Producer:
        return Producer(
            **self._settings.client_options(),
            acks="all",
            enable_idempotence=True,
            request_timeout_ms=30_000,
        )
