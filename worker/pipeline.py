"""Parse, label, publish, acknowledge. The steps overlap, and each keeps the order of its input."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Final

from tactful.errors import TactfulError
from tactful.events import EventParser
from tactful.posts import Post, Verdict
from tactful.runtime.batch_limit import BatchLimit
from tactful.runtime.health import Health
from tactful.runtime.loading import ServedModerator
from tactful.runtime.logs import describe
from tactful.runtime.model_thread import ModelThread
from tactful.worker.dead_letters import VERDICT_TOO_LARGE, DeadLetter
from tactful.worker.kafka.publisher import Publisher
from tactful.worker.kafka.records import Chunk
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.parsed_chunk import Work
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_MODEL: Final = "the model"
_DEAD_LETTER_LOG_SECONDS: Final = 10


class Pipeline:
    """Run `label` and `publish` as tasks. If either raises, the worker has to stop."""

    def __init__(
        self,
        settings: WorkerSettings,
        moderator: ServedModerator,
        thread: ModelThread,
        publisher: Publisher,
        limit: BatchLimit,
        metrics: WorkerMetrics,
        health: Health,
    ) -> None:
        self._settings, self._moderator, self._thread = settings, moderator, thread
        self._publisher, self._limit, self._metrics, self._health = (
            publisher,
            limit,
            metrics,
            health,
        )
        self._parser = EventParser(settings)
        # The reader bounds what these two can hold.
        self._parsed: deque[Work] = deque()
        self._labelled: asyncio.Queue[list[Work]] = asyncio.Queue()
        self._has_parsed = asyncio.Event()
        self._next_warning = 0.0

    def submit(self, chunk: Chunk, ack: Callable[[], object]) -> None:
        with self._timed("parse"):
            self._parsed.append(Work(chunk, ack, self._settings.input_topic, self._parser))
        self._has_parsed.set()

    async def label(self) -> None:
        """Give the model whatever is waiting as soon as it is free, up to the batch limit."""
        while True:
            await self._has_parsed.wait()
            batch = [self._parsed.popleft()]
            count, size = batch[0].count, batch[0].size
            while (
                self._parsed
                and count + self._parsed[0].count <= self._limit.records
                and size + self._parsed[0].size <= self._limit.bytes
            ):
                batch.append(self._parsed.popleft())
                count, size = count + batch[-1].count, size + batch[-1].size
            if not self._parsed:
                self._has_parsed.clear()
            started = time.perf_counter()
            self._metrics.stage.observe(started - batch[0].parsed_at, "queue")
            if posts := [post for work in batch for post in work.posts]:
                verdicts = await self._moderate(posts)
                for work, end in zip(batch, accumulate(len(w.posts) for w in batch), strict=True):
                    work.verdicts = verdicts[end - len(work.posts) : end]
            self._limit.adapt(count, size, time.perf_counter() - started)
            self._labelled.put_nowait(batch)

    async def publish(self) -> None:
        while True:
            batch = await self._labelled.get()
            while not self._labelled.empty():
                batch += self._labelled.get_nowait()
            await self._write_verdicts(batch)
            await self._write_dead_letters([one for work in batch for one in work.dead_letters])
            for work in batch:
                work.ack()
            self._count(batch)

    async def _moderate(self, posts: list[Post]) -> list[Verdict]:
        stages: dict[str, float] = {}

        def on_stage(stage: str, seconds: float) -> None:
            stages[stage] = stages.get(stage, 0) + seconds
            self._health.progress(_MODEL)

        with self._health.waiting_for(_MODEL):
            try:
                verdicts = await self._thread.run(
                    lambda: self._moderator.moderate(posts, on_stage=on_stage)
                )
            except Exception as error:
                log.exception("the model failed on a batch of %d posts", len(posts))
                raise TactfulError(f"the model failed: {describe(error)}") from None
        if len(verdicts) != len(posts):
            raise TactfulError(f"the model gave {len(verdicts)} verdicts for {len(posts)} posts")
        self._metrics.count_batch(len(posts), stages)
        return verdicts

    async def _write_verdicts(self, batch: list[Work]) -> None:
        with self._timed("encode"):
            rows = [row for work in batch for row in work.rows()]
        if not rows:
            return
        topic = self._settings.output_topic
        with self._timed("produce"), self._health.waiting_for(f"the brokers to write to {topic}"):
            too_large = await self._publisher.write(topic, rows)
        for work in batch if too_large else ():
            count = len(work.verdicts)
            own = [index for index in too_large if 0 <= index < count]
            work.give_up(own, VERDICT_TOO_LARGE, f"topic {topic} refuses a verdict of this size")
            too_large = [index - count for index in too_large]

    async def _write_dead_letters(self, letters: list[DeadLetter]) -> None:
        topic = self._settings.dead_letter_topic
        while letters:
            with self._health.waiting_for(f"the brokers to write to {topic}"):
                too_large = await self._publisher.write(topic, [one.row for one in letters])
            letters = [cut for index in too_large if (cut := letters[index].cut())]
            if len(letters) < len(too_large):
                raise TactfulError(
                    f"topic {topic} refuses even an empty dead letter. Raise its max.message.bytes."
                )

    def _count(self, batch: list[Work]) -> None:
        for work in batch:
            timestamps = [record.timestamp for record in work.records]
            self._metrics.count_verdicts(work.verdicts)
            self._metrics.count_latency(timestamps)
            self._metrics.records.inc(work.count)
            for reason, skipped in work.skips.items():
                self._metrics.skips.labels(reason).inc(skipped)
        reasons = Counter(letter.reason for work in batch for letter in work.dead_letters)
        for reason, letters in reasons.items():
            self._metrics.dead_letters.labels(reason).inc(letters)
        if reasons and time.monotonic() > self._next_warning:
            self._next_warning = time.monotonic() + _DEAD_LETTER_LOG_SECONDS
            topic = self._settings.dead_letter_topic
            log.warning("dead letters to %s, in the latest batch: %s", topic, dict(reasons))

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._metrics.stage.observe(time.perf_counter() - started, stage)
