"""Logs that cannot hold a post or a secret.

An exception's message may quote whatever its raiser was given, so only the messages of known
kinds are shown. Libraries never log below WARNING: aiokafka's DEBUG lines hold whole requests.
"""

import json
import logging
import sys
import time
import traceback
from datetime import UTC, datetime
from typing import Final

from tactful.errors import TactfulError
from tactful.runtime.settings import RuntimeSettings

_REPEAT_SECONDS: Final = 10
# Libraries whose errors never quote a post or a secret.
_SAFE_ERROR_MODULES: Final = frozenset({"aiokafka.errors"})


def configure_logging(settings: RuntimeSettings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json=settings.log_format == "json"))
    handler.addFilter(_LibraryRepeats())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("tactful").setLevel(level)
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # It warns of every slow commit.
    logging.captureWarnings(True)


def describe(error: BaseException) -> str:
    """Name an error in words that are safe to show."""
    if isinstance(error, TactfulError):
        return str(error)
    name = type(error).__name__
    if any(kind.__module__ in _SAFE_ERROR_MODULES for kind in type(error).__mro__):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{name}: {error.strerror}"
    return name


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.args, tuple):
            record.args = tuple(
                describe(arg) if isinstance(arg, BaseException) else arg for arg in record.args
            )
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": record.process,
            "logger": record.name,
            # asyncio's reports go on with the repr of a task, which holds its error's message.
            "message": record.getMessage().partition("\n")[0],
        }
        trace = ""
        if record.exc_info and (error := record.exc_info[1]):
            trace = "".join(traceback.format_tb(error.__traceback__)) + describe(error)
        if self._as_json:
            return json.dumps(entry | {"traceback": trace} if trace else entry)
        line = "{time} {level} [{process}] {logger}: {message}".format_map(entry)
        return f"{line}\n{trace}" if trace else line


class _LibraryRepeats(logging.Filter):
    """In an outage aiokafka repeats itself ten times a second. One in a while is enough."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("tactful"):
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        if place in self._shown and now - self._shown[place] < _REPEAT_SECONDS:
            return False
        self._shown[place] = now
        return True
