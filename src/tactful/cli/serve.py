"""`tactful serve`: label posts over HTTP."""

import argparse
import logging

from tactful.cli.flags import add_flags, read_flags
from tactful.errors import TactfulError
from tactful.server.settings import ServerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Every flag is also an environment variable: --port is TACTFUL_PORT."
    add_flags(parser, ServerSettings)


def run(args: argparse.Namespace) -> int:
    settings = read_flags(args, ServerSettings)
    from tactful.server.service import run_server  # aiohttp is slow to import; --help is not.

    try:
        run_server(settings)
    except TactfulError as error:
        if settings.log_format != "json":
            raise
        logging.getLogger(__name__).error("%s", error)  # The last line has to be JSON too.
        return error.exit_code
    return 0
