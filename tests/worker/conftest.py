import os
from functools import partial

import pytest

from tests.kafka.waiting import PATIENCE
from tests.worker import commands


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """The developer's settings and proxy must not lead a test away from its own servers."""
    for name in list(os.environ):
        if name.startswith("TACTFUL_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def tactful(capfd):
    """Run a command in this process, with each keyword as a flag."""
    return partial(commands.run_here, capfd)


class Command:
    def __init__(self, log_path, *words, **settings):
        self._log_path = log_path
        self.process = commands.start(log_path, *words, **settings)

    @property
    def log(self):
        return self._log_path.read_text()

    def finish(self):
        out, _ = self.process.communicate(timeout=PATIENCE)
        return commands.Result(self.process.returncode, out, self.log)


@pytest.fixture
def start_command(tmp_path):
    """Start a command with the stand-in model in a process. It is killed when the test ends."""
    started = []

    def start(*words, **settings):
        started.append(Command(tmp_path / f"command-{len(started)}.log", *words, **settings))
        return started[-1]

    yield start
    for command in started:
        command.process.kill()
        command.process.wait()
        command.process.stdout.close()
        print(command.log)  # pytest shows this if the test failed.
