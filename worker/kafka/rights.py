"""Asks a broker which topics exist and what this login may do. Nothing is read or written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Final, Literal

from aiokafka import errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from tactful.worker.kafka.problems import Problem
from tactful.worker.patches.sasl import Connection
from tactful.worker.settings import WorkerSettings

Right = Literal["Read", "Write"]
_BITS: Final[Mapping[Right, int]] = {"Read": 1 << 3, "Write": 1 << 4}
_TEXT: Final = String("utf-8")


@dataclass(frozen=True)
class Need:
    """A topic, the flag that names it, and what is to be done with it."""

    topic: str
    flag: str
    rights: tuple[Right, ...]


@dataclass(frozen=True)
class Topic:
    partitions: int = 0  # 0 if it does not exist.
    is_hidden: bool = False
    # A bit for each right; 0 if the broker does not tell.
    granted: int = 0


def worker_needs(settings: WorkerSettings) -> list[Need]:
    return [
        Need(settings.input_topic, "--input-topic", ("Read",)),
        Need(settings.output_topic, "--output-topic", ("Write",)),
        Need(settings.dead_letter_topic, "--dead-letter-topic", ("Write",)),
    ]


async def describe_topic(broker: Connection, name: str, *, auto_create: bool = False) -> Topic:
    try:
        response = await broker.send(_RightsRequest(name, auto_create))
    except NotImplementedError:  # Before Kafka 2.3.
        response = await broker.send(MetadataRequest([name], auto_create))
    code, _, _, partitions, *granted = response.topics[0]
    is_hidden = errors.for_code(code) is errors.TopicAuthorizationFailedError
    return Topic(len(partitions), is_hidden, max([0, *granted]))


def topic_problem(need: Need, topic: Topic) -> Problem | None:
    if topic.is_hidden:
        return _not_allowed([*need.rights, "Describe"], f"topic {need.topic}", need.flag)
    if not topic.partitions:
        return missing_topic(need)
    lacking = [right for right in need.rights if topic.granted and not topic.granted & _BITS[right]]
    return _not_allowed(lacking, f"topic {need.topic}", need.flag) if lacking else None


def missing_topic(need: Need) -> Problem:
    return Problem(
        "missing topic",
        f"topic {need.topic} does not exist. Create it, or name another in {need.flag}.",
    )


async def require(broker: Connection, need: Need) -> Topic:
    topic = await describe_topic(broker, need.topic)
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


# Version 8 of Metadata is the first to list a topic's rights (KIP-430). aiokafka stops at 5.
class _RightsResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    _PARTITIONS = Array(
        *(("error_code", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32)),
        *(("replicas", Array(Int32)), ("isr", Array(Int32)), ("offline", Array(Int32))),
    )
    _TOPICS = Array(
        *(("error_code", Int16), ("topic", _TEXT), ("is_internal", Boolean)),
        *(("partitions", _PARTITIONS), ("topic_rights", Int32)),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("cluster_rights", Int32),
    )


class _RightsRequestStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _RightsResponse
    SCHEMA = Schema(
        ("topics", Array(_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_rights", Boolean),
        ("include_topic_rights", Boolean),
    )


class _RightsRequest(Request[_RightsRequestStruct]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str, auto_create: bool) -> None:
        self._fields = [topic], auto_create, False, True

    def build(self, request_struct_class: type[_RightsRequestStruct]) -> _RightsRequestStruct:
        return request_struct_class(*self._fields)
