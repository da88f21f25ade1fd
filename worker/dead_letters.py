"""The format of a dead letter: the original record, with headers that say why and from where."""

from dataclasses import dataclass, field, replace
from typing import Final, Self

from tactful.events import REJECT_REASONS
from tactful.worker.kafka.records import Headers, Record, Row, size_of_headers

FORMAT_VERSION: Final = b"1"
HEADER_PREFIX: Final = "tactful."
VERSION_HEADER: Final = "tactful.version"
REASON_HEADER: Final = "tactful.reason"
DETAIL_HEADER: Final = "tactful.detail"
TOPIC_HEADER: Final = "tactful.source.topic"
PARTITION_HEADER: Final = "tactful.source.partition"
OFFSET_HEADER: Final = "tactful.source.offset"
TIMESTAMP_HEADER: Final = "tactful.source.timestamp"
# How often the record has failed. A replay leaves it on the record, so that the count goes on.
ATTEMPTS_HEADER: Final = "tactful.attempts"
# Only on a dead letter that was cut: the bytes in the original key, value and headers.
TRUNCATED_HEADER: Final = "tactful.truncated"

VERDICT_TOO_LARGE: Final = "verdict_too_large"
CRASHES_WORKER: Final = "crashes_worker"
DEAD_LETTER_REASONS: Final[tuple[str, ...]] = (*REJECT_REASONS, VERDICT_TOO_LARGE, CRASHES_WORKER)


@dataclass(frozen=True, slots=True)
class DeadLetter:
    reason: str
    key: bytes | None = field(repr=False)
    value: bytes | None = field(repr=False)
    original_headers: Headers = field(repr=False)
    notes: Headers

    @classmethod
    def of(cls, record: Record, topic: str, partition: int, reason: str, detail: str) -> Self:
        notes = {
            REASON_HEADER: reason,
            DETAIL_HEADER: detail,
            TOPIC_HEADER: topic,
            PARTITION_HEADER: partition,
            OFFSET_HEADER: record.offset,
            TIMESTAMP_HEADER: -1 if record.timestamp is None else record.timestamp,
            ATTEMPTS_HEADER: attempts_in(record.headers) + 1,
        }
        return cls(
            reason,
            record.key,
            record.value,
            [header for header in record.headers if not header[0].startswith(HEADER_PREFIX)],
            [
                (VERSION_HEADER, FORMAT_VERSION),
                *((name, str(note).encode(errors="replace")) for name, note in notes.items()),
            ],
        )

    @property
    def row(self) -> Row:
        return self.key, self.value, [*self.original_headers, *self.notes]

    def cut(self) -> Self | None:
        """The same letter with its largest part halved, or None if nothing is left to cut."""
        key, value, headers = self.key or b"", self.value or b"", self.original_headers
        header_size = size_of_headers(headers) + len(headers)
        largest = max(len(key), len(value), header_size)
        if not largest:
            return None
        notes = self.notes
        if notes[-1][0] != TRUNCATED_HEADER:
            size = len(key) + len(value) + size_of_headers(headers)
            notes = [*notes, (TRUNCATED_HEADER, b"%d" % size)]
        if len(value) == largest:
            return replace(self, notes=notes, value=value[: largest // 2])
        if len(key) == largest:
            return replace(self, notes=notes, key=key[: largest // 2])
        return replace(self, notes=notes, original_headers=headers[: len(headers) // 2])


def attempts_in(headers: Headers) -> int:
    """How often a record with these headers has been a dead letter."""
    count = dict(headers).get(ATTEMPTS_HEADER) or b""
    return int(count) if count.isdigit() and len(count) < 10 else 0
