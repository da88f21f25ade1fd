"""Plans a backfill, and follows it. Its group's offsets are all the state that it has."""

import asyncio
import hashlib
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Final

from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError

from tactful.errors import TactfulError, UsageError
from tactful.worker.kafka.checks.rights import Need, group_problem, require
from tactful.worker.patches.consumer import Consumer
from tactful.worker.repair.offset_ranges import BackfillRange
from tactful.worker.repair.topic_scan import find_bounds, open_consumer, within_timeout
from tactful.worker.security.connectivity import connect_to_cluster
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_PROGRESS_SECONDS: Final = 5
# With another value for any of these, it is another backfill.
_IDENTITY: Final = {"input_topic", "output_topic", "model", "route", "policy"}


@dataclass(frozen=True)
class Plan:
    """The offsets to label, by partition. A partition that is left out has an empty range."""

    ranges: Mapping[int, range]
    # A line for each part of the range that Kafka has deleted.
    gone: Sequence[str]

    @property
    def size(self) -> int:
        return sum(map(len, self.ranges.values()))

    @property
    def ends(self) -> dict[int, int]:
        return {partition: offsets.stop for partition, offsets in self.ranges.items()}

    def done(self, committed: Mapping[int, int]) -> int:
        return sum(
            len(range(offsets.start, min(offsets.stop, committed.get(partition, 0))))
            for partition, offsets in self.ranges.items()
        )


def in_own_group(settings: WorkerSettings, wanted: BackfillRange) -> WorkerSettings:
    """The same command always gets the same group, which is how it resumes."""
    job = wanted.model_dump_json(exclude_defaults=True)
    job += settings.model_dump_json(include=_IDENTITY, exclude_defaults=True)
    digest = hashlib.sha256(job.encode()).hexdigest()[:12]
    return settings.model_copy(update={"group": f"{settings.group}.backfill.{digest}"})


async def prepare(settings: WorkerSettings, wanted: BackfillRange) -> tuple[Plan, int]:
    """Find the range, and put a new group at its start. Returns how much is done already."""
    async with connect_to_cluster(settings) as broker:
        topic = await require(broker, Need(settings.input_topic, "--input-topic", ("Read",)))
        if problem := await group_problem(broker, settings.group):
            raise problem
    if (last := max(wanted.named_partitions, default=0)) >= topic.partitions:
        raise UsageError(f"topic {settings.input_topic} has no partition {last}")
    partitions = [TopicPartition(settings.input_topic, key) for key in range(topic.partitions)]
    async with open_consumer(settings, settings.group) as consumer:
        consumer.assign(partitions)
        consumer.pause(*partitions)
        committed = await _committed(consumer, settings, range(topic.partitions))
        plan = await within_timeout(settings, _plan(consumer, partitions, wanted, committed))
        starts = {
            TopicPartition(settings.input_topic, partition): offsets.start
            for partition, offsets in plan.ranges.items()
            if committed.get(partition, -1) < offsets.start
        }
        try:
            if starts:
                await within_timeout(settings, consumer.commit(starts))
        except CommitFailedError:
            raise TactfulError(
                f"group {settings.group} is in use: this backfill is running, or was killed"
                f" less than {settings.session_timeout:g} s ago."
            ) from None
    return plan, plan.done(committed)


async def count_done(settings: WorkerSettings, plan: Plan) -> int:
    async with open_consumer(settings, settings.group) as consumer:
        return plan.done(await _committed(consumer, settings, plan.ranges))


@contextmanager
def showing_progress(settings: WorkerSettings, plan: Plan, done_before: int) -> Iterator[None]:
    """Log the group's progress from a thread, which works for any number of processes."""
    finished, started = threading.Event(), time.monotonic()

    def follow() -> None:
        while not finished.wait(_PROGRESS_SECONDS):
            with suppress(TactfulError):  # An outage is the worker's to report.
                done = asyncio.run(count_done(settings, plan))
                rate = (done - done_before) / (time.monotonic() - started)
                left = timedelta(seconds=round((plan.size - done) / rate)) if rate > 0 else None
                share = f"{done:,} of {plan.size:,} records ({100 * done // plan.size}%)"
                log.info("%s", f"{share}, about {left} left" if left else share)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


async def _plan(
    consumer: Consumer,
    partitions: list[TopicPartition],
    wanted: BackfillRange,
    committed: Mapping[int, int],
) -> Plan:
    kept = await find_bounds(consumer, partitions)
    in_time = await find_bounds(consumer, partitions, wanted.since, wanted.until)
    ranges: dict[int, range] = {}
    gone: list[str] = []
    for key in partitions:
        number, first = key.partition, kept[key].start
        if wanted.partition and number not in wanted.partition:
            continue
        start, stop = wanted.offsets_of(number)
        # An end that is not there yet would be waited for, perhaps for ever.
        stop = min(in_time[key].stop if stop is None else stop, kept[key].stop)
        if offsets := range(max(in_time[key].start, start or 0), stop):
            ranges[number] = offsets
        if first and in_time[key].start == first:
            known_starts = (one for one in (start, committed.get(number)) if one is not None)
            gone += _deleted(wanted, number, first, max(known_starts, default=None), stop)
    return Plan(ranges, gone)


def _deleted(
    wanted: BackfillRange, partition: int, first: int, start: int | None, stop: int
) -> Iterator[str]:
    """Say what is missing between `start` and `stop`, in a partition that now begins at `first`."""
    # The times of deleted records are gone with them.
    is_bound_unknown = (wanted.since and start is None) or (wanted.until and stop == first)
    if is_bound_unknown and (start or 0) < min(first, stop):
        yield (
            f"part of the range may be gone: Kafka has deleted partition {partition}"
            f" up to offset {first}, and no record that is left is older than the range"
        )
    elif start is not None and (missing := range(start, min(first, stop))):
        yield (
            f"{len(missing):,} records of the range are gone: Kafka has deleted offsets"
            f" {missing[0]} to {missing[-1]} of partition {partition}"
        )


async def _committed(
    consumer: Consumer, settings: WorkerSettings, partitions: Iterable[int]
) -> dict[int, int]:
    found = await within_timeout(settings, consumer.commits(settings.input_topic, partitions))
    return {partition: commit.offset for partition, commit in found.items()}
