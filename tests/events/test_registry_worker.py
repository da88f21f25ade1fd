"""The worker with a schema registry, on real Kafka."""

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer

from tests.events.registry import MockRegistry, avro_writer, protobuf_writer, record


def test_a_registry_that_goes_down_stops_the_worker_and_loses_nothing(kafka, start_worker):
    topics = kafka.create_topics(1)
    with MockRegistry() as registry:
        client = SchemaRegistryClient({"url": registry.url})
        avro = avro_writer(client, record("Comment", id="long", text="string"))
        protobuf = protobuf_writer(client, "forum.Thread.Comment")
        values = [avro({"id": 1, "text": "hi"}), protobuf({"id": 2, "text": "hi"}), b"\0\0\0\1\0\2"]
        flags = {"schema_registry": registry.url, "verdict_format": "avro"}

        worker = start_worker(kafka, topics, **flags).wait_until_ready()
        registry.failure = (503, {})
        kafka.send(topics.input_topic, values)
        assert worker.wait() == 1
        assert f"the schema registry at {registry.url}" in worker.log
        assert not any(kafka.committed(topics).values())
        assert kafka.count(topics.output_topic) == kafka.count(topics.dead_letter_topic) == 0

        registry.failure = None
        kafka.wait_until_caught_up(topics, start_worker(kafka, topics, **flags))
        decode = AvroDeserializer(client)
        assert [decode(one.value())["id"] for one in kafka.read(topics.output_topic)] == ["1", "2"]
    [letter] = kafka.read(topics.dead_letter_topic)
    assert dict(letter.headers())["tactful.reason"] == b"unknown_schema"
