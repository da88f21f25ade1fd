"""Reads a topic without joining a group or committing, for the commands that repair and sample."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Collection, Iterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from tactful.errors import TactfulError
from tactful.runtime.logs import describe
from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.kafka.checks.rights import Need, require
from tactful.worker.kafka.records import Record
from tactful.worker.patches.consumer import Consumer
from tactful.worker.repair.offset_ranges import milliseconds
from tactful.worker.security.connectivity import connect_to_cluster
from tactful.worker.settings import WorkerSettings

Result = TypeVar("Result")


def scan_topic(
    settings: WorkerSettings,
    topic: str,
    flag: str,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Record]:
    """The records that a topic holds now, partition by partition. Errors name it by its `flag`."""

    async def batches() -> AsyncGenerator[list[Record]]:
        partitions = await _readable_partitions(settings, topic, flag)
        async with open_consumer(settings) as consumer:
            consumer.assign(partitions)
            bounds = await within_timeout(settings, find_bounds(consumer, partitions, since, until))
            for partition, offsets in bounds.items():
                async for records in read_range(settings, consumer, partition, offsets):
                    yield records

    async def next_batch() -> list[Record] | None:
        return await anext(source, None)

    source = batches()
    with asyncio.Runner() as runner:
        try:
            while (records := runner.run(next_batch())) is not None:
                yield from records
        finally:
            runner.run(source.aclose())


def fetch_records(
    settings: WorkerSettings, topic: str, flag: str, places: Collection[tuple[int, int]]
) -> dict[tuple[int, int], Record]:
    """By (partition, offset), the records at those places. One that is gone is left out."""

    async def fetch() -> dict[tuple[int, int], Record]:
        partitions, found = await _readable_partitions(settings, topic, flag), {}
        async with open_consumer(settings) as consumer:
            consumer.assign(partitions)
            bounds = await within_timeout(settings, find_bounds(consumer, partitions))
            for number, offset in sorted(set(places)):
                if offset in bounds.get(partition := TopicPartition(topic, number), ()):
                    wanted = range(offset, offset + 1)
                    async for records in read_range(settings, consumer, partition, wanted):
                        found[number, offset] = records[0]
        return found

    return asyncio.run(fetch())


async def within_timeout(settings: WorkerSettings, request: Awaitable[Result]) -> Result:
    """aiokafka retries for ever in an outage, and a command has to end."""
    try:
        async with asyncio.timeout(settings.stall_timeout):
            return await request
    except TimeoutError:
        raise Problem(
            "unreachable broker",
            f"no answer from {settings.brokers} for {settings.stall_timeout:g} s. Try again.",
        ) from None


@asynccontextmanager
async def open_consumer(
    settings: WorkerSettings, group: str | None = None
) -> AsyncIterator[Consumer]:
    """A consumer that is given its partitions by hand. It needs a group only for offsets."""
    consumer = Consumer(settings, group_id=group, auto_offset_reset="earliest")
    try:
        await within_timeout(settings, consumer.start())
        yield consumer
    except (KafkaError, TimeoutError) as error:
        raise TactfulError(f"Kafka failed: {describe(error)}") from None
    finally:
        await asyncio.wait([asyncio.create_task(consumer.stop())], timeout=5)


async def find_bounds(
    consumer: Consumer,
    partitions: list[TopicPartition],
    since: datetime | None = None,
    until: datetime | None = None,
) -> dict[TopicPartition, range]:
    """The offsets of each partition, from its first record at one time to its first at another."""
    firsts = await consumer.beginning_offsets(partitions)
    ends = await consumer.end_offsets(partitions)

    async def offsets_at(time: datetime) -> dict[TopicPartition, int]:
        found = await consumer.offsets_for_times(dict.fromkeys(partitions, milliseconds(time)))
        return {key: found[key].offset if found[key] else ends[key] for key in partitions}

    starts = await offsets_at(since) if since else firsts
    stops = await offsets_at(until) if until else ends
    return {key: range(starts[key], stops[key]) for key in partitions}


async def read_range(
    settings: WorkerSettings, consumer: Consumer, partition: TopicPartition, offsets: range
) -> AsyncIterator[list[Record]]:
    """A partition's records at these offsets, in batches that are never empty."""

    async def more(position: int) -> list[Record]:
        # The position also moves on, with no record, past transaction markers.
        while not (fetched := await consumer.getmany(timeout_ms=200, max_records=1000)):
            if await consumer.position(partition) > position:
                return []
        return list(fetched[partition])

    if consumer.assignment() != {partition}:
        consumer.assign([partition])
    consumer.seek(partition, offsets.start)
    while (position := await within_timeout(settings, consumer.position(partition))) < offsets.stop:
        records = await within_timeout(settings, more(position))
        if wanted := [record for record in records if record.offset in offsets]:
            yield wanted


async def _readable_partitions(
    settings: WorkerSettings, topic: str, flag: str
) -> list[TopicPartition]:
    async with connect_to_cluster(settings) as broker:
        count = (await require(broker, Need(topic, flag, ("Read",)))).partitions
    return [TopicPartition(topic, number) for number in range(count)]
