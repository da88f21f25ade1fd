"""Keeps a worker out of a group whose verdicts go to another topic."""

from aiokafka import TopicPartition
from aiokafka.protocol.admin import DescribeGroupsRequest

from tactful.worker.kafka.bookmarks import Commit, read_commit
from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.kafka.checks.rights import describe_topic
from tactful.worker.patches.consumer import Consumer
from tactful.worker.settings import WorkerSettings


async def read_commits(consumer: Consumer, topic: str) -> dict[int, Commit]:
    """The group's commits in every partition of a topic."""
    partitions = (await describe_topic(consumer.ask_coordinator, topic)).partitions
    found = await consumer.commits(topic, range(partitions))
    return {partition: read_commit(*commit) for partition, commit in found.items()}


async def require_own_output(
    settings: WorkerSettings, consumer: Consumer, *, is_member: bool = False
) -> None:
    """Raise if the group writes elsewhere: that topic would lose the posts that we take."""
    commits = (await read_commits(consumer, settings.input_topic)).values()
    outputs = {commit.bookmark.output_topic for commit in commits if commit.bookmark}
    if others := sorted(outputs - {settings.output_topic, settings.move_from}):
        raise _problem(settings, f"topic {others[0]}", others[0])
    # Release 0.1 leaves no bookmarks. If it is at work and our topic is empty, it has another.
    has_unmarked_work = not outputs and any(commit.offset for commit in commits)
    if (
        has_unmarked_work
        and not (is_member or settings.move_from)
        and await _has_members(consumer, settings.group)
        and await _was_never_written(consumer, settings.output_topic)
    ):
        raise _problem(settings, "another topic", "THAT_TOPIC")


async def _has_members(consumer: Consumer, group: str) -> bool:
    response = await consumer.ask_coordinator(DescribeGroupsRequest([group]))
    return any(one["members"] for one in response.to_object()["groups"])


async def _was_never_written(consumer: Consumer, topic: str) -> bool:
    count = (await describe_topic(consumer.ask_coordinator, topic)).partitions
    ends = await consumer.end_offsets([TopicPartition(topic, number) for number in range(count)])
    return not any(ends.values())


def _problem(settings: WorkerSettings, where: str, name: str) -> Problem:
    return Problem(
        "wrong group",
        f"group {settings.group} writes its verdicts to {where}, not to {settings.output_topic}."
        f" To run beside it, give another --group. To move it, add --move-from {name}.",
    )
