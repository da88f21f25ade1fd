"""Keeps open connections under a limit in such a way that idle ones never lock a client out."""

import asyncio
import logging
import resource
from collections import OrderedDict
from contextlib import suppress
from typing import Final

from aiohttp import web

log = logging.getLogger(__name__)

# Longer than the 60 s for which most proxies keep a connection, so that they close it first.
IDLE_SECONDS: Final = 75
# For the model's files, the log and the event loop.
_OTHER_FILES: Final = 128


class Connections:
    """At the limit, a new connection closes the one that has been idle, or slow, for longest."""

    def __init__(self, limit: int) -> None:
        self._limit = min(limit, _allow_open_files(limit + _OTHER_FILES) - _OTHER_FILES)
        self._idle: OrderedDict[web.RequestHandler, None] = OrderedDict()
        self._busy: set[web.RequestHandler] = set()

    def __len__(self) -> int:
        return len(self._idle) + len(self._busy)

    @property
    def busy(self) -> int:
        """How many are waiting for the model."""
        return len(self._busy)

    def add(self, connection: web.RequestHandler) -> None:
        self._idle[connection] = None
        if len(self) > self._limit:
            abort(self._idle.popitem(last=False)[0])

    def remove(self, connection: web.RequestHandler) -> None:
        self._idle.pop(connection, None)
        self._busy.discard(connection)

    def mark_busy(self, connection: web.RequestHandler) -> None:
        if connection in self._idle:
            del self._idle[connection]
            self._busy.add(connection)

    def mark_idle(self, connection: web.RequestHandler) -> None:
        if connection in self._busy:
            self._busy.remove(connection)
            self._idle[connection] = None


class Connection(web.RequestHandler):
    """aiohttp's protocol, counted. It has no access log, since a URL may hold a key."""

    def __init__(self, server: web.Server, connections: Connections) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            keepalive_timeout=IDLE_SECONDS,
            max_headers=64,
            read_bufsize=16 * 1024,
        )
        self._connections = connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._connections.add(self)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._connections.remove(self)
        super().connection_lost(exc)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """aiohttp would log the bytes that it could not parse, and quote them in its answer."""
        if status != 400:
            return super().handle_error(request, status, exc, message)
        log.debug("refused a request that is not HTTP: %s", type(exc).__name__)
        text = "The request is not valid HTTP/1.1, or its URL or headers are too long.\n"
        response = web.Response(status=status, text=text)
        response.force_close()
        return response


def abort(connection: web.RequestHandler) -> None:
    """Unlike closing, this does not wait for the client to read what it was sent."""
    if connection.transport:
        connection.transport.abort()


def _allow_open_files(wanted: int) -> int:
    """Raise the process's limit, which is often 1,024, as near to `wanted` as it may go."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with suppress(OSError, ValueError):
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        return raised
    return soft
