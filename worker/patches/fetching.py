"""How aiokafka asks a broker for records."""

import struct
from collections import defaultdict
from typing import Any, Final

from aiokafka import TopicPartition
from aiokafka.consumer import fetcher

_BACKLOG_WAIT_MS: Final = 5000
# Of a record batch: first offset, length, leader epoch, format, and last offset less the first.
_BATCH_HEAD: Final = struct.Struct(">qiib6xi")
_BEFORE_LENGTH_COUNTS: Final = 12


class Fetcher(fetcher.Fetcher):  # type: ignore[misc]
    """Keeps its buffers small, waits for tiered storage, and notes leader epochs.

    aiokafka ignores the epochs, which are what shows that a log has been truncated (KIP-320).
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        # Ask a broker for more only when its last answer is used up. aiokafka would otherwise
        # buffer a megabyte for every partition, and let idle partitions hold up a busy one.
        super().__init__(*args, **options, prefetch_backoff=10**6)
        # By partition and leader epoch: the offset after the last record that was received.
        self.epoch_ends: defaultdict[int, dict[int, int]] = defaultdict(dict)

    async def _proc_fetch_request(self, assignment: Any, node_id: int, request: Any) -> bool:
        positions = {
            TopicPartition(topic, partition): position
            for topic, partitions in request.topics
            for partition, position, _ in partitions
        }
        # Kafka 3.6 and 3.7 give up on a read from tiered storage after the fetch's wait. A broker
        # that has records answers as soon as it can, so behind the log's end a long wait is free.
        if any(at < (assignment.state_value(tp).lso or 0) for tp, at in positions.items()):
            request._max_wait_ms = _BACKLOG_WAIT_MS
        has_news: bool = await super()._proc_fetch_request(assignment, node_id, request)
        for tp in positions:
            if isinstance(result := self._records.get(tp), fetcher.FetchResult):
                self.epoch_ends[tp.partition] |= epoch_ends(result._partition_records.data)
        return has_news


def epoch_ends(data: bytes) -> dict[int, int]:
    """By leader epoch, the offset after its last whole batch in a broker's answer."""
    ends, start, size = {}, 0, len(data)
    while start + _BATCH_HEAD.size <= size:
        first, length, epoch, version, last = _BATCH_HEAD.unpack_from(data, start)
        start += _BEFORE_LENGTH_COUNTS + length
        if start <= size and version >= 2 and epoch >= 0:
            ends[epoch] = first + last + 1
    return ends
