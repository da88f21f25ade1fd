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

from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from tactful.errors import TactfulError
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status(Collector):
    """A worker at one moment. `problem` fails both probes; `not_ready` fails only /readyz."""

    metrics: list[Metric] = field(default_factory=list)
    problem: str | None = None
    not_ready: str | None = None

    def collect(self) -> list[Metric]:
        return self.metrics


@contextmanager
def serve_status(settings: WorkerSettings, status: Callable[[], Status]) -> Iterator[None]:
    host, port = settings.metrics_host, settings.metrics_port
    try:
        server = _Server(host, port, status)
    except OSError as error:
        # A second worker on a host must start, but a port that the user chose is a promise.
        if error.errno != errno.EADDRINUSE or "metrics_port" in settings.model_fields_set:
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
        if path == "/metrics":
            self._reply(HTTPStatus.OK, generate_latest(self.server.status()), "version=0.0.4; ")
        elif path in ("/healthz", "/readyz"):
            status = self.server.status()
            fault = status.problem or (status.not_ready if path == "/readyz" else None)
            code = HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK
            self._reply(code, f"{fault or 'ok'}\n".encode())
        else:
            self._reply(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

    def _reply(self, code: HTTPStatus, body: bytes, parameters: str = "") -> None:
        with suppress(ConnectionError):  # A probe that has given up needs no traceback.
            self.send_response(code)
            self.send_header("Content-Type", f"text/plain; {parameters}charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Probes and scrapes would drown the log."""
