"""The threads that load and run the model, so that the event loop never waits for it."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Final, TypeVar

Result = TypeVar("Result")

# On a busy core, Linux gives such a thread a quarter of the time, and not half.
_NICENESS: Final = 5


class ModelThreads:
    """A thread is started only when all the others are busy."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(thread_name_prefix="model")
        self._background = ThreadPoolExecutor(None, "background", _give_way)
        self._running: set[Future[Any]] = set()

    @property
    def is_busy(self) -> bool:
        """A busy thread cannot be interrupted, and would keep Python from exiting."""
        return bool(self._running)

    async def run(self, call: Callable[[], Result], *, in_background: bool = False) -> Result:
        executor = self._background if in_background else self._executor
        self._running.add(future := executor.submit(call))
        future.add_done_callback(self._running.discard)
        return await asyncio.wrap_future(future)


def _give_way() -> None:
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        with suppress(OSError):
            os.nice(_NICENESS)
