"""Notices when the input's offsets stop meaning what they did, and finds where to go on.

A recreated topic has a new id. In a truncated log, a leader epoch ends before the records that were
received from it. Retention makes the broker refuse an offset. aiokafka reports none of the three.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Final

from aiokafka import TopicPartition, errors
from kafka.protocol.consumer import OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse

from tactful.errors import TactfulError
from tactful.worker.kafka.bookmarks import Bookmark, Commit, Start, choose_start
from tactful.worker.kafka.checks.rights import Topic, describe_topic
from tactful.worker.metrics import WorkerMetrics
from tactful.worker.patches.consumer import ChunkConsumer
from tactful.worker.patches.protocol import ForeignRequest
from tactful.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_ANSWER_SECONDS: Final = 5
# Before Kafka 2.8 topics have no ids. One that was seen to be missing gets this.
_DELETED: Final = "deleted"
_CONSUMER: Final = -1


class InputLog:
    """The input topic as the consumer has been reading it. A backfill gives its `end_offsets`."""

    def __init__(
        self,
        settings: WorkerSettings,
        consumer: ChunkConsumer,
        metrics: WorkerMetrics,
        end_offsets: Mapping[int, int] | None,
    ) -> None:
        self._settings, self._consumer, self._metrics = settings, consumer, metrics
        self._name, self._end_offsets = settings.input_topic, end_offsets
        self._cluster_id: str | None = None
        self._topic_id: str | None = None
        self._has_changed = self.is_missing = False

    @property
    def has_changed(self) -> bool:
        """Whether the positions are in doubt, until `go_on_from` is called."""
        return self._has_changed or bool(self._consumer.out_of_range)

    def commit_at(self, partition: int, offset: int, note: str) -> Commit:
        """The offset with its bookmark. It stops short at a change of leader not yet checked."""
        ends = self._consumer.epoch_ends[partition]
        epoch = min(ends, default=None)
        if epoch is not None and len(ends) > 1:
            offset = min(offset, ends[epoch])
        output_topic = self._settings.output_topic
        return Commit(offset, Bookmark(output_topic, self._cluster_id, self._topic_id, epoch, note))

    def has_unchecked_epochs(self, partitions: Collection[int]) -> bool:
        return any(len(self._consumer.epoch_ends[partition]) > 1 for partition in partitions)

    async def check(self, partitions: Collection[int]) -> None:
        """Compare the topic with what was read from it. Without an answer, nothing changes."""
        if not self._consumer.knows_coordinator:
            return
        with suppress(TimeoutError, errors.KafkaError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                known_id, topic = self._topic_id, await self._describe()
                if partitions and known_id == self._topic_id != topic.id:
                    self._has_changed = True
                while not self._has_changed and await self._check_epochs(topic, partitions):
                    pass

    async def find_starts(
        self, partitions: Collection[int], commits: Mapping[int, Commit]
    ) -> tuple[Topic, dict[int, Start]]:
        """Where each partition goes on. It raises a retriable KafkaError if that is not known."""
        topic = await self._describe()
        if any(partition >= topic.partitions for partition in partitions):
            raise errors.UnknownTopicOrPartitionError
        # A copy of a topic in another cluster has its own id and epochs, and translated offsets.
        commits = {
            partition: commit
            if commit.bookmark and commit.bookmark.cluster_id == topic.cluster_id
            else Commit(commit.offset)
            for partition, commit in commits.items()
        }
        epochs = {
            partition: bookmark.epoch
            for partition, (_, bookmark) in commits.items()
            if bookmark and bookmark.epoch is not None
        }
        epoch_ends = await self._epoch_ends(topic, epochs)
        if len(epoch_ends) < len(epochs):
            raise errors.LeaderNotAvailableError
        named = [TopicPartition(self._name, partition) for partition in partitions]
        starts = {}
        for (_, partition), first in (await self._consumer.beginning_offsets(named)).items():
            commit = commits.get(partition, Commit(first))
            is_refused = self._consumer.out_of_range.get(partition) == commit.offset
            epoch_end = epoch_ends.get(partition)
            starts[partition] = choose_start(
                commit, topic.id, first, epoch_end, is_refused=is_refused
            )
        return topic, starts

    def go_on_from(
        self, topic: Topic, starts: Mapping[int, Start], commits: Mapping[int, Commit]
    ) -> None:
        """Move the consumer to what `find_starts` found, and report what was lost or rewritten."""
        self._cluster_id, self._topic_id, self._has_changed = topic.cluster_id, topic.id, False
        self._consumer.out_of_range.clear()
        self._consumer.epoch_ends.clear()
        for partition, start in starts.items():
            offset, bookmark = commits.get(partition, Commit(start.offset))
            self._consumer.seek(TopicPartition(self._name, partition), start.offset)
            if start.cause == "expired":
                self._report_expired(partition, offset, start.offset)
            elif start.cause:
                self._report_rewind(partition, offset, start)
            elif bookmark and bookmark.epoch is not None and bookmark.topic_id == topic.id:
                self._consumer.epoch_ends[partition] = {bookmark.epoch: start.offset}

    async def _describe(self) -> Topic:
        topic = await describe_topic(self._consumer.ask_coordinator, self._name)
        was_missing, self.is_missing = self.is_missing, not (topic.partitions or topic.is_hidden)
        if self.is_missing and not was_missing:
            log.warning("topic %s is gone: waiting for it to be created again", self._name)
            self._topic_id = self._topic_id or _DELETED
        await self._consumer.learn_partitions(self._name, topic.partitions)
        return topic

    async def _check_epochs(self, topic: Topic, partitions: Collection[int]) -> bool:
        """Each partition's oldest epoch must reach as far in the log as it was received.

        One that does and has a successor is forgotten. Returns whether any was.
        """
        received = {key: ends for key in partitions if (ends := self._consumer.epoch_ends[key])}
        # Noted before asking, because more records can arrive meanwhile.
        oldest = {partition: min(ends.items()) for partition, ends in received.items()}
        superseded = {partition for partition, ends in received.items() if len(ends) > 1}
        found = await self._epoch_ends(topic, {key: epoch for key, (epoch, _) in oldest.items()})
        for partition, end in found.items():
            epoch, received_up_to = oldest[partition]
            if end is not None and end < received_up_to:
                self._has_changed = True
            elif partition in superseded:
                received[partition].pop(epoch, None)
        return not superseded.isdisjoint(found)

    async def _epoch_ends(self, topic: Topic, epochs: Mapping[int, int]) -> dict[int, int | None]:
        """By partition whose leader answers: where the epoch ends, or None if it cannot tell."""
        Wanted = OffsetForLeaderEpochRequest.OffsetForLeaderTopic
        by_leader = defaultdict(list)
        for partition, epoch in epochs.items():
            wanted = Wanted.OffsetForLeaderPartition(partition=partition, leader_epoch=epoch)
            by_leader[topic.leaders.get(partition)].append(wanted)
        ends: dict[int, int | None] = {}
        for leader, partitions in by_leader.items():
            if leader is None:
                continue
            request = OffsetForLeaderEpochRequest(
                replica_id=_CONSUMER, topics=[Wanted(topic=self._name, partitions=partitions)]
            )
            # Before version 3 (Kafka 2.3), only a broker had the right to ask.
            foreign = ForeignRequest(request, OffsetForLeaderEpochResponse, range(3, 5))
            try:
                response = await self._consumer.ask_broker(leader, foreign)
            except errors.IncompatibleBrokerVersion:
                return dict.fromkeys(epochs)
            for answer in (one for found in response.topics for one in found.partitions):
                if not errors.for_code(answer.error_code).retriable:
                    is_known = not answer.error_code and answer.end_offset >= 0
                    ends[answer.partition] = answer.end_offset if is_known else None
        return ends

    def _report_expired(self, partition: int, offset: int, first: int) -> None:
        if self._end_offsets is not None:
            first = min(first, self._end_offsets.get(partition, 0))
        if first > offset:
            self._metrics.expired_records.inc(first - offset)
            log.warning(
                "partition %d of %s lost %d records before they were read:"
                " Kafka has deleted offsets %d to %d",
                *(partition, self._name, first - offset, offset, first - 1),
            )

    def _report_rewind(self, partition: int, offset: int, start: Start) -> None:
        what = f"partition {partition} of {self._name} was {start.cause}"
        if self._end_offsets is not None:
            raise TactfulError(f"{what}, so the range is not what it was. Give a new --run.")
        self._metrics.rewinds.inc()
        log.warning("%s: going back from offset %d to %d", what, offset, start.offset)
