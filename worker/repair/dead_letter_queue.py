"""Reads the dead-letter topic back: its letters, and which of them can be replayed."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Final, Literal

import msgspec
from aiokafka import TopicPartition

from tactful.errors import TactfulError
from tactful.worker import dead_letters as names
from tactful.worker.kafka.records import Headers, Record, Row
from tactful.worker.patches.consumer import Consumer
from tactful.worker.repair.offset_ranges import LetterFilter, milliseconds
from tactful.worker.repair.topic_scan import find_bounds, read_range, within_timeout
from tactful.worker.settings import WorkerSettings

# Marks a record that is no letter: its value lists the origins of letters that were replayed.
RECEIPT_HEADER: Final = "tactful.receipt"

State = Literal[
    "ready",
    "already_replayed",
    "duplicate",
    "truncated",
    "too_many_attempts",
    "other_topic",
    "held_back",
    # What a replay makes of "ready".
    "replayed",
    "too_large",
]


class Origin(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The input record of a letter. A worker that is restarted may write its letter twice."""

    topic: str
    partition: int
    offset: int
    # Tells the record from one at the same offset of a topic that was deleted and made again.
    timestamp: int


@dataclass(slots=True)
class Letter:
    partition: int
    record: Record = field(repr=False)
    origin: Origin
    reason: str
    detail: str
    attempts: int
    is_truncated: bool
    state: State = "ready"

    @property
    def place(self) -> str:
        return f"{self.partition}:{self.record.offset}"

    def original(self) -> Row:
        """The record as it came in, and the count of its failures."""
        headers = [
            (name, value)
            for name, value in self.record.headers
            if name == names.ATTEMPTS_HEADER or not name.startswith(names.HEADER_PREFIX)
        ]
        return self.record.key, self.record.value, headers


def receipt_headers() -> Headers:
    return [(names.VERSION_HEADER, names.FORMAT_VERSION), (RECEIPT_HEADER, b"replayed")]


class DeadLetterQueue:
    """The topic as it was when `letters` began, so that a replay cannot chase its own failures."""

    def __init__(self, settings: WorkerSettings, consumer: Consumer, partitions: int) -> None:
        self._settings, self._consumer = settings, consumer
        self._partitions = [
            TopicPartition(settings.dead_letter_topic, number) for number in range(partitions)
        ]
        # Records that are neither letters nor receipts.
        self.foreign_records = 0

    async def letters(self, wanted: LetterFilter) -> AsyncIterator[Letter]:
        """The letters that pass the filter, each partition in order, with their states."""
        self._consumer.assign(self._partitions)
        bounds = await within_timeout(self._settings, find_bounds(self._consumer, self._partitions))
        replayed: set[Origin] = set()
        async for partition, record, headers in self._records(bounds):
            if RECEIPT_HEADER in headers:
                replayed.update(_read_receipt(partition, record))
        offered: set[Origin] = set()
        async for partition, record, headers in self._records(bounds):
            if RECEIPT_HEADER in headers:
                continue
            if (letter := _read_letter(partition, record, headers)) is None:
                self.foreign_records += 1
            elif _passes(letter, wanted):
                letter.state = self._state_of(letter, wanted, replayed, offered)
                if letter.state == "ready":
                    offered.add(letter.origin)
                yield letter

    def _state_of(
        self, letter: Letter, wanted: LetterFilter, replayed: set[Origin], offered: set[Origin]
    ) -> State:
        if letter.is_truncated:
            return "truncated"
        if letter.origin in replayed:
            return "already_replayed"
        if letter.origin in offered:
            return "duplicate"
        if letter.origin.topic != self._settings.input_topic:
            return "other_topic"
        # Before its cause is fixed, such a record would stop workers again.
        if letter.reason == names.CRASHES_WORKER and not (wanted.reason or wanted.letter):
            return "held_back"
        return "too_many_attempts" if letter.attempts >= wanted.max_attempts else "ready"

    async def _records(
        self, bounds: dict[TopicPartition, range]
    ) -> AsyncIterator[tuple[int, Record, dict[str, bytes | None]]]:
        for partition, offsets in bounds.items():
            async for records in read_range(self._settings, self._consumer, partition, offsets):
                for record in records:
                    yield partition.partition, record, _read_headers(partition.partition, record)


def _read_headers(partition: int, record: Record) -> dict[str, bytes | None]:
    headers = dict(record.headers)
    if headers.get(names.VERSION_HEADER, names.FORMAT_VERSION) != names.FORMAT_VERSION:
        raise TactfulError(
            f"the dead letter at {partition}:{record.offset} has a format"
            " that this release does not know. Upgrade tactful."
        )
    return headers


def _read_letter(partition: int, record: Record, headers: dict[str, bytes | None]) -> Letter | None:
    def text(name: str) -> str:
        return (headers[name] or b"").decode()

    try:
        numbers = names.PARTITION_HEADER, names.OFFSET_HEADER, names.TIMESTAMP_HEADER
        origin = Origin(text(names.TOPIC_HEADER), *(int(text(name)) for name in numbers))
        reason, detail = text(names.REASON_HEADER), text(names.DETAIL_HEADER)
    except (KeyError, ValueError):
        return None
    attempts, is_truncated = names.attempts_in(record.headers), names.TRUNCATED_HEADER in headers
    return Letter(partition, record, origin, reason, detail, attempts, is_truncated)


def _read_receipt(partition: int, record: Record) -> list[Origin]:
    try:
        return msgspec.json.decode(record.value or b"", type=list[Origin])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise TactfulError(
            f"the replay receipt at {partition}:{record.offset} is damaged,"
            " so there is no telling which letters were replayed."
        ) from None


def _passes(letter: Letter, wanted: LetterFilter) -> bool:
    time = letter.record.timestamp or 0
    return (
        (not wanted.reason or letter.reason in wanted.reason)
        and (not wanted.letter or letter.place in wanted.letter)
        and (not wanted.since or time >= milliseconds(wanted.since))
        and (not wanted.until or time < milliseconds(wanted.until))
    )
