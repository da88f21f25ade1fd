"""Plans a backfill, and follows it. Its group's offsets are all the state that it has."""

import asyncio
import hashlib
import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Final

from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError

from tactful.errors import TactfulError, UsageError
from tactful.worker.kafka.connectivity import reach_cluster
from tactful.worker.kafka.rights import Need, group_problem, require
from tactful.worker.repair.offset_ranges import BackfillRange, milliseconds
from tactful.worker.repair.topic_scan import answered, open_consumer
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_PROGRESS_SECONDS: Final = 5
# With another value for any of these, it is another backfill.
_IDENTITY: Final = {"input_topic", "output_topic", "model", "route", "policy"}


@dataclass(frozen=True)
class Plan:
    """The offsets to label, by partition. A partition that is left out has an empty range."""

    ranges: Mapping[int, range]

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
    async with reach_cluster(settings) as broker:
        topic = await require(broker, Need(settings.input_topic, "--input-topic", ("Read",)))
        if problem := await group_problem(broker, settings.group):
            raise problem
    if (last := max(wanted.named_partitions, default=0)) >= topic.partitions:
        raise UsageError(f"topic {settings.input_topic} has no partition {last}")
    partitions = [TopicPartition(settings.input_topic, key) for key in range(topic.partitions)]
    async with open_consumer(settings, settings.group) as consumer:
        consumer.assign(partitions)
        consumer.pause(*partitions)
        plan = await answered(settings, _plan(consumer, partitions, wanted))
        committed = await answered(settings, _committed(consumer, settings, plan))
        starts = {
            TopicPartition(settings.input_topic, partition): offsets.start
            for partition, offsets in plan.ranges.items()
            if committed.get(partition, -1) < offsets.start
        }
        try:
            if starts:
                await answered(settings, consumer.commit(starts))
        except CommitFailedError:
            raise TactfulError(
                f"group {settings.group} is in use: this backfill is running, or was killed"
                f" less than {settings.session_timeout:g} s ago."
            ) from None
    return plan, plan.done(committed)


async def count_done(settings: WorkerSettings, plan: Plan) -> int:
    async with open_consumer(settings, settings.group) as consumer:
        return plan.done(await answered(settings, _committed(consumer, settings, plan)))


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


async def _plan(consumer: Any, partitions: list[TopicPartition], wanted: BackfillRange) -> Plan:
    firsts = await consumer.beginning_offsets(partitions)
    ends = await consumer.end_offsets(partitions)

    async def offsets_at(time: datetime | None, otherwise: dict[Any, int]) -> dict[Any, int]:
        if time is None:
            return otherwise
        found = await consumer.offsets_for_times(dict.fromkeys(partitions, milliseconds(time)))
        return {key: found[key].offset if found[key] else ends[key] for key in partitions}

    since, until = await offsets_at(wanted.since, firsts), await offsets_at(wanted.until, ends)
    ranges = {}
    for key in partitions:
        if wanted.partition and key.partition not in wanted.partition:
            continue
        start, stop = wanted.offsets_of(key.partition)
        if start is not None and start < firsts[key]:
            log.warning("partition %d now begins at offset %d", key.partition, firsts[key])
        # An end that is not there yet would be waited for, perhaps for ever.
        stop = min(until[key] if stop is None else stop, ends[key])
        start = max(since[key] if start is None else start, firsts[key])
        if start < stop:
            ranges[key.partition] = range(start, stop)
    return Plan(ranges)


async def _committed(consumer: Any, settings: WorkerSettings, plan: Plan) -> dict[int, int]:
    # The public `committed` makes a request for each partition.
    partitions = [TopicPartition(settings.input_topic, key) for key in plan.ranges]
    found = await consumer._coordinator.fetch_committed_offsets(partitions)
    return {partition.partition: position.offset for partition, position in found.items()}
