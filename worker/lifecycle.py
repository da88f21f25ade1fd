"""One worker process, from loading the model to its last commit."""

import asyncio
import gc
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, Final

import uvloop

from tactful.errors import TactfulError
from tactful.runtime.endpoint import Status
from tactful.runtime.health import Health
from tactful.runtime.loading import LoadModerator
from tactful.runtime.logs import describe
from tactful.runtime.model_threads import ModelThreads
from tactful.runtime.process import exit_after, owning_process
from tactful.worker.app import ModerationApp
from tactful.worker.kafka.publisher import Publisher
from tactful.worker.kafka.reader import Reader
from tactful.worker.kafka.topics import ensure_topics
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.pipeline import Pipeline
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_LEAVE_SECONDS: Final = 5
_CHECK_SECONDS: Final = 0.5
_LOOK_SECONDS: Final = 1.0
_LOOP: Final = "the event loop"


class Worker:
    def __init__(
        self,
        settings: WorkerSettings,
        load: LoadModerator,
        end_offsets: Mapping[int, int] | None = None,
    ) -> None:
        self._settings, self._load, self._end_offsets = settings, load, end_offsets
        self._health = Health()
        self._threads = ModelThreads()
        self._tasks: list[asyncio.Task[None]] = []
        self._stop = asyncio.Event()
        self._failed = asyncio.Event()
        self._error: TactfulError | None = None
        self._metrics: WorkerMetrics | None = None
        self._reader: Reader | None = None

    def status(self) -> Status:
        """Any thread may ask, at any time."""
        not_ready: str | None
        if self._stop.is_set():
            not_ready = "stopping"
        elif self._reader is None:
            not_ready = "starting"
        else:
            not_ready = self._reader.not_ready
        stalled = self._health.stalled(self._settings.stall_timeout / 2)
        return Status(
            metrics=list(self._metrics.registry.collect()) if self._metrics else [],
            problem=str(self._error) if self._error else stalled,
            not_ready=not_ready,
        )

    def run(self) -> None:
        """Work until a signal, the end offsets, or a failure, which is raised as a TactfulError.

        It takes over the process: call it once, from the main thread. If the model is still
        running at the end, nothing else can stop it, so the process exits here.
        """
        loop = uvloop.new_event_loop()
        asyncio.set_event_loop(loop)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._stop.set)
        with owning_process(self._threads):
            loop.run_until_complete(self._run())
            # What was still waiting for a broker is abandoned, and would say so at exit.
            logging.getLogger("asyncio").disabled = True
            if self._error:
                raise self._error
            if self._end_offsets is not None and self._threads.is_busy:
                raise TactfulError("stopped before the end of the range")

    async def _run(self) -> None:
        starting = self._spawn(self._start())
        await self._stop.wait()
        starting.cancel()
        if self._reader is None:
            return
        settings = self._settings
        exit_after(settings.shutdown_timeout + _LEAVE_SECONDS + 3)
        if not self._error:
            log.info("stopping: finishing the posts that were taken")
            draining = self._spawn(self._reader.drain())
            if not await _first(draining, self._failed.wait(), timeout=settings.shutdown_timeout):
                self._fail(
                    TactfulError(
                        f"could not finish within {settings.shutdown_timeout:g} s:"
                        f" {self._health.stalled(0) or 'too much was in flight'}."
                        " Uncommitted posts will be read again."
                    )
                )
        for task in self._tasks:
            task.cancel()
        # Failing to leave costs only time: the group drops the worker when its session ends.
        await _first(self._reader.leave(), timeout=_LEAVE_SECONDS)
        log.info("stopped")

    async def _start(self) -> None:
        settings, health = self._settings, self._health
        moderator = await self._threads.run(lambda: self._load(settings))
        log.info("loaded model %s", moderator.model_id)
        self._metrics = metrics = WorkerMetrics(moderator)
        topics = await ensure_topics(settings)
        if topics.is_output_compacted and settings.verdict_key == "auto":
            log.info("%s is compacted, so verdicts are keyed by post", settings.output_topic)
            settings = settings.model_copy(update={"verdict_key": "id"})
        if topics.input_partitions < settings.processes:
            log.warning(
                "%s has %d partitions, so only that many of the %d processes will get work",
                *(settings.input_topic, topics.input_partitions, settings.processes),
            )
        # A batch makes thousands of objects and no cycles: collecting often only costs time.
        gc.freeze()
        gc.set_threshold(150_000)
        publisher = Publisher(settings)
        self._reader = reader = Reader(settings, metrics, health, self._end_offsets)
        pipeline = Pipeline(settings, moderator, self._threads, reader, publisher, metrics, health)
        await pipeline.start()
        self._spawn(_every(_CHECK_SECONDS, self._watch))
        with health.waiting_for("the brokers to accept a producer"):
            await publisher.start()
        self._spawn(pipeline.run())
        self._spawn(_every(_LOOK_SECONDS, reader.measure_lag))
        self._spawn(_every(_LOOK_SECONDS, reader.check_input))
        await ModerationApp(settings.input_topic, reader, pipeline.submit, self._fail).start()

    async def _watch(self) -> None:
        if self._reader is None or self._stop.is_set():
            self._health.end(_LOOP)
            return
        # Native code that hangs while it holds the interpreter would stop this watch as well.
        exit_after(self._settings.stall_timeout + 2 * _LEAVE_SECONDS)
        self._health.progress(_LOOP)
        self._reader.check()
        if stalled := self._health.stalled(self._settings.stall_timeout):
            raise TactfulError(f"stalled: {stalled}. Uncommitted posts will be read again.")
        if self._reader.reached_end:
            self._stop.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def reporting() -> None:
            try:
                await work
            except Exception as error:
                self._fail(error)

        self._tasks.append(task := asyncio.create_task(reporting()))
        return task

    def _fail(self, error: BaseException) -> None:
        if self._error is None:
            if not isinstance(error, TactfulError):
                log.error("the worker failed", exc_info=error)
                error = TactfulError(f"the worker failed: {describe(error)}")
            self._error = error
        self._failed.set()
        self._stop.set()


async def _first(*waits: Awaitable[object], timeout: float | None = None) -> bool:
    """Whether one of the waits ended in time. Unlike `wait_for`, it never waits on a cancel."""
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    done, _ = await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    return bool(done)


async def _every(seconds: float, call: Callable[[], Awaitable[None]]) -> None:
    while True:
        await call()
        await asyncio.sleep(seconds)
