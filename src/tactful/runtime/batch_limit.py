"""How much goes to the model at once."""

from typing import Final

# A rebalance or a stop waits for the batches in flight, so a batch has to be quick.
TARGET_SECONDS: Final = 0.5
_BYTES_PER_RECORD: Final = 2048
_FIRST_BATCH: Final = 64


class BatchLimit:
    """The most records and bytes in a batch: up to a ceiling, what the model does in good time."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self.records = min(ceiling, _FIRST_BATCH)

    @property
    def bytes(self) -> int:
        return self.records * _BYTES_PER_RECORD

    def adapt(self, records: int, size: int, seconds: float) -> None:
        """Learn from one batch. The limit at most doubles, and a quick batch never lowers it."""
        weight = max(records, size / _BYTES_PER_RECORD)
        affordable = int(weight * TARGET_SECONDS / max(seconds, 1e-6))
        if seconds > TARGET_SECONDS:
            self.records = max(1, min(self.records, affordable))
        else:
            self.records = max(self.records, min(affordable, 2 * self.records, self._ceiling))
