"""Topics whose own settings would erase, cut or refuse what the worker writes."""

import json
from types import SimpleNamespace

import pytest

from tactful.worker.kafka.checks.topic_configs import check_configs
from tactful.worker.repair import doctor as checkup
from tactful.worker.settings import WorkerSettings
from tests.kafka.client import post
from tests.kafka.waiting import PATIENCE

COMPACT = {"cleanup.policy": "compact,delete"}


def page(*ids):
    return json.dumps({"data": [{"id": id, "text": "hello"} for id in ids]}).encode()


def test_no_verdict_shares_a_key_that_compaction_would_erase_it_by(kafka, start_worker):
    plain, compacted = kafka.create_topics(1), kafka.create_topics(1, output=COMPACT)
    nameless = b'{"text": "hello"}'
    records = [
        *[("search", page("1", "2")), (b"", post("3")), (b"", nameless), (b"", nameless)],
        *[("user", post("4")), ("user", post("5")), ("user", nameless), ("user", nameless)],
    ]
    workers = {topics: start_worker(kafka, topics) for topics in (plain, compacted)}
    keys = {}
    for topics, worker in workers.items():
        kafka.send(topics.input_topic, [{"key": key, "value": value} for key, value in records])
        kafka.wait_until_caught_up(topics, worker)
        written = (record.key().decode() for record in kafka.read(topics.output_topic))
        keys[topics] = [key.removeprefix(topics.input_topic) for key in written]
    assert keys[plain] == ["1", "2", "3", ":0:2", ":0:3", "user", "user", "user", "user"]
    assert keys[compacted] == ["1", "2", "3", ":0:2", ":0:3", "4", "5", ":0:6", ":0:7"]


def test_the_doctor_and_the_worker_name_each_setting(kafka, tactful, start_worker, monkeypatch):
    monkeypatch.setattr(checkup, "check_model", lambda settings: [])
    topics = kafka.create_topics(
        1,
        input=COMPACT,
        output={"max.message.bytes": 200, "min.insync.replicas": 2},
        dead=COMPACT | {"max.message.bytes": 5000},
    )
    worker = start_worker(kafka, topics)
    result = tactful("doctor", brokers=kafka.brokers, connect_timeout=PATIENCE, **topics.settings())
    lines = [line for line in result.out.splitlines() if not line.startswith("ok")]
    starts = [
        f"warn topic {topics.input_topic} is compacted",
        f"FAIL wrong topic setting: topic {topics.dead_letter_topic} is compacted",
        f"warn topic {topics.output_topic} takes at most 200 bytes",
        f"warn topic {topics.dead_letter_topic} takes at most 5,000 bytes",
        f"warn topic {topics.output_topic} has min.insync.replicas=2",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert result.code == worker.wait() == 1
    assert worker.log.splitlines()[-1] == lines[1].replace("FAIL", "tactful:")


@pytest.mark.parametrize(
    ("brokers", "replicas", "needed", "warns"),
    [(1, 1, "1", False), (3, 3, "2", False), (3, 3, "1", True), (3, 2, "2", True)],
)
def test_too_few_replicas_are_a_risk_only_where_there_could_be_more(
    brokers, replicas, needed, warns
):
    settings = WorkerSettings()
    topic = SimpleNamespace(brokers=brokers, replicas=replicas, fewest_in_sync=replicas)
    name, config = settings.output_topic, {"min.insync.replicas": needed}
    assert len(list(check_configs(settings, {name: topic}, {name: config}))) == warns
