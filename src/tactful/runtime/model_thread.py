"""The one thread that loads and runs the model, so that the event loop never waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


class ModelThread:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._latest: Future[Any] | None = None

    @property
    def is_busy(self) -> bool:
        """A busy thread cannot be interrupted, and would keep Python from exiting."""
        return self._latest is not None and not self._latest.done()

    async def run(self, call: Callable[[], Result]) -> Result:
        self._latest = future = self._executor.submit(call)
        return await asyncio.wrap_future(future)
