"""How much work to take at once."""

from typing import Final

# A rebalance or a stop waits for the batches in flight, so a batch has to be quick.
TARGET_SECONDS: Final = 0.5
_FIRST_BATCH: Final = 64


class BatchLimit:
    """The most records and bytes in a batch: up to a ceiling, what is done in `seconds`."""

    def __init__(
        self, ceiling: int, *, seconds: float = TARGET_SECONDS, bytes_per_record: int = 512
    ) -> None:
        self._ceiling, self._seconds, self._bytes_per_record = ceiling, seconds, bytes_per_record
        self.records = min(ceiling, _FIRST_BATCH)

    @property
    def bytes(self) -> int:
        return self.records * self._bytes_per_record

    def adapt(self, records: int, size: int, seconds: float) -> None:
        """Learn from one batch. The limit at most doubles, and a quick batch never lowers it."""
        weight = max(records, size / self._bytes_per_record)
        affordable = int(weight * self._seconds / max(seconds, 1e-6))
        if seconds > self._seconds:
            self.records = max(1, min(self.records, affordable))
        else:
            self.records = max(self.records, min(affordable, 2 * self.records, self._ceiling))
