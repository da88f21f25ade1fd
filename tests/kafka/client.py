"""Feeds and audits the worker through librdkafka, which shares no code with it."""

import json
import logging
import uuid
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict, dataclass

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)

from tests.kafka.waiting import PATIENCE, wait_for


@dataclass(frozen=True)
class Topics:
    """The names that one test uses. The fields are the worker's settings."""

    input_topic: str
    output_topic: str
    dead_letter_topic: str
    group: str

    @classmethod
    def unique(cls):
        name = f"t{uuid.uuid4().hex[:10]}"
        return cls(name, f"{name}.labeled", f"{name}.dead", name)

    def settings(self):
        return asdict(self)


@dataclass(frozen=True)
class Audit:
    """Ids that were sent, against the ids of the verdicts."""

    lost: set
    unexpected: set
    duplicates: int

    @classmethod
    def of(cls, sent, labelled):
        sent, seen = set(sent), Counter(labelled)
        return cls(sent - seen.keys(), seen.keys() - sent, seen.total() - len(seen))

    def check(self):
        assert not self.lost, f"{len(self.lost)} posts were lost"
        assert not self.unexpected, f"{len(self.unexpected)} verdicts are for no post"
        return self


def post(id, text="have a nice day", **fields):
    return json.dumps({"id": id, "text": text, **fields}).encode()


class Client:
    def __init__(self, brokers, **config):
        self.brokers = brokers
        self._config = {
            "bootstrap.servers": brokers,
            "logger": logging.getLogger("librdkafka"),
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
            **config,
        }
        self.admin = AdminClient(self._config)
        self._observer = {}

    def create_topics(self, partitions=3, *, input=None, output=None, dead=None):
        """Three new topics. The keywords are their configurations."""
        topics = Topics.unique()
        self.create_topic(topics.input_topic, partitions, input)
        self.create_topic(topics.output_topic, partitions, output)
        self.create_topic(topics.dead_letter_topic, 1, dead)
        return topics

    def create_topic(self, name, partitions, config=None):
        topic = NewTopic(name, partitions, config=config or {})
        self.admin.create_topics([topic])[name].result(PATIENCE)
        wait_for(lambda: len(self.end_offsets(name)) == partitions, f"topic {name}", interval=0.02)

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result(PATIENCE)
        wait_for(lambda: not self.end_offsets(name), f"topic {name} to go", interval=0.02)

    def delete_records(self, topic, firsts):
        """As retention does. `firsts` has, by partition, the offset of the first record to keep."""
        wanted = [TopicPartition(topic, partition, first) for partition, first in firsts.items()]
        for deleted in self.admin.delete_records(wanted).values():
            deleted.result(PATIENCE)

    def configure(self, topic, config):
        entries = [
            ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
            for name, value in config.items()
        ]
        resource = ConfigResource("TOPIC", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result(PATIENCE)
        self.settle()

    def settle(self):
        """A broker applies changes in order, so once it knows a new topic it knows all before."""
        self.create_topic(f"settled{uuid.uuid4().hex}", 1)

    def producer(self, **config):
        # One request at a time keeps the order, and starts sooner than an idempotent producer.
        defaults = {"max.in.flight": 1, "message.max.bytes": 20_000_000}
        return Producer(self._config | defaults | config)

    def send(self, topic, records, **config):
        """Write values, or dicts of `Producer.produce` arguments, and wait for the broker."""
        producer, failures = self.producer(**{"sticky.partitioning.linger.ms": 0} | config), []

        def delivered(error, _):
            if error:
                failures.append(error)

        for record in records:
            arguments = record if isinstance(record, dict) else {"value": record}
            while len(producer) > 50_000:
                producer.poll(0.05)
            producer.produce(topic, **arguments, on_delivery=delivered)
        assert producer.flush(PATIENCE) == 0
        assert not failures, failures[0]

    def send_posts(self, topic, count, prefix="p", **config):
        """Write plain posts, and return their ids."""
        ids = [f"{prefix}{number}" for number in range(count)]
        self.send(topic, map(post, ids), **config)
        return ids

    def consumer(self, **config):
        defaults = {"group.id": "audit", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return Consumer(self._config | defaults | config)

    def stream(self, topic, starts=None):
        """Every record that the topic holds now, or from `starts`, each partition in order."""
        unread = set(wait_for(lambda: self.end_offsets(topic), f"topic {topic}"))
        with closing(self.consumer(**{"enable.partition.eof": True})) as consumer:
            starts = dict.fromkeys(unread, OFFSET_BEGINNING) | (starts or {})
            consumer.assign([TopicPartition(topic, *start) for start in starts.items()])
            while unread:
                for record in wait_for(lambda: consumer.consume(10_000, 0.05), topic, interval=0):
                    if not record.error():
                        yield record
                    elif record.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(record.partition())

    def read(self, topic):
        return list(self.stream(topic))

    def verdicts(self, topics):
        return [json.loads(record.value()) for record in self.stream(topics.output_topic)]

    def audit(self, topics, ids):
        records = self.stream(topics.output_topic)
        return Audit.of(ids, (json.loads(record.value())["id"] for record in records))

    def end_offsets(self, topic):
        """By partition; empty while the cluster cannot tell."""
        with suppress(KafkaException):
            partitions = self.admin.list_topics(topic, timeout=5).topics[topic].partitions
            wanted = {TopicPartition(topic, number): OffsetSpec.latest() for number in partitions}
            answers = self.admin.list_offsets(wanted, request_timeout=5) if wanted else {}
            return {tp.partition: answer.result().offset for tp, answer in answers.items()}
        return {}

    def count(self, topic):
        return sum(self.end_offsets(topic).values())

    def committed(self, topics):
        """The group's offsets by partition; empty if it has none or the cluster cannot tell."""
        # Not through the admin client: librdkafka's crashes if the coordinator has just moved.
        if topics.group not in self._observer:
            self._observer = {topics.group: self.consumer(**{"group.id": topics.group})}
        topic, observer = topics.input_topic, self._observer[topics.group]
        with suppress(KafkaException):
            partitions = self.admin.list_topics(topic, timeout=5).topics[topic].partitions
            found = observer.committed([TopicPartition(topic, key) for key in partitions], 30)
            return {tp.partition: tp.offset for tp in found if tp.offset >= 0}
        return {}

    def commit(self, topics, offsets):
        """Set the offsets of a group that has no members, by partition."""
        wanted = [TopicPartition(topics.input_topic, *offset) for offset in offsets.items()]

        def commit():
            with suppress(KafkaException):  # A new cluster has no coordinator at first.
                return consumer.commit(offsets=wanted, asynchronous=False)

        with closing(self.consumer(**{"group.id": topics.group})) as consumer:
            wait_for(commit, "the commit")

    def members(self, topics):
        """How many partitions each member of the group holds."""

        def describe():
            # A request made before the cluster has a group coordinator is never answered.
            answers = self.admin.describe_consumer_groups([topics.group], request_timeout=3)
            with suppress(KafkaException):
                return answers[topics.group].result()

        members = wait_for(describe, "the group's description").members
        return sorted(len(member.assignment.topic_partitions) for member in members)

    def is_caught_up(self, topics):
        ends, committed = self.end_offsets(topics.input_topic), self.committed(topics)
        return bool(ends) and all(committed.get(key, 0) == end for key, end in ends.items())

    def wait_until_caught_up(self, topics, *workers):
        """Wait until the group has committed all input. None of `workers` may exit meanwhile."""

        def caught_up():
            for worker in workers:
                worker.assert_running()
            return self.is_caught_up(topics)

        wait_for(caught_up, "the group to commit all input")
