"""At the start, makes sure that the three topics exist and that the worker may use them."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import Final

from aiokafka import errors
from aiokafka.protocol.admin import CreateTopicsRequest

from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.kafka.checks.rights import (
    Need,
    Topic,
    describe_topic,
    group_problem,
    missing_topic,
    topic_problem,
    worker_needs,
)
from tactful.worker.kafka.checks.topic_configs import check_configs, is_compacted, read_config
from tactful.worker.patches.sasl import Connection
from tactful.worker.security.connectivity import connect_to_cluster
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_CLUSTER_DEFAULT: Final = -1
_CREATE_SECONDS: Final = 15
# How long a topic may take to appear on a cluster that creates topics on first use.
_AUTO_CREATE_SECONDS: Final = 3


@dataclass(frozen=True)
class Topics:
    input_partitions: int
    is_output_compacted: bool


async def ensure_topics(settings: WorkerSettings) -> Topics:
    """Create whichever topic is missing, and log what is risky about them.

    Raises the first `Problem` that `tactful doctor` would show.
    """
    several = settings.processes if settings.processes > 1 else _CLUSTER_DEFAULT
    found = {}
    async with connect_to_cluster(settings) as broker:
        for need in worker_needs(settings):
            topic = await describe_topic(broker.send, need.topic)
            if not topic.partitions and not topic.is_hidden:
                topic = await _create(broker, need, settings.topic_partitions or several)
            if problem := topic_problem(need, topic):
                raise problem
            found[need.topic] = topic
        if problem := await group_problem(broker, settings.group):
            raise problem
        configs = {name: await read_config(broker.send, name) for name in found}
    for finding in check_configs(settings, found, configs):
        if isinstance(finding, Problem):
            raise finding
        log.warning("%s", finding)
    is_output_compacted = is_compacted(configs[settings.output_topic])
    return Topics(found[settings.input_topic].partitions, is_output_compacted)


async def _create(broker: Connection, need: Need, partitions: int) -> Topic:
    config = [("cleanup.policy", "delete")]  # A cluster's default may be to compact.
    request = CreateTopicsRequest(
        [(need.topic, partitions, _CLUSTER_DEFAULT, [], config)], _CREATE_SECONDS * 1000, False
    )
    try:
        outcome = errors.for_code((await broker.send(request)).topic_errors[0][1])
    except errors.IncompatibleBrokerVersion as error:
        outcome = type(error)
    created = outcome in (errors.NoError, errors.TopicAlreadyExistsError)
    deadline = time.monotonic() + (_CREATE_SECONDS if created else _AUTO_CREATE_SECONDS)
    while time.monotonic() < deadline:
        topic = await describe_topic(broker.send, need.topic, auto_create=not created)
        if topic.partitions:
            log.info("created topic %s with %d partitions", need.topic, topic.partitions)
            return topic
        if topic.is_hidden:  # How a broker refuses to create a topic on first use.
            break
        await asyncio.sleep(0.1)
    missing = missing_topic(need)
    raise Problem(
        missing.cause, f"{missing.advice} The cluster did not create it: {outcome.__name__}."
    )
