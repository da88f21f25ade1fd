"""The way in: one server process from start to stop, or a supervisor of several."""

import asyncio
import gc
import logging
import signal
from functools import partial
from typing import Final, cast

import uvloop
from aiohttp import web

from tactful.errors import TactfulError
from tactful.runtime.batcher import Batcher
from tactful.runtime.endpoint import Status
from tactful.runtime.health import Health
from tactful.runtime.loading import LoadModerator, load_moderator
from tactful.runtime.logs import configure_logging
from tactful.runtime.model_threads import ModelThreads
from tactful.runtime.process import exit_after, owning_process
from tactful.runtime.supervisor import AskSupervisor, Supervisor
from tactful.server.endpoints import Endpoints
from tactful.server.keys import ApiKeys
from tactful.server.metrics import ServerMetrics
from tactful.server.model import DescribedModerator, ServedModel
from tactful.server.routes import make_app
from tactful.server.settings import ServerSettings
from tactful.server.transport.connections import Connection
from tactful.server.transport.listening import Address, reserved_address

log = logging.getLogger(__name__)

_CHECK_SECONDS: Final = 0.5
_BACKLOG: Final = 1024


def run_server(settings: ServerSettings, load: LoadModerator = load_moderator) -> None:
    """Serve until SIGTERM or SIGINT, or raise a TactfulError. Call it from the main thread."""
    configure_logging(settings)
    with reserved_address(settings, has_keys=ApiKeys(settings).are_required) as address:
        make = partial(Server, address, load)
        (Supervisor(settings, make) if settings.processes > 1 else make(settings)).run()


class Server:
    """One process. It listens while its model loads, so that probes can tell slow from dead."""

    def __init__(
        self,
        address: Address,
        load: LoadModerator,
        settings: ServerSettings,
        ask_supervisor: AskSupervisor | None = None,
    ) -> None:
        self._address, self._load, self._settings = address, load, settings
        self._ask_supervisor = ask_supervisor
        self._endpoints = Endpoints(settings)
        self._health, self._threads = Health(), ModelThreads()

    def status(self) -> Status:
        model = self._endpoints.model
        starting = None if model else "starting"
        return Status(
            metrics=list(model.metrics.registry.collect()) if model else [],
            problem=self._health.stalled(self._settings.stall_timeout / 2),
            not_ready="stopping" if self._endpoints.is_stopping else starting,
        )

    def run(self) -> None:
        with owning_process(self._threads):
            uvloop.run(self._serve())

    async def _serve(self) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
        app = make_app(self._endpoints, self._whole_status, self._settings.allow_origin)
        # A request whose client has gone is cancelled, which takes its posts off the queue.
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.5)
        await runner.setup()
        assert runner.server
        connect = partial(Connection, runner.server, self._endpoints.connections)
        listener = await loop.create_server(connect, sock=self._address.bind(), backlog=_BACKLOG)
        working = asyncio.create_task(self._load_and_watch())
        working.add_done_callback(lambda _: stop.set())
        try:
            await stop.wait()
            listener.close()
            if working.done():
                working.result()
            await self._finish_requests()
        finally:
            working.cancel()
            await runner.cleanup()
        log.info("stopped")

    async def _load_and_watch(self) -> None:
        settings, endpoints = self._settings, self._endpoints
        moderator = cast(DescribedModerator, await self._threads.run(lambda: self._load(settings)))
        apis = [api.name for api in endpoints.apis]
        metrics = ServerMetrics(moderator, apis, endpoints.connections)
        batcher = Batcher(
            *(moderator, self._threads, metrics, self._health),
            batch_size=settings.batch_size,
            most_waiting=settings.queue_characters,
        )
        # A collection stops every request, and they leave few cycles to find.
        gc.freeze()
        gc.set_threshold(20_000)
        endpoints.model = ServedModel(moderator, batcher, metrics)
        log.info("serving %s at %s", moderator.model_id, self._address.url)
        while not (stalled := self._health.stalled(settings.stall_timeout)):
            exit_after(settings.stall_timeout + 10)  # If this loop hangs as well.
            metrics.flush()
            endpoints.keys.refresh()
            await asyncio.sleep(_CHECK_SECONDS)
        raise TactfulError(f"stalled: {stalled}")

    async def _finish_requests(self) -> None:
        """aiohttp's own shutdown stops reading at once, which would cut off a body on its way."""
        endpoints, seconds = self._endpoints, self._settings.shutdown_timeout
        endpoints.is_stopping = True
        log.info("stopping: finishing %d requests", endpoints.in_flight)
        try:
            async with asyncio.timeout(seconds):
                # The first sleep lets a connection that was just accepted send its request.
                await asyncio.sleep(0.1)
                while endpoints.in_flight:
                    await asyncio.sleep(0.02)
        except TimeoutError:
            if endpoints.in_flight:
                raise TactfulError(
                    f"could not finish {endpoints.in_flight} requests within {seconds:g} s"
                ) from None

    async def _whole_status(self) -> Status:
        if self._ask_supervisor:
            return await asyncio.to_thread(self._ask_supervisor)
        if model := self._endpoints.model:
            model.metrics.flush()
        return self.status()
