"""Looks at a topic without joining a group, for the commands that repair."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from tactful.errors import TactfulError
from tactful.runtime.logs import describe
from tactful.worker.kafka.problems import Problem
from tactful.worker.kafka.records import Record
from tactful.worker.patches.unpacking import leave_raw
from tactful.worker.settings import WorkerSettings

Result = TypeVar("Result")


async def answered(settings: WorkerSettings, request: Awaitable[Result]) -> Result:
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
async def open_consumer(settings: WorkerSettings, group: str | None = None) -> AsyncIterator[Any]:
    """A consumer that is given its partitions by hand. It needs a group only for offsets."""
    consumer = AIOKafkaConsumer(
        **settings.client_options(),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        value_deserializer=leave_raw,
        fetch_max_bytes=4 * 2**20,
        fetch_max_wait_ms=100,
    )
    try:
        await answered(settings, consumer.start())
        yield consumer
    except (KafkaError, TimeoutError) as error:
        raise TactfulError(f"Kafka failed: {describe(error)}") from None
    finally:
        await asyncio.wait([asyncio.create_task(consumer.stop())], timeout=5)


async def read_up_to(
    settings: WorkerSettings, consumer: Any, partition: TopicPartition, end: int
) -> AsyncIterator[Record]:
    """A partition's records, from its beginning to just before `end`."""

    async def more(position: int) -> list[Record]:
        # The position also moves on, with no record, past transaction markers.
        while not (fetched := await consumer.getmany(timeout_ms=200, max_records=1000)):
            if await consumer.position(partition) > position:
                return []
        return list(fetched[partition])

    consumer.assign([partition])
    await answered(settings, consumer.seek_to_beginning(partition))
    while (position := await answered(settings, consumer.position(partition))) < end:
        for record in await answered(settings, more(position)):
            if record.offset < end:
                yield record
