"""Finds the command, and turns its errors into a message and an exit code.

Only the chosen command is imported.
"""

import errno
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from tactful.cli.strict_parser import StrictParser
from tactful.errors import TactfulError

COMMANDS = {
    "demo": "Run the worker on an embedded broker and watch it label posts",
    "worker": "Label posts from Kafka to Kafka",
    "serve": "Label posts over HTTP, also for Perspective and OpenAI clients",
    "classify": "Label posts from a file or standard input",
    "explain": "Show why a text gets its verdict",
    "sample": "Draw posts for people to label",
    "evaluate": "Score a model on labelled posts",
    "calibrate": "Fit thresholds to your own labels",
    "compare": "Show which labels change between two models or policies",
    "train": "Train a model, or fine-tune the default one",
    "doctor": "Check the broker, the rights, the topics and the model",
    "dead-letters": "List or replay dead letters",
    "backfill": "Label a range of past posts, then exit",
}
_TRAINING_PACKAGES = {"matplotlib", "onnx", "scipy", "sklearn", "torch", "transformers"}

_WRITE_FAILURES = {
    errno.EBADF: "it is closed",
    **{code: os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)},
}


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_outputs()
    try:
        code = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except TactfulError as error:
        print(f"tactful: {error}", file=sys.stderr)
        return error.exit_code
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_PACKAGES:
            raise
        print(f"tactful: this needs {error.name}: install the [train] extra.", file=sys.stderr)
        return 2
    except BrokenPipeError:  # The reader has what it wanted.
        _discard_output()
        return 0
    except OSError as error:
        if error.errno not in _WRITE_FAILURES:
            raise
        print(f"tactful: cannot write the output: {_WRITE_FAILURES[error.errno]}", file=sys.stderr)
        _discard_output()
        return 1
    except KeyboardInterrupt:
        return 130
    return code


def _prepare_outputs() -> None:
    # A closed one is None, so `print` would drop results, and send errors to standard output.
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")  # Each write fails.
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may lack a post's letters.
        sys.stdout.reconfigure(errors="backslashreplace")


def _discard_output() -> None:
    """Without this, the flush at exit fails again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(argv: list[str]) -> int:
    parser = StrictParser(
        prog="tactful",
        description="Label offensive and harmful posts in ten languages.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if argv[:1] == [name]:
            module = import_module(f"tactful.cli.commands.{name.replace('-', '_')}")
            module.configure(command)
            return int(module.run(command.parse_args(argv[1:])))
    if not parser.parse_args(argv).version:
        parser.print_help(sys.stderr)
        return 2
    print(import_module("importlib.metadata").version("tactful"))
    return 0
