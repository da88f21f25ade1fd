from contextlib import ExitStack
from itertools import count

import pytest

from tests.server.process import KEY, ServerProcess


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With the stand-in model, and a key."""
    log = tmp_path_factory.mktemp("server") / "log"
    with ServerProcess(log, stand_in={}, env={"TACTFUL_API_KEYS": f"another, {KEY}"}) as server:
        yield server.wait_until_ready()


@pytest.fixture
def start(tmp_path):
    """Starts a server of the test's own, with the stand-in model unless `stand_in` is None."""
    numbers = count()
    with ExitStack() as stack:

        def start(**settings):
            log = tmp_path / f"{next(numbers)}.log"
            return stack.enter_context(ServerProcess(log, **{"stand_in": {}} | settings))

        yield start


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    """The real clients would take a proxy from the environment, and leave this machine."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")
