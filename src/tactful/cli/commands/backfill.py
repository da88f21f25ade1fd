"""`tactful backfill`: the worker, on a range of past posts and in a group of its own."""

import argparse
import asyncio
import logging

from tactful.cli.flags import add_flags, read_flags
from tactful.errors import TactfulError
from tactful.worker.repair.offset_ranges import BackfillRange
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It takes the worker's flags and variables. Its group is GROUP.backfill.ID, so the live"
        " workers' offsets stay as they are. The same command resumes where it stopped."
    )
    add_flags(parser, BackfillRange)
    # A live worker on this host may hold the usual port.
    add_flags(parser, WorkerSettings, presets={"metrics_port": 0})


def run(args: argparse.Namespace) -> int:
    settings, wanted = read_flags(args, WorkerSettings), read_flags(args, BackfillRange)
    from tactful.runtime.logs import configure_logging
    from tactful.worker.repair import backfill  # Faust is slow to import; --help is not.
    from tactful.worker.service import run_worker

    configure_logging(settings)
    settings = backfill.in_own_group(settings, wanted)
    plan, before = asyncio.run(backfill.prepare(settings, wanted))
    for line in plan.gone:
        log.warning("%s", line)
    if not plan.size:
        print(f"nothing to do: {settings.input_topic} has no records in this range")
        return 0
    if before == plan.size:
        print(f"all {plan.size:,} records were done before; give a new --run to label them again")
        return 0
    log.info("group %s has done %d of %d records", settings.group, before, plan.size)
    with backfill.showing_progress(settings, plan, before):
        run_worker(settings, end_offsets=plan.ends)
    # Exit 0 would tell a script, or a Kubernetes Job, that the range is labelled.
    if (done := asyncio.run(backfill.count_done(settings, plan))) < plan.size:
        raise TactfulError(
            f"stopped at {done:,} of {plan.size:,} records. The same command resumes from there."
        )
    print(f"backfilled {plan.size:,} records of {settings.input_topic} to {settings.output_topic}")
    for line in plan.gone:  # The warnings may be hours up the log.
        print(line)
    return 0
