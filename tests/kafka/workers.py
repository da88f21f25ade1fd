"""Real worker processes, seen from outside: exit code, log and HTTP endpoint."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.kafka.waiting import PATIENCE, free_port, wait_for

_ROOT = Path(__file__).parents[2]
# So that a worker runs this checkout, whichever one is installed.
_SOURCE = f"{_ROOT / 'src'}{os.pathsep}{_ROOT}"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class WorkerProcess:
    """`tactful worker`, with each keyword as a flag; None leaves a flag out.

    `stand_in` holds the keywords of `StandInModel`. With None, the real model runs.
    """

    command, stand_in_module, port_flag = "worker", "tests.kafka.stand_in", "metrics_port"

    def __init__(self, log_path, *, stand_in=None, env=None, cwd=_ROOT, **settings):
        settings = {self.port_flag: free_port()} | settings
        self.port, self._log_path = settings[self.port_flag], Path(log_path)
        module = ["tactful", self.command] if stand_in is None else [self.stand_in_module]
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in settings.items()
            if value is not None
        ]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TACTFUL_")}
        own = {"STAND_IN": json.dumps(stand_in), "PYTHONPATH": _SOURCE, "OMP_NUM_THREADS": "1"}
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *module, *flags],
                env=inherited | own | (env or {}),
                cwd=cwd,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        """The status code and the body; (None, "") if nothing answers."""
        try:
            with _DIRECT.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        """The sum of the samples with this name and these labels; None if there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def assert_running(self):
        assert self.process.poll() is None, f"exit {self.process.returncode}:\n{self.log}"

    def wait_until(self, condition, what):
        """Like `wait_for`, but it fails at once, with the log, if the worker exits."""
        return wait_for(lambda: condition() or self.assert_running(), what)

    def wait_until_ready(self):
        self.wait_until(lambda: self.get("/readyz")[0] == 200, "the worker to be ready")
        return self

    def wait(self, timeout=PATIENCE):
        return self.process.wait(timeout)

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        """kill -9, for its children too."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
