"""Times the stages of one batch."""

from collections.abc import Callable
from time import perf_counter

OnStage = Callable[[str, float], None]
Progress = Callable[[], None]


def ignore() -> None:
    """For a caller that does not follow progress."""


class StageClock:
    def __init__(self, on_stage: OnStage | None = None) -> None:
        self._on_stage = on_stage
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Report the time since the last lap as spent on `stage`."""
        if self._on_stage:
            now = perf_counter()
            self._on_stage(stage, now - self._last)
            self._last = now
