"""Finds a record that ends the process each time it is read, so that it can be a dead letter.

Nothing survives a crash but the group's commits, so the counts travel in their metadata. When
workers keep starting a partition at one offset, the next tries its records one at a time, and
commits a mark against each before it touches it. A mark that is never taken back is a crash.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Final, Protocol

import msgspec

from tactful.errors import TactfulError
from tactful.runtime.batcher import ModelError
from tactful.worker.kafka.records import Chunk, Record

log = logging.getLogger(__name__)

# One start that got nowhere is an everyday restart, and one crash may be someone's kill -9.
SUSPICIOUS_STARTS: Final = 3
FATAL_CRASHES: Final = 2
# Each trial costs a commit. If the cause lies further on, the offset moves and the search resumes.
_MOST_TRIALS: Final = 2000


class CommittedNotes(Protocol):
    """A text for each partition that is held, which `commit` stores with its offset."""

    notes: dict[int, str]

    async def commit(self) -> None: ...


class _History(msgspec.Struct, omit_defaults=True):
    offset: int = -1
    # How many owners in a row have begun at that offset.
    starts: int = 0
    # By offset: how often a process ended while it was handling that record alone.
    crashes: dict[int, int] = {}


class CrashGuard:
    def __init__(self, store: CommittedNotes) -> None:
        self._store = store
        self._histories: dict[int, _History] = {}
        self._written: dict[int, str] = {}
        self._trials_left = 0

    async def suspects(self, chunk: Chunk) -> bool:
        """Whether the chunk has to be screened. Call it for every chunk, before it is parsed."""
        begun = [key for key in chunk.records if not self._is_own_note(key)]
        for partition in begun:
            self._count_start(partition, chunk.records[partition][0].offset)
        if begun:
            await self._store.commit()
        return self._trials_left > 0 or any(
            max(self._histories[partition].crashes, default=-1) >= records[0].offset
            for partition, records in chunk.records.items()
        )

    async def screen(
        self, chunk: Chunk, handle: Callable[[Chunk], Awaitable[None]]
    ) -> set[tuple[int, int]]:
        """Try `handle` on each record, while nothing else runs. Return those to give up on."""
        fatal = set()
        for partition, records in chunk.records.items():
            for record in records:
                if self._histories[partition].crashes.get(record.offset, 0) >= FATAL_CRASHES:
                    log.error("giving up on offset %d of partition %d", record.offset, partition)
                    fatal.add((partition, record.offset))
                else:
                    await self._try(partition, record, handle)
        await self._store.commit()
        self._trials_left = 0 if fatal else self._trials_left - chunk.count
        return fatal

    async def _try(
        self, partition: int, record: Record, handle: Callable[[Chunk], Awaitable[None]]
    ) -> None:
        crashes = self._histories[partition].crashes
        crashes[record.offset] = crashes.get(record.offset, 0) + 1
        self._write(partition)
        await self._store.commit()
        try:
            await handle(Chunk({partition: [record]}))
        except TactfulError as error:
            if not isinstance(error, ModelError):  # A service is down, which is no record's fault.
                self._acquit(partition, record)
            raise
        self._acquit(partition, record)

    def _acquit(self, partition: int, record: Record) -> None:
        del self._histories[partition].crashes[record.offset]
        self._write(partition)

    def _is_own_note(self, partition: int) -> bool:
        """False at first, and again once another worker has had the partition."""
        return self._store.notes.get(partition, "") == self._written.get(partition)

    def _count_start(self, partition: int, offset: int) -> None:
        try:
            before = msgspec.json.decode(self._store.notes.get(partition, ""), type=_History)
        except msgspec.DecodeError:
            before = _History()
        starts = before.starts + 1 if before.offset == offset else 1
        ahead = {at: count for at, count in before.crashes.items() if at >= offset}
        self._histories[partition] = _History(offset, starts, ahead)
        self._write(partition)
        if starts >= SUSPICIOUS_STARTS:
            self._trials_left = _MOST_TRIALS
            log.warning(
                "start %d at offset %d of partition %d: trying its records one at a time",
                *(starts, offset, partition),
            )

    def _write(self, partition: int) -> None:
        note = msgspec.json.encode(self._histories[partition]).decode()
        self._store.notes[partition] = self._written[partition] = note
