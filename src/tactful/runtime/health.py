"""Tells a worker that is waiting for posts from one that is stuck."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Health:
    """What the worker is waiting for, and since when. Any thread may use it."""

    def __init__(self) -> None:
        self._since: dict[str, float] = {}

    def track(self, wait: str, is_waiting: bool, *, grace: float = 0) -> None:
        """Follow a wait that is polled. Its clock starts `grace` seconds after it is first seen."""
        if is_waiting:
            self._since.setdefault(wait, time.monotonic() + grace)
        else:
            self.end(wait)

    def progress(self, wait: str) -> None:
        self._since[wait] = time.monotonic()

    def end(self, wait: str) -> None:
        self._since.pop(wait, None)

    @contextmanager
    def waiting_for(self, wait: str) -> Iterator[None]:
        self.progress(wait)
        try:
            yield
        finally:
            self.end(wait)

    def stalled(self, seconds: float) -> str | None:
        """Describe the longest wait, if it has lasted more than `seconds`."""
        now = time.monotonic()
        wait, since = min(self._since.copy().items(), key=lambda item: item[1], default=("", now))
        return f"waited {now - since:.0f} s for {wait}" if now - since > seconds else None
