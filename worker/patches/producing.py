"""How aiokafka packs, numbers and sends batches of records."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, Final

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.protocol.produce import ProduceRequest

from tactful.worker.kafka.records import Row

# Azure Event Hubs closes the connection at a request of more than 1,046,528 bytes.
REQUEST_BYTES: Final = 1_000_000
_DROPS_THAT_REFUSE: Final = 3
_CODECS: Final = ("none", "gzip", "snappy", "lz4", "zstd")


class Sequences(TransactionManager):  # type: ignore[misc]
    """Kafka's sequence numbers go on at 0 after 2**31 - 1. aiokafka's turn negative."""

    def increment_sequence_number(self, tp: TopicPartition, increment: int) -> None:
        self._sequence_numbers[tp] = (self._sequence_numbers[tp] + increment) % 2**31


class Producer(AIOKafkaProducer):  # type: ignore[misc]
    """Fails a request as too large if it is over `REQUEST_BYTES` and keeps ending its connection.

    That is all that a broker says to a request above its limit, and aiokafka would retry for ever.
    A broker that is down takes no new connection, so an outage is not mistaken for it.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._send_request, self.client.send = self.client.send, self._send_counting_drops
        self._drops = 0

    async def _send_counting_drops(self, node: int, request: Any, **options: Any) -> Any:
        if not isinstance(request, ProduceRequest) or _size_of(request) <= REQUEST_BYTES:
            return await self._send_request(node, request, **options)
        drops_before, self._drops = self._drops, 0
        try:
            return await self._send_request(node, request, **options)
        except errors.KafkaConnectionError as error:
            self._drops = drops_before + 1
            if self._drops >= _DROPS_THAT_REFUSE:
                raise errors.MessageSizeTooLargeError from error
            raise


def pack(rows: Sequence[Row], indexes: Iterable[int], most_bytes: int, compression: str) -> Any:
    """A batch of the rows at the first indexes: always one, then all that fit."""
    batch = BatchBuilder(most_bytes, _CODECS.index(compression))
    # BatchBuilder.append only wraps this, at twice the cost.
    append, now, packed = batch._builder.append, int(time.time() * 1000), 0
    for index in indexes:
        key, value, headers = rows[index]
        if append(packed, now, key, value, headers) is None:
            break
        packed += 1
    batch._relative_offset = packed
    return batch


def _size_of(request: Any) -> int:
    return sum(len(batch) for _, batches in request._topics for _, batch in batches)
