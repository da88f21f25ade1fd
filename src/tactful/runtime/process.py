"""How a process that runs a model beside an event loop starts and ends."""

import faulthandler
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tactful.errors import TactfulError
from tactful.runtime.model_threads import ModelThreads
from tactful.runtime.settings import Settings

log = logging.getLogger(__name__)


def exit_code_of(run: Callable[[Settings], None], settings: Settings) -> int:
    """Run a service for a command. With JSON logs, its last error has to be JSON too."""
    try:
        run(settings)
    except TactfulError as error:
        if settings.log_format != "json":
            raise
        log.error("%s", error)
        return error.exit_code
    return 0


@contextmanager
def owning_process(threads: ModelThreads) -> Iterator[None]:
    """If the model still runs when the block ends, nothing else can stop it: the process exits."""
    # The loop needs the interpreter for moments at a time; by default each wait is 5 ms.
    sys.setswitchinterval(0.001)
    try:
        yield
    except TactfulError as error:
        if threads.is_busy:
            log.error("%s", error)
            os._exit(error.exit_code)
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()
    if threads.is_busy:
        os._exit(0)


def exit_after(seconds: float) -> None:
    """Print every thread's stack and exit 1, unless this is called again in time.

    It works even while native code hangs with the interpreter's lock, as no Python code does.
    """
    faulthandler.dump_traceback_later(seconds, exit=True)
