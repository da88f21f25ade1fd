"""Checks all that a worker needs in order to start, and changes nothing."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeAlias

from aiokafka.errors import KafkaConnectionError

from tactful.errors import TactfulError
from tactful.events.codecs import connect_registry
from tactful.posts import Post
from tactful.runtime.loading import load_moderator
from tactful.runtime.logs import describe
from tactful.worker.kafka.checks.group import require_own_output
from tactful.worker.kafka.checks.problems import Caution, Problem
from tactful.worker.kafka.checks.rights import (
    describe_topic,
    group_problem,
    topic_problem,
    worker_needs,
)
from tactful.worker.kafka.checks.topic_configs import check_configs, read_config
from tactful.worker.patches.sasl import Connection
from tactful.worker.repair.topic_scan import open_consumer, within_timeout
from tactful.worker.security.connectivity import Broker, lost, open_broker
from tactful.worker.settings import WorkerSettings

# A line that says what is in order, a risk, or a problem.
Finding: TypeAlias = str | Caution | Problem


async def check_cluster(settings: WorkerSettings) -> AsyncIterator[Finding]:
    """Try every broker, by the address given and by its own, then the topics and the group."""
    with ExitStack() as stack:
        opened = await _open_all(settings, settings.addresses, stack, advertised=False)
        brokers = [one for one in opened.values() if isinstance(one, Broker)]
        others = [one for broker in brokers[:1] for one in broker.advertised if one not in opened]
        opened |= await _open_all(settings, others, stack, advertised=True)
        how = " with ".join(filter(None, [settings.protocol, settings.mechanism]))
        for address, one in opened.items():
            yield one if isinstance(one, Problem) else f"broker {address} answers over {how}"
        if not brokers:
            return
        try:
            async for finding in _check_topics(settings, brokers[0].connection):
                yield finding
            is_whole = not any(isinstance(one, Problem) for one in opened.values())
            yield await _check_group(settings, brokers[0].connection, ask_coordinator=is_whole)
        except (KafkaConnectionError, TimeoutError):
            yield lost(brokers[0].connection)


def check_registry(settings: WorkerSettings) -> Iterator[Finding]:
    if settings.schema_registry:
        try:
            connect_registry(settings)
            yield "the schema registry answers"
        except TactfulError as error:
            yield Problem("schema registry", str(error))


def check_model(settings: WorkerSettings) -> Iterator[Finding]:
    """Load the model and label a post: first without a GPU, so that the two are told apart."""
    options = settings.model_copy(update={"device": "cpu"})
    try:
        model, _ = _try_model(options)
        yield f"model {model} loads and labels a post"
    except Exception as error:  # A runtime raises its own kinds at a file that it cannot use.
        yield Problem("broken model", _advice(error, "Check --model, --route and --policy."))
        options = options.model_copy(update={"model": None, "route": [], "policy": None})
    if settings.device == "cpu":
        return
    try:
        _, on_gpu = _try_model(options.model_copy(update={"device": settings.device}))
        yield f"the model runs on the {'GPU' if on_gpu else 'CPU'}"
    except Exception as error:
        yield Problem("missing GPU", _advice(error, "Check the driver, or use --device cpu."))


async def _open_all(
    settings: WorkerSettings, addresses: Sequence[str], stack: ExitStack, *, advertised: bool
) -> dict[str, Broker | Problem]:
    async def attempt(address: str) -> Broker | Problem:
        try:
            seconds = settings.connect_timeout
            broker = await open_broker(settings, address, seconds, advertised=advertised)
        except Problem as problem:
            return problem
        stack.callback(broker.connection.close)
        return broker

    return dict(zip(addresses, await asyncio.gather(*map(attempt, addresses)), strict=True))


async def _check_topics(settings: WorkerSettings, broker: Connection) -> AsyncIterator[Finding]:
    usable = {}
    for need in worker_needs(settings):
        topic = await describe_topic(broker.send, need.topic)
        if problem := topic_problem(need, topic):
            yield problem
            continue
        usable[need.topic] = topic
        rights = "allows" if topic.granted else "the broker does not say if it allows"
        yield f"topic {need.topic} exists, and {rights} {' and '.join(need.rights)}"
    configs = {name: await read_config(broker.send, name) for name in usable}
    for finding in check_configs(settings, usable, configs):
        yield finding


async def _check_group(
    settings: WorkerSettings, broker: Connection, *, ask_coordinator: bool
) -> Finding:
    """The coordinator would be waited for, so it is asked only if every broker answers."""
    if problem := await group_problem(broker, settings.group):
        return problem
    try:
        if ask_coordinator:
            async with open_consumer(settings, settings.group) as consumer:
                await within_timeout(settings, require_own_output(settings, consumer))
    except TactfulError as error:
        return error if isinstance(error, Problem) else Problem("unreachable broker", str(error))
    return f"group {settings.group} allows Read"


def _try_model(settings: WorkerSettings) -> tuple[str, bool]:
    moderator = load_moderator(settings)
    moderator.moderate([Post(id="1", text="have a nice day")])
    return moderator.model_id, moderator.gpu_memory_bytes() > 0


def _advice(error: Exception, remedy: str) -> str:
    what = str(error) if isinstance(error, TactfulError) else f"{describe(error)} on loading it."
    return f"{what} {remedy}"
