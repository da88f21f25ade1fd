"""How aiokafka turns a broker's answer into records.

aiokafka stops for good at two things that brokers accept: a transaction marker that compaction has
emptied, and a header whose name is not UTF-8. It also copies every record into a second object.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy

from tactful.worker.kafka.records import Record


def leave_raw(value: bytes) -> bytes:
    """As a consumer's `value_deserializer`, this asks for the decoder's own records."""
    return value


class Batches:
    """The fast decoder, and its input in case the lenient one is needed."""

    def __init__(self, data: bytes) -> None:
        self.data, fast = data, MemoryRecords(data)
        self.has_next, self.next_batch = fast.has_next, fast.next_batch
        self.size_in_bytes = fast.size_in_bytes


class _LenientBatches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> Any:
        data = self._next_slice
        self._cache_next()
        return _LenientBatch(data)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer = _LenientBytes(self._buffer)


class _LenientBytes(bytearray):
    """Its slices decode as Kafka's Java client does it: a bad byte becomes U+FFFD."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    """Gets past both, and copies no record for a consumer that asks with `leave_raw`."""

    _records: Any
    _records_iterator: Iterator[Any]
    _aborted_transactions: list[tuple[int, int]]

    def __init__(self, tp: object, records: Batches, *args: Any) -> None:
        super().__init__(tp, records, *args)
        self.data = records.data

    def __iter__(self) -> Iterator[Any]:
        return self._records_iterator

    def _unpack_records(self) -> Iterator[Any]:
        aborted = list(self._aborted_transactions)
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            yield from self._unpack_leniently(aborted)

    def _unpack_leniently(self, aborted: list[tuple[int, int]]) -> Iterator[Any]:
        """Go through the answer again from its start, and yield what has not been yielded."""
        resume_at = self.next_fetch_offset
        self._records, self._aborted_transactions = _LenientBatches(self.data), aborted
        self._aborted_producers.clear()
        yield from (record for record in super()._unpack_records() if record.offset >= resume_at)

    def _consumer_record(self, tp: object, record: Record) -> Any:
        if self._value_deserializer is leave_raw:
            return record
        return super()._consumer_record(tp, record)

    def _contains_abort_marker(self, next_batch: object) -> bool:
        try:
            return bool(super()._contains_abort_marker(next_batch))
        except KafkaError:  # The batch is empty, and so is the transaction that it ended.
            return False
