"""Serves /metrics, /healthz and /readyz from a thread, so that they answer whatever is stuck."""

import errno
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Final

from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from tactful.errors import TactfulError

log = logging.getLogger(__name__)

STATUS_PATHS: Final = ("/metrics", "/healthz", "/readyz")
_TEXT: Final = "text/plain; charset=utf-8"


@dataclass(frozen=True)
class Status(Collector):
    """A process at one moment. `problem` fails both probes; `not_ready` fails only /readyz."""

    metrics: list[Metric] = field(default_factory=list)
    problem: str | None = None
    not_ready: str | None = None

    def collect(self) -> list[Metric]:
        return self.metrics

    def answer(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        """The code, content type and body for one of `STATUS_PATHS`."""
        if path == "/metrics":
            return HTTPStatus.OK, "text/plain; version=0.0.4; charset=utf-8", generate_latest(self)
        fault = self.problem or (self.not_ready if path == "/readyz" else None)
        code = HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK
        return code, _TEXT, f"{fault or 'ok'}\n".encode()


@contextmanager
def serve_status(
    host: str, port: int, status: Callable[[], Status], *, may_move: bool
) -> Iterator[None]:
    """With `may_move`, a port that is taken is exchanged for a free one."""
    try:
        server = _Server(host, port, status)
    except OSError as error:
        if error.errno != errno.EADDRINUSE or not may_move:
            raise TactfulError(
                f"cannot serve metrics on {host}:{port}: {error.strerror}."
                " Choose another --metrics-host or --metrics-port."
            ) from None
        log.warning("port %d is taken, so metrics move to a free one; set --metrics-port", port)
        server = _Server(host, 0, status)
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        shown = f"[{host}]" if ":" in host else host
        log.info("metrics at http://%s:%d/metrics", shown, server.server_address[1])
        try:
            yield
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int, status: Callable[[], Status]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.status = status
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path in STATUS_PATHS:
            self._reply(*self.server.status().answer(path))
        else:
            self._reply(HTTPStatus.NOT_FOUND, _TEXT, b"try /metrics, /healthz or /readyz\n")

    def _reply(self, code: HTTPStatus, content_type: str, body: bytes) -> None:
        with suppress(ConnectionError):  # A probe that has given up needs no traceback.
            self.send_response(code)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Probes and scrapes would drown the log."""
