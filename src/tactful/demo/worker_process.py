"""`tactful worker` as a child process, exactly as a user would start it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Final

from tactful.errors import TactfulError, UsageError
from tactful.worker.settings import WorkerSettings

_HOST: Final = "127.0.0.1"


class WorkerProcess:
    def __init__(self, flags: Mapping[str, object], metrics_port: int | None) -> None:
        usual = WorkerSettings.model_fields["metrics_port"].default
        self._port = metrics_port or _free_port(usual if metrics_port is None else 0)
        self.metrics_url = f"http://{_HOST}:{self._port}/metrics"
        flags = {**flags, "metrics-port": self._port, "log-level": "warning"}
        arguments = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        # The user's TACTFUL_ variables describe their own cluster, not the embedded one.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith("TACTFUL_")
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tactful", "worker", *arguments],
            stdin=subprocess.DEVNULL,
            env=environment,
            process_group=0,  # Ctrl-C goes to the demo, which stops the worker before the broker.
        )

    def wait_until_ready(self) -> None:
        while not self._is_ready():
            self.check()
            time.sleep(0.05)

    def check(self) -> None:
        """Raise if the worker has exited. It has given its reason on standard error."""
        if (code := self._process.poll()) is not None:
            error = UsageError if code == UsageError.exit_code else TactfulError
            raise error(f"the demo's worker exited with code {code}")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def _is_ready(self) -> bool:
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(_HOST, self._port, 5)) as http,
        ):
            http.request("GET", "/readyz")
            return http.getresponse().status == 200
        return False


def _free_port(preferred: int) -> int:
    with suppress(OSError), socket.create_server((_HOST, preferred)) as server:
        return int(server.getsockname()[1])
    with socket.create_server((_HOST, 0)) as server:
        return int(server.getsockname()[1])
