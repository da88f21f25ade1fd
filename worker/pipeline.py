"""Parse, moderate, publish, acknowledge. The steps overlap, and each key keeps its order."""

import asyncio
from collections.abc import Callable, Collection
from functools import partial
from typing import Final, NamedTuple

from tactful.events.codecs import open_codecs
from tactful.posts import Post
from tactful.runtime.batcher import Batcher
from tactful.runtime.health import Health
from tactful.runtime.loading import ServedModerator
from tactful.runtime.model_threads import ModelThreads
from tactful.worker.crash_guard import CrashGuard
from tactful.worker.kafka.publisher import Publisher
from tactful.worker.kafka.reader import Reader
from tactful.worker.kafka.records import Chunk
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.output import Output
from tactful.worker.overtaking import Overtaking, Part
from tactful.worker.parsed_chunk import ChunkParser, ParsedChunk
from tactful.worker.settings import WorkerSettings

_HARMLESS_POST: Final = Post("Thank you, and have a nice day.")

Ack = Callable[[], object]


class _Step(NamedTuple):
    part: Part
    chunk: Chunk
    # Only on the last part of a chunk.
    ack: Ack | None


class Pipeline:
    """Await `start`, then `run` as a task. If either raises, the worker has to stop."""

    def __init__(
        self,
        settings: WorkerSettings,
        moderator: ServedModerator,
        threads: ModelThreads,
        reader: Reader,
        publisher: Publisher,
        metrics: WorkerMetrics,
        health: Health,
    ) -> None:
        self._settings, self._threads, self._reader = settings, threads, reader
        self._metrics, self._health = metrics, health
        self._batcher = Batcher(moderator, threads, metrics, health, batch_size=settings.batch_size)
        self._output = Output(settings, publisher, metrics, health)
        self._guard, self._overtaking = CrashGuard(reader), Overtaking()
        # The reader bounds what these can hold.
        self._fetched: asyncio.Queue[tuple[Chunk, Ack]] = asyncio.Queue()
        self._moderated: asyncio.Queue[_Step] = asyncio.Queue()
        self._moderating: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        settings = self._settings
        parser, self._encode = await self._threads.run(
            partial(open_codecs, settings, settings.output_topic)
        )
        keeps_keys = settings.verdict_key != "id"
        self._parser = ChunkParser(parser, settings.input_topic, keeps_keys=keeps_keys)

    def submit(self, chunk: Chunk, ack: Ack) -> None:
        self._fetched.put_nowait((chunk, ack))

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._publish())
                while True:
                    await self._begin(*await self._fetched.get(), tasks)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _begin(self, chunk: Chunk, ack: Ack, tasks: asyncio.TaskGroup) -> None:
        fatal = await self._screen(chunk) if await self._guard.suspects(chunk) else ()
        parts = self._overtaking.split(await self._parse(chunk, fatal))
        for part in parts:
            step = _Step(part, chunk, ack if part is parts[-1] else None)
            self._moderating.add(task := tasks.create_task(self._moderate(step)))
            task.add_done_callback(self._moderating.discard)

    async def _parse(self, chunk: Chunk, fatal: Collection[tuple[int, int]] = ()) -> ParsedChunk:
        with self._metrics.timing("parse"):
            if not self._settings.schema_registry:
                return self._parser.parse(chunk, fatal)
            # A new schema is fetched in the middle of parsing, and heartbeats cannot wait for that.
            with self._health.waiting_for("the schema registry"):
                return await self._threads.run(partial(self._parser.parse, chunk, fatal))

    async def _moderate(self, step: _Step) -> None:
        part, chunk, _ = step
        verdicts, seconds = await self._batcher.moderate_timed(part.parsed.posts)
        # Fetches are sized by the short posts, unless the long ones are what holds the worker back.
        if part.lane == 0 and not self._overtaking.is_crowded:
            self._reader.limit.adapt(chunk.count, chunk.size, seconds)
        elif part.lane > 0 and self._overtaking.is_crowded:
            self._reader.limit.adapt(len(verdicts), part.weight, seconds)
        with self._metrics.timing("encode"):
            part.parsed.encode(verdicts, self._encode)
        await self._overtaking.let_through(part)
        self._moderated.put_nowait(step)

    async def _publish(self) -> None:
        # Chunks of which only long posts are left, and which still hold up fetching.
        unreleased: list[Chunk] = []
        while True:
            steps = [await self._moderated.get()]
            while not self._moderated.empty():
                steps.append(self._moderated.get_nowait())
            await self._output.write([step.part.parsed for step in steps])
            for part, chunk, ack in steps:
                if ack:
                    self._metrics.records.inc(chunk.count)
                    ack()
                elif part.lane == 0:
                    unreleased.append(chunk)
            while unreleased and not self._overtaking.is_crowded:
                self._reader.release(unreleased.pop())

    async def _screen(self, chunk: Chunk) -> Collection[tuple[int, int]]:
        if self._moderating:
            await asyncio.wait(self._moderating)
        # A model that fails on everything has to stop the worker before any record is blamed.
        await self._batcher.moderate([_HARMLESS_POST])
        return await self._guard.screen(chunk, self._rehearse)

    async def _rehearse(self, chunk: Chunk) -> None:
        """Do all that is done to these records, short of writing the result."""
        parsed = await self._parse(chunk)
        parsed.encode(await self._batcher.moderate(parsed.posts), self._encode)
