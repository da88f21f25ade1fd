"""A Faust transport whose events are chunks of records, and an app that runs on nothing else.

Stock Faust spends over 50 microseconds on an event, commits past events that are not finished,
and drops fetched records in a rebalance. So this transport leaves fetching, rebalancing and
committing to `Reader`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from itertools import count
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, AppT, ConsumerMessage, Message, ServiceT
from mode import Service

from tactful.worker.kafka.reader import Reader


class ChunkApp(faust.App):
    """Takes the events of one topic from `reader`, and gives any error to `on_failure`."""

    mundane_level = "debug"

    def __init__(
        self,
        topic: str,
        reader: Reader,
        on_failure: Callable[[BaseException], None],
        **settings: Any,
    ) -> None:
        super().__init__("tactful", loop=asyncio.get_running_loop(), **settings)
        self.input_topic, self.reader, self.on_failure = topic, reader, on_failure
        self.finalize()
        self.transport = _ChunkTransport(self.conf.broker_consumer, self, loop=self.loop)

    def on_init_dependencies(self) -> Iterable[ServiceT]:
        """No producer, web server or tables: recovering tables is what seeks in a rebalance."""
        self.tables._tables_registered.set()  # type: ignore[attr-defined]
        self.flow_control.resume()
        return [self.consumer, self.agents, self.topics]

    async def on_first_start(self) -> None:
        """Faust would create a data folder here, and the disk may be read-only."""

    async def on_started(self) -> None:
        """Faust would wait for tables here."""

    def _crash(self, reason: BaseException) -> None:
        self.on_failure(reason)


class ChunkSchema(faust.Schema):  # type: ignore[type-arg]
    """Leaves a chunk as it is."""

    def loads_key(self, app: AppT, message: Message, **_: Any) -> Any:
        return None

    def loads_value(self, app: AppT, message: Message, **_: Any) -> Any:
        return message.value


class _ChunkConsumer(driver.Consumer):
    app: ChunkApp
    mundane_level = "debug"

    def _new_consumer_thread(self) -> Any:
        """The model has the thread, so the event loop is free to fetch and send heartbeats."""
        return Service(loop=self.loop)

    async def subscribe(self, topics: Iterable[str]) -> None:
        await self._reporting(self.app.reader.join(self._on_assigned))
        self.add_future(self._reporting(self._deliver()))

    def ack(self, message: Message) -> bool:
        message.acked = True
        self.app.reader.finish(message.value)  # type: ignore[arg-type]
        message.value = None  # Faust holds on to its latest event.
        return True

    async def commit(self, *_: Any, **__: Any) -> bool:
        await self._reporting(self.app.reader.commit())
        return True

    async def verify_all_partitions_active(self) -> None:
        """This check only logs, and cannot fire in an outage. `Reader.check` replaces it."""

    async def _on_assigned(self, partitions: Collection[int]) -> None:
        assigned = {TP(self.app.input_topic, partition) for partition in partitions}
        await self.app.topics.on_partitions_assigned(assigned)

    async def _deliver(self) -> None:
        for number in count():
            chunk = await self.app.reader.next_chunk()
            message = ConsumerMessage(
                topic=self.app.input_topic,
                partition=next(iter(chunk.records)),
                offset=number,
                timestamp=0,
                timestamp_type=0,
                headers=None,
                key=None,
                value=chunk,  # type: ignore[arg-type]
                checksum=None,
                serialized_value_size=chunk.size,
                generation_id=self.app.consumer_generation_id,
            )
            await self.callback(message)

    async def _reporting(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.app.on_failure(error)


class _ChunkTransport(driver.Transport):
    Consumer = _ChunkConsumer
