"""Writes verdicts and dead letters, and counts them once the broker has confirmed them."""

import logging
import time
from collections import Counter
from itertools import chain
from typing import Final

from tactful.errors import TactfulError
from tactful.runtime.health import Health
from tactful.worker.dead_letters import VERDICT_TOO_LARGE, DeadLetter
from tactful.worker.kafka.publisher import Publisher
from tactful.worker.kafka.records import Row
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.parsed_chunk import ParsedChunk
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_DEAD_LETTER_LOG_SECONDS: Final = 10


class Output:
    def __init__(
        self, settings: WorkerSettings, publisher: Publisher, metrics: WorkerMetrics, health: Health
    ) -> None:
        self._settings, self._publisher = settings, publisher
        self._metrics, self._health = metrics, health
        self._next_warning = 0.0

    async def write(self, batch: list[ParsedChunk]) -> None:
        """Return when all of it is confirmed. Call it from one task at a time."""
        if rows := list(chain.from_iterable(parsed.rows for parsed in batch)):
            await self._write_verdicts(batch, rows)
        await self._write_dead_letters([one for parsed in batch for one in parsed.dead_letters])
        self._count(batch)

    async def _write_verdicts(self, batch: list[ParsedChunk], rows: list[Row]) -> None:
        topic = self._settings.output_topic
        with self._metrics.timing("produce"):
            too_large = await self._send(topic, rows)
        for parsed in batch if too_large else ():
            count = len(parsed.rows)
            own = [index for index in too_large if 0 <= index < count]
            parsed.give_up(own, VERDICT_TOO_LARGE, f"topic {topic} refuses a verdict of this size")
            too_large = [index - count for index in too_large]

    async def _write_dead_letters(self, letters: list[DeadLetter]) -> None:
        topic = self._settings.dead_letter_topic
        while letters:
            too_large = await self._send(topic, [one.row for one in letters])
            letters = [cut for index in too_large if (cut := letters[index].cut())]
            if len(letters) < len(too_large):
                raise TactfulError(
                    f"topic {topic} refuses even an empty dead letter. Raise its max.message.bytes."
                )

    async def _send(self, topic: str, rows: list[Row]) -> list[int]:
        with self._health.waiting_for(f"the brokers to write to {topic}"):
            return await self._publisher.write(topic, rows)

    def _count(self, batch: list[ParsedChunk]) -> None:
        self._metrics.count_parts(chain.from_iterable(parsed.counted for parsed in batch))
        self._metrics.count_latency([one.timestamp for parsed in batch for one in parsed.records])
        for parsed in batch:
            for reason, skipped in parsed.skips.items():
                self._metrics.skips.labels(reason).inc(skipped)
        reasons = Counter(letter.reason for parsed in batch for letter in parsed.dead_letters)
        for reason, letters in reasons.items():
            self._metrics.dead_letters.labels(reason).inc(letters)
        if reasons and time.monotonic() > self._next_warning:
            self._next_warning = time.monotonic() + _DEAD_LETTER_LOG_SECONDS
            topic = self._settings.dead_letter_topic
            log.warning("dead letters to %s, in the latest batch: %s", topic, dict(reasons))
