"""Asks a broker which topics exist and what this login may do. Nothing is read or written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Final, Literal

from aiokafka import errors
from aiokafka.protocol.group import HeartbeatRequest
from kafka.protocol.metadata import MetadataRequest, MetadataResponse

from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.patches.protocol import ForeignRequest, Send
from tactful.worker.patches.sasl import Connection
from tactful.worker.settings import WorkerSettings

Right = Literal["Read", "Write"]
_OPERATIONS: Final[Mapping[Right, int]] = {"Read": 3, "Write": 4}


@dataclass(frozen=True)
class Need:
    """A topic, the flag that names it, and what is to be done with it."""

    topic: str
    flag: str
    rights: tuple[Right, ...]


@dataclass(frozen=True)
class Topic:
    partitions: int  # 0 if it does not exist.
    is_hidden: bool
    # The codes of the operations that are allowed; empty before Kafka 2.3.
    granted: set[int]
    # A topic that is made again has a new id; None before Kafka 2.8.
    id: str | None
    cluster_id: str | None
    brokers: int
    # By partition, where there is a leader.
    leaders: Mapping[int, int]
    replicas: int
    fewest_in_sync: int


def worker_needs(settings: WorkerSettings) -> list[Need]:
    return [
        Need(settings.input_topic, "--input-topic", ("Read",)),
        Need(settings.output_topic, "--output-topic", ("Write",)),
        Need(settings.dead_letter_topic, "--dead-letter-topic", ("Write",)),
    ]


async def describe_topic(send: Send, name: str, *, auto_create: bool = False) -> Topic:
    request = MetadataRequest(
        topics=[MetadataRequest.MetadataRequestTopic(name=name)],
        allow_auto_topic_creation=auto_create,
        include_topic_authorized_operations=True,
    )
    response = await send(ForeignRequest(request, MetadataResponse, range(4, 13)))
    [topic] = response.topics
    partitions = topic.partitions
    return Topic(
        partitions=len(partitions),
        is_hidden=errors.for_code(topic.error_code) is errors.TopicAuthorizationFailedError,
        granted=set(topic.authorized_operations or ()),
        id=topic.topic_id and str(topic.topic_id),
        cluster_id=response.cluster_id,
        brokers=len(response.brokers),
        leaders={one.partition_index: one.leader_id for one in partitions if one.leader_id >= 0},
        replicas=min((len(one.replica_nodes) for one in partitions), default=0),
        fewest_in_sync=min((len(one.isr_nodes) for one in partitions), default=0),
    )


def topic_problem(need: Need, topic: Topic) -> Problem | None:
    if topic.is_hidden:
        return _not_allowed([*need.rights, "Describe"], f"topic {need.topic}", need.flag)
    if not topic.partitions:
        return missing_topic(need)
    lacking = [right for right in need.rights if _OPERATIONS[right] not in topic.granted]
    if topic.granted and lacking:
        return _not_allowed(lacking, f"topic {need.topic}", need.flag)
    return None


def missing_topic(need: Need) -> Problem:
    return Problem(
        "missing topic",
        f"topic {need.topic} does not exist. Create it, or name another in {need.flag}.",
    )


async def require(broker: Connection, need: Need) -> Topic:
    topic = await describe_topic(broker.send, need.topic)
    if problem := topic_problem(need, topic):
        raise problem
    return topic


async def group_problem(broker: Connection, group: str) -> Problem | None:
    # Any broker checks the right first, and a heartbeat from no member changes nothing.
    response = await broker.send(HeartbeatRequest(group, -1, "tactful-check"))
    if errors.for_code(response.error_code) is errors.GroupAuthorizationFailedError:
        return _not_allowed(["Read"], f"group {group}", "--group")
    return None


def _not_allowed(rights: Iterable[str], resource: str, flag: str) -> Problem:
    return Problem(
        "missing right",
        f"this login lacks {' and '.join(rights)} on {resource}. Add the ACL, or check {flag}.",
    )
