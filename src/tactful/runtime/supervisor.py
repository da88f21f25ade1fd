"""Several worker processes behind one metrics endpoint. If one of them fails, all stop."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Final

from prometheus_client import Metric
from prometheus_client.samples import Sample

from tactful.errors import TactfulError
from tactful.models.cpus import available_cpus
from tactful.runtime.endpoint import Status
from tactful.runtime.loading import LoadLabeller
from tactful.runtime.logs import configure_logging
from tactful.runtime.metrics import HIGHEST_WINS
from tactful.worker.lifecycle import LEAVE_SECONDS, Worker
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_REPORT_SECONDS: Final = 0.5


@dataclass
class _Child:
    process: BaseProcess
    status: Status = field(default_factory=lambda: Status(not_ready="starting"))
    error: TactfulError | None = None
    heard_at: float = field(default_factory=time.monotonic)


class Supervisor:
    """Has the same `status` and `run` as one `Worker`."""

    def __init__(
        self,
        settings: WorkerSettings,
        load: LoadLabeller,
        end_offsets: Mapping[int, int] | None = None,
    ) -> None:
        self._settings, self._load, self._end_offsets = settings, load, end_offsets
        self._children: list[_Child] = []
        self._deadline: float | None = None

    def status(self) -> Status:
        statuses = [child.status for child in self._children] or [Status(not_ready="starting")]
        problems = (status.problem for status in statuses)
        waits = (status.not_ready for status in statuses)
        silent = self._silent(self._settings.stall_timeout / 2)
        return Status(
            metrics=merge_metrics(status.metrics for status in statuses),
            problem=next(
                filter(None, problems), f"process {silent.pid} is silent" if silent else None
            ),
            not_ready=next(filter(None, waits), None),
        )

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stop())
        running = dict(self._start(threads) for threads in share_threads(self._settings))
        if self._deadline:
            self._terminate()  # The signal came while they were being started.
        failure: TactfulError | None = None
        while running:
            for pipe in wait(list(running), _REPORT_SECONDS):
                assert isinstance(pipe, Connection)
                if not _listen(pipe, running[pipe]):
                    error = self._reap(running.pop(pipe))
                    failure = failure or error
            if silent := self._silent(self._settings.stall_timeout + 3 * LEAVE_SECONDS):
                silent.kill()
            if self._deadline and time.monotonic() > self._deadline:
                for child in running.values():
                    child.process.kill()
        if failure:
            raise failure

    def _start(self, threads: int) -> tuple[Connection, _Child]:
        # Spawned, because neither CUDA nor a process with threads survives a fork.
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        settings = self._settings.model_copy(update={"threads": threads})
        process = context.Process(
            target=_work, args=(settings, self._load, self._end_offsets, sender)
        )
        with sender:
            process.start()
        log.info("started process %d with %d threads", process.pid, threads)
        self._children.append(child := _Child(process))
        return receiver, child

    def _reap(self, child: _Child) -> TactfulError | None:
        child.process.join(LEAVE_SECONDS)
        child.process.kill()
        child.process.join()
        code = child.process.exitcode or 0
        # A child that is told to stop before it has set its handler has taken no post.
        if self._deadline and code in (0, -signal.SIGTERM, -signal.SIGINT):
            return None
        if code == 0 and self._end_offsets is not None:
            return None
        self._stop()
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return child.error or TactfulError(f"worker process {child.process.pid} {how}")

    def _stop(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + self._settings.shutdown_timeout + LEAVE_SECONDS + 4
            self._terminate()

    def _terminate(self) -> None:
        for child in self._children:
            child.process.terminate()

    def _silent(self, seconds: float) -> BaseProcess | None:
        """A running child that has stopped reporting. Loading a model may take any time."""
        for child in self._children:
            started = child.status.not_ready != "starting"
            if started and time.monotonic() - child.heard_at > seconds and child.process.is_alive():
                return child.process
        return None


def share_threads(settings: WorkerSettings) -> list[int]:
    """Each process's part of the CPU threads: at least one, and as even as they go."""
    each, extra = divmod(settings.threads or available_cpus(), settings.processes)
    return [max(1, each + (index < extra)) for index in range(settings.processes)]


def merge_metrics(processes: Iterable[list[Metric]]) -> list[Metric]:
    families: dict[str, Metric] = {}
    samples: dict[str, dict[tuple[object, ...], Sample]] = {}
    for family in (family for metrics in processes for family in metrics):
        families.setdefault(family.name, Metric(family.name, family.documentation, family.type))
        merged = samples.setdefault(family.name, {})
        for sample in family.samples:
            key = (sample.name, *sample.labels.items())
            if other := merged.get(key):
                values = (sample.value, other.value)
                total = max(values) if family.name in HIGHEST_WINS else sum(values)
                sample = sample._replace(value=total)
            merged[key] = sample
    for name, family in families.items():
        family.samples = list(samples[name].values())
    return list(families.values())


def _listen(pipe: Connection, child: _Child) -> bool:
    """Take one message from a child. False if the child has ended."""
    try:
        message = pipe.recv()
    except (EOFError, OSError):
        return False
    child.heard_at = time.monotonic()
    if isinstance(message, Status):
        child.status = message
    else:
        child.error = message
    return True


def _work(
    settings: WorkerSettings,
    load: LoadLabeller,
    end_offsets: Mapping[int, int] | None,
    pipe: Connection,
) -> None:
    configure_logging(settings)
    worker, sending = Worker(settings, load, end_offsets), threading.Lock()

    def send(message: Status | TactfulError) -> None:
        with sending:
            pipe.send(message)

    def report() -> None:
        with suppress(OSError):
            while True:
                send(worker.status())
                time.sleep(_REPORT_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)  # The supervisor is gone.

    threading.Thread(target=report, daemon=True).start()
    try:
        worker.run()
    except TactfulError as error:
        with suppress(OSError):
            send(error)
        sys.exit(error.exit_code)
    with suppress(OSError):
        send(worker.status())
