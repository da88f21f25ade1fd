"""The threads that load and run the model, so that the event loop never waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


class ModelThreads:
    """A thread is started only when all the others are busy."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(thread_name_prefix="model")
        self._running: set[Future[Any]] = set()

    @property
    def is_busy(self) -> bool:
        """A busy thread cannot be interrupted, and would keep Python from exiting."""
        return bool(self._running)

    async def run(self, call: Callable[[], Result]) -> Result:
        self._running.add(future := self._executor.submit(call))
        future.add_done_callback(self._running.discard)
        return await asyncio.wrap_future(future)
