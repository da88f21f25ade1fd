"""Runs tactful's commands as a user would. As a script, it is tactful with the stand-in model."""

import json
import logging
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tactful.cli.main import main


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def flags(**settings):
    """Each keyword as a flag. A list repeats it, and None leaves it out."""
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, values in settings.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]


def run_here(capture, *words, **settings):
    """A command in this process, which is quicker. Its logging and signals are put back after."""
    loggers = [logging.getLogger(name) for name in (None, "tactful", "aiokafka")]
    before = [(logger.level, list(logger.handlers)) for logger in loggers]
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        return Result(main([*words, *flags(**settings)]), *capture.readouterr())
    finally:
        signal.signal(signal.SIGTERM, on_sigterm)
        logging.captureWarnings(False)
        for logger, (level, handlers) in zip(loggers, before, strict=True):
            logger.setLevel(level)
            logger.handlers = handlers


def start(log_path, *words, stand_in=None, **settings):
    """A command in a process of its own. Standard error goes to the file."""
    with log_path.open("w") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "tests.worker.commands", *words, *flags(**settings)],
            env=os.environ | {"STAND_IN": json.dumps(stand_in or {}), "OMP_NUM_THREADS": "1"},
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )


if __name__ == "__main__":
    from tactful.worker import service
    from tests.kafka.stand_in import StandInModel

    load = partial(StandInModel, **json.loads(os.environ["STAND_IN"]))
    service.run_worker = partial(service.run_worker, load=load)
    sys.exit(main())
