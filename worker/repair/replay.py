"""Lists dead letters, or sends them back to the input topic, each one once.

What was replayed is noted in the dead-letter topic itself, behind the letters. A group's offsets
could not say which letters a filter passed over, and they expire before the letters may.
"""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from typing import Final

import msgspec

from tactful.errors import TactfulError
from tactful.worker.kafka.checks.rights import Need, require
from tactful.worker.kafka.publisher import Publisher
from tactful.worker.kafka.records import Row, size_of_headers
from tactful.worker.repair.dead_letter_queue import DeadLetterQueue, Letter, Origin, receipt_headers
from tactful.worker.repair.offset_ranges import LetterFilter
from tactful.worker.repair.topic_scan import open_consumer, within_timeout
from tactful.worker.security.connectivity import connect_to_cluster
from tactful.worker.settings import WorkerSettings

# A replay that is killed sends at most one batch again.
_BATCH_LETTERS: Final = 500
_BATCH_BYTES: Final = 4 * 2**20

Show = Callable[[Letter], None]


async def list_letters(settings: WorkerSettings, wanted: LetterFilter, show: Show) -> int:
    """Show each letter. Returns the number of records in the topic that tactful did not write."""
    async with connect_to_cluster(settings) as broker:
        need = Need(settings.dead_letter_topic, "--dead-letter-topic", ("Read",))
        topic = await require(broker, need)
    async with open_consumer(settings) as consumer:
        queue, shown = DeadLetterQueue(settings, consumer, topic.partitions), 0
        async for letter in queue.letters(wanted):
            show(letter)
            if (shown := shown + 1) == wanted.limit:
                break
        return queue.foreign_records


async def replay_letters(
    settings: WorkerSettings, wanted: LetterFilter, show: Show, *, dry_run: bool
) -> int:
    """Like `list_letters`, but a letter that is ready is replayed before it is shown."""
    async with connect_to_cluster(settings) as broker:
        # Both first: a letter that was sent and could not be noted would be sent again.
        need = Need(settings.dead_letter_topic, "--dead-letter-topic", ("Read", "Write"))
        topic = await require(broker, need)
        target = await require(broker, Need(settings.input_topic, "--input-topic", ("Write",)))
    async with open_consumer(settings) as consumer:
        queue, taken = DeadLetterQueue(settings, consumer, topic.partitions), 0
        sender = _Sender(settings, target.partitions, show)
        try:
            await sender.start()
            async for letter in queue.letters(wanted):
                taken += letter.state == "ready"
                if letter.state == "ready" and not dry_run:
                    await sender.add(letter)
                else:
                    show(letter)
                if taken == wanted.limit:
                    break
            await sender.flush()
        finally:
            await sender.stop()
        return queue.foreign_records


class _Sender:
    def __init__(self, settings: WorkerSettings, input_partitions: int, show: Show) -> None:
        self._settings, self._input_partitions, self._show = settings, input_partitions, show
        self._publisher = Publisher(settings)
        self._batch: list[Letter] = []
        self._bytes = 0

    async def start(self) -> None:
        await within_timeout(self._settings, self._publisher.start())

    async def stop(self) -> None:
        await asyncio.wait([asyncio.create_task(self._publisher.stop())], timeout=5)

    async def add(self, letter: Letter) -> None:
        if self._batch and self._batch[0].partition != letter.partition:
            await self.flush()
        self._batch.append(letter)
        record = letter.record
        self._bytes += len(record.key or b"") + len(record.value or b"")
        self._bytes += size_of_headers(record.headers)
        if len(self._batch) >= _BATCH_LETTERS or self._bytes >= _BATCH_BYTES:
            await self.flush()

    async def flush(self) -> None:
        batch, self._batch, self._bytes = self._batch, [], 0
        if not batch:
            return
        sending = asyncio.create_task(self._send(batch))
        try:
            await asyncio.shield(sending)
        finally:
            await sending  # Ctrl-C must not come between the letters and their receipt.

    async def _send(self, batch: list[Letter]) -> None:
        # The record's own partition: its producer may not hash keys as tactful does.
        partitions = [letter.origin.partition % self._input_partitions for letter in batch]
        rows = [letter.original() for letter in batch]
        too_large = set(await self._write(self._settings.input_topic, rows, partitions))
        for index, letter in enumerate(batch):
            letter.state = "too_large" if index in too_large else "replayed"
        if origins := [letter.origin for letter in batch if letter.state == "replayed"]:
            await self._note(origins, batch[0].partition)
        for letter in batch:
            self._show(letter)

    async def _note(self, origins: list[Origin], partition: int) -> None:
        """In the letters' partition, so that retention takes them first, and under a new key,
        so that compaction never takes the receipt."""
        topic, key = self._settings.dead_letter_topic, f"tactful.receipt.{uuid.uuid4()}".encode()
        receipt = key, msgspec.json.encode(origins), receipt_headers()
        if not await self._write(topic, [receipt], [partition]):
            return
        if not (half := len(origins) // 2):
            raise TactfulError(f"topic {topic} refuses a receipt. Raise its max.message.bytes.")
        await self._note(origins[:half], partition)
        await self._note(origins[half:], partition)

    async def _write(self, topic: str, rows: Sequence[Row], partitions: list[int]) -> list[int]:
        return await within_timeout(self._settings, self._publisher.write(topic, rows, partitions))
