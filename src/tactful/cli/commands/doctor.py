"""`tactful doctor`: would a worker with these settings start, and if not, why?"""

import argparse
import asyncio
import logging
from collections.abc import AsyncIterator

from tactful.cli.flags import add_flags, read_flags
from tactful.worker.kafka.checks.problems import Caution, Problem
from tactful.worker.settings import WorkerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It takes the worker's flags and variables, and changes nothing."
    add_flags(parser, WorkerSettings)


def run(args: argparse.Namespace) -> int:
    settings = read_flags(args, WorkerSettings)
    from tactful.runtime.logs import configure_logging
    from tactful.worker.repair import doctor  # Not for --help.

    configure_logging(settings)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # The findings say it better.
    passed = asyncio.run(_show_all(doctor.check_cluster(settings)))
    passed += map(_show, doctor.check_registry(settings))
    passed += map(_show, doctor.check_model(settings))
    return 0 if all(passed) else 1


async def _show_all(findings: AsyncIterator[str | Problem]) -> list[bool]:
    return [_show(finding) async for finding in findings]


def _show(finding: str | Problem) -> bool:
    passed = not isinstance(finding, Problem)
    mark = "warn" if isinstance(finding, Caution) else "ok  " if passed else "FAIL"
    print(mark, finding, flush=True)
    return passed
