"""Knows which offsets are safe to commit."""

from collections import deque
from collections.abc import Mapping

from tactful.worker.kafka.records import Chunk


class Ledger:
    """Chunks in fetch order. Only the finished ones at the front count towards a commit."""

    def __init__(self, starts: Mapping[int, int]) -> None:
        self._open: deque[Chunk] = deque()
        # By partition: the offset before which everything is finished.
        self.finished = dict(starts)
        self.open_records = 0
        self.open_bytes = 0

    @property
    def is_settled(self) -> bool:
        return not self._open

    def add(self, chunk: Chunk) -> None:
        self._open.append(chunk)
        self.open_records += chunk.count
        self.open_bytes += chunk.size

    def release(self, chunk: Chunk) -> None:
        """Stop counting the chunk among the open records. It still holds back the commit."""
        if not chunk.released:
            chunk.released = True
            self.open_records -= chunk.count
            self.open_bytes -= chunk.size

    def finish(self, chunk: Chunk) -> None:
        """Note that the broker has confirmed everything that came from the chunk."""
        self.release(chunk)
        chunk.records = {}  # It may wait long behind a slow one.
        chunk.done = True
        while self._open and self._open[0].done:
            self.finished.update(self._open.popleft().positions)

    def oldest_timestamp(self) -> int | None:
        """The earliest time, in milliseconds, at the head of a partition in an open chunk."""
        heads = (records[0].timestamp for chunk in self._open for records in chunk.records.values())
        return min((timestamp for timestamp in heads if timestamp and timestamp > 0), default=None)
