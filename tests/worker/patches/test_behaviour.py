"""What each patch is for, on a real broker. Rare answers of a broker are put into real ones."""

import asyncio

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.fetch import FetchRequest

from tactful.worker.kafka.publisher import Publisher
from tactful.worker.repair.topic_scan import open_consumer, scan_topic
from tactful.worker.settings import WorkerSettings
from tests.kafka.waiting import PATIENCE


def settings_for(kafka):
    return WorkerSettings(brokers=kafka.brokers, connect_timeout=PATIENCE)


def rewrite_answers(monkeypatch, kind, rewrite):
    send = AIOKafkaClient.send

    async def send_and_rewrite(self, node, request, **options):
        response = await send(self, node, request, **options)
        if isinstance(request, kind):
            rewrite(request, response)
        return response

    monkeypatch.setattr(AIOKafkaClient, "send", send_and_rewrite)


def test_sequence_numbers_go_on_past_their_largest(kafka):
    topic = kafka.create_topics(partitions=1).output_topic

    async def write():
        publisher = Publisher(settings_for(kafka))
        await publisher.start()
        publisher._producer._txn_manager._sequence_numbers[TopicPartition(topic, 0)] = 2**31 - 4
        for _ in range(4):
            assert await publisher.write(topic, [(b"key", b"value", [])] * 3) == []
        await publisher.stop()

    asyncio.run(write())
    assert kafka.count(topic) == 12


def test_a_coordinator_that_is_loading_is_not_taken_for_a_group_without_offsets(
    kafka, topics, monkeypatch
):
    kafka.commit(topics, {1: 7})
    refusals = [errors.GroupLoadInProgressError, errors.NotCoordinatorForGroupError]

    def refuse(request, response):
        if refusals:
            response.topics, response.error_code = [], refusals.pop().errno

    async def read():
        async with open_consumer(settings_for(kafka), topics.group) as consumer:
            return await consumer.commits(topics.input_topic, range(3))

    rewrite_answers(monkeypatch, OffsetFetchRequest, refuse)
    assert {key: commit.offset for key, commit in asyncio.run(read()).items()} == {1: 7}


def test_tiered_storage_that_needs_two_seconds_is_waited_for(kafka, monkeypatch):
    topic = kafka.create_topics(partitions=1).input_topic
    kafka.send_posts(topic, 10)

    def time_out(request, response):
        if request._max_wait_ms < 2000:
            for _, partitions in response.topics:
                partitions[:] = [(*fields, b"") for *fields, _ in partitions]

    rewrite_answers(monkeypatch, FetchRequest, time_out)
    assert len(list(scan_topic(settings_for(kafka), topic, "--input-topic"))) == 10


def test_errors_have_names_and_are_retried_as_in_kafkas_own_client():
    WorkerSettings().client_options()
    assert str(errors.for_code(87)()) == "[Error 87] InvalidRecordError"
    assert [errors.for_code(code).retriable for code in (9, 13, 87, 89)] == [1, 1, 0, 1]
