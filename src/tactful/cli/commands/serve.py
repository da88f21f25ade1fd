"""`tactful serve`: label posts over HTTP."""

import argparse

from tactful.cli.flags import add_flags, read_flags
from tactful.runtime.process import exit_code_of
from tactful.server.settings import ServerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Every flag is also an environment variable: --port is TACTFUL_PORT."
    add_flags(parser, ServerSettings)


def run(args: argparse.Namespace) -> int:
    settings = read_flags(args, ServerSettings)
    from tactful.server.service import run_server  # aiohttp is slow to import; --help is not.

    return exit_code_of(run_server, settings)
