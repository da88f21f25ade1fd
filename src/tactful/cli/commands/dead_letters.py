"""`tactful dead-letters`: see what the worker could not read, and give it another try."""

import argparse
import asyncio
import signal
import sys
from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from tactful.cli.flags import add_flags, read_flags
from tactful.errors import UsageError
from tactful.worker.repair.offset_ranges import LetterFilter
from tactful.worker.security.connection import ConnectionSettings
from tactful.worker.settings import WorkerSettings

if TYPE_CHECKING:
    from tactful.worker.repair.dead_letter_queue import Letter

_WORKER_FLAGS = {
    *ConnectionSettings.model_fields,
    *("input_topic", "dead_letter_topic", "connect_timeout", "log_level"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "replay"],
        default="list",
        help="replay sends letters back to the input topic, each one once (default: list)",
    )
    parser.add_argument("--dry-run", action="store_true", help="show what a replay would do")
    # Not the worker's setting: TACTFUL_INCLUDE_TEXT must not put posts on a terminal.
    parser.add_argument(
        "--include-text", action="store_true", dest="show_text", help="show each key and value"
    )
    add_flags(parser, LetterFilter)
    add_flags(parser, WorkerSettings, skip=WorkerSettings.model_fields.keys() - _WORKER_FLAGS)


def run(args: argparse.Namespace) -> int:
    settings, wanted = read_flags(args, WorkerSettings), read_flags(args, LetterFilter)
    if args.dry_run and args.action != "replay":
        raise UsageError("--dry-run goes with `tactful dead-letters replay`")
    from tactful.runtime.logs import configure_logging  # Not for --help: it loads aiokafka.
    from tactful.worker.repair.replay import list_letters, replay_letters

    configure_logging(settings)
    report = _Report(show_text=args.show_text)
    if args.action == "list":
        work = list_letters(settings, wanted, report.show)
    else:
        work = replay_letters(settings, wanted, report.show, dry_run=args.dry_run)
    # SIGTERM ends a replay as Ctrl-C does: after the batch in hand and its receipt.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if foreign_records := asyncio.run(work):
        print(f"passed over {foreign_records:,} records that are no dead letters", file=sys.stderr)
    print(report.summary(), file=sys.stderr)
    if args.dry_run:
        print(f"dry run: would replay {report.states['ready']:,}", file=sys.stderr)
    if report.states["too_large"]:
        print(f"raise max.message.bytes of {settings.input_topic}, and retry", file=sys.stderr)
        return 1
    return 0


class _Report:
    def __init__(self, *, show_text: bool) -> None:
        self._show_text = show_text
        self._reasons: Counter[str] = Counter()
        self.states: Counter[str] = Counter()

    def show(self, letter: "Letter") -> None:
        record, origin = letter.record, letter.origin
        line = {
            "letter": letter.place,
            "time": datetime.fromtimestamp((record.timestamp or 0) / 1000, UTC),
            "state": letter.state,
            "reason": letter.reason,
            "detail": letter.detail,
            "attempts": letter.attempts,
            "bytes": len(record.value or b""),
            "source": {
                "topic": origin.topic,
                "partition": origin.partition,
                "offset": origin.offset,
            },
        }
        if self._show_text:
            line |= {"key": _as_text(record.key), "value": _as_text(record.value)}
        sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
        self._reasons[letter.reason] += 1
        self.states[letter.state] += 1

    def summary(self) -> str:
        counts = (
            ", ".join(f"{count:,} {name}" for name, count in counter.most_common())
            for counter in (self._reasons, self.states)
            if counter
        )
        return "; ".join([f"{self.states.total():,} dead letters", *counts])


def _as_text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
