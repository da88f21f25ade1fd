"""Several processes of a worker or a server that look like one. If one of them fails, all stop."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Final, Generic, Protocol

from tactful.errors import TactfulError
from tactful.models.cpus import available_cpus
from tactful.runtime.endpoint import Status
from tactful.runtime.logs import configure_logging
from tactful.runtime.metrics import merge_metrics
from tactful.runtime.settings import RuntimeSettings, Settings

log = logging.getLogger(__name__)

_REPORT_SECONDS: Final = 0.5
# How long past --shutdown-timeout a process may take to close its connections and exit.
EXIT_SECONDS: Final = 9
# A process ends its own stall. This long past --stall-timeout, it is killed.
_STALL_GRACE_SECONDS: Final = 15

AskSupervisor = Callable[[], Status]


class Service(Protocol):
    def status(self) -> Status:
        """Any thread may ask. `not_ready` is "starting" while the model loads."""

    def run(self) -> None:
        """Work until SIGTERM or SIGINT, or raise a TactfulError."""


@dataclass
class _Child:
    process: BaseProcess
    status: Status = field(default_factory=lambda: Status(not_ready="starting"))
    error: TactfulError | None = None
    heard_at: float = field(default_factory=time.monotonic)


class Supervisor(Generic[Settings]):
    """A `Service` made of `settings.processes` others.

    Each process calls `make`, which is pickled, with its settings and a blocking function that
    gives the status of them all. With `may_finish`, one that ends without an error is no failure.
    """

    def __init__(
        self,
        settings: Settings,
        make: Callable[[Settings, AskSupervisor], Service],
        *,
        may_finish: bool = False,
    ) -> None:
        self._settings, self._make, self._may_finish = settings, make, may_finish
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
        from tactful.models.backends.sharing import shared_gpu  # One process has no need of it.

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stop())
        with shared_gpu(self._settings.device):
            self._run_children()

    def _run_children(self) -> None:
        running = dict(self._start(threads) for threads in share_threads(self._settings))
        if self._deadline:
            self._terminate()  # The signal came while they were being started.
        failure: TactfulError | None = None
        while running:
            for pipe in wait(list(running), _REPORT_SECONDS):
                assert isinstance(pipe, Connection)
                if not self._listen(pipe, running[pipe]):
                    error = self._reap(running.pop(pipe))
                    failure = failure or error
            if silent := self._silent(self._settings.stall_timeout + _STALL_GRACE_SECONDS):
                silent.kill()
            if self._deadline and time.monotonic() > self._deadline:
                for child in running.values():
                    child.process.kill()
        if failure:
            raise failure

    def _start(self, threads: int) -> tuple[Connection, _Child]:
        # Spawned, because neither CUDA nor a process with threads survives a fork.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        settings = self._settings.model_copy(update={"threads": threads})
        process = context.Process(target=_run_child, args=(settings, self._make, theirs))
        with theirs:
            process.start()
        log.info("started process %d with %d threads", process.pid, threads)
        self._children.append(child := _Child(process))
        return ours, child

    def _listen(self, pipe: Connection, child: _Child) -> bool:
        """Take one message from a child: a status, an error or a question. False if it ended."""
        try:
            message = pipe.recv()
            if message is None:
                pipe.send(self.status())
        except (EOFError, OSError):
            return False
        child.heard_at = time.monotonic()
        if isinstance(message, Status):
            child.status = message
        elif message:
            child.error = message
        return True

    def _reap(self, child: _Child) -> TactfulError | None:
        child.process.join(EXIT_SECONDS)
        child.process.kill()
        child.process.join()
        code = child.process.exitcode or 0
        # A child that is told to stop before it has set its handler has taken no post.
        if self._deadline and code in (0, -signal.SIGTERM, -signal.SIGINT):
            return None
        if code == 0 and self._may_finish:
            return None
        self._stop()
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return child.error or TactfulError(f"process {child.process.pid} {how}")

    def _stop(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + self._settings.shutdown_timeout + EXIT_SECONDS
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


def share_threads(settings: RuntimeSettings) -> list[int]:
    """Each process's part of the CPU threads: at least one, and as even as they go."""
    each, extra = divmod(settings.threads or available_cpus(), settings.processes)
    return [max(1, each + (index < extra)) for index in range(settings.processes)]


def _run_child(
    settings: Settings, make: Callable[[Settings, AskSupervisor], Service], pipe: Connection
) -> None:
    configure_logging(settings)
    talking = threading.Lock()

    def send(message: Status | TactfulError) -> None:
        with talking:
            pipe.send(message)

    def ask() -> Status:
        with talking, suppress(EOFError, OSError):
            pipe.send(None)
            status: Status = pipe.recv()
            return status
        return Status(problem="the supervisor is gone")

    def report(service: Service) -> None:
        with suppress(OSError):
            while True:
                send(service.status())
                time.sleep(_REPORT_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)  # The supervisor is gone.

    try:
        service = make(settings, ask)
        threading.Thread(target=report, args=[service], daemon=True).start()
        service.run()
    except TactfulError as error:
        with suppress(OSError):
            send(error)
        sys.exit(error.exit_code)
    with suppress(OSError):
        send(service.status())
