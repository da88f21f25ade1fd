"""`tactful worker`: label posts from Kafka to Kafka."""

import argparse

from tactful.cli.flags import add_flags, read_flags
from tactful.runtime.process import exit_code_of
from tactful.worker.settings import WorkerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Every flag is also an environment variable: --input-topic is TACTFUL_INPUT_TOPIC."
    )
    add_flags(parser, WorkerSettings)


def run(args: argparse.Namespace) -> int:
    settings = read_flags(args, WorkerSettings)
    from tactful.worker.service import run_worker  # Faust is slow to import; --help is not.

    return exit_code_of(run_worker, settings)
