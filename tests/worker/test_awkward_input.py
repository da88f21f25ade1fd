"""Records and topics that could stall the worker, loop it or swell it."""

import json
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tactful.events import EventParser
from tactful.worker.kafka.records import Chunk
from tactful.worker.parsed_chunk import ChunkParser
from tests.kafka.client import Audit, post
from tests.kafka.waiting import PATIENCE, wait_for

MEGABYTE = 2**20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_poison_records_become_dead_letters_and_spare_their_batch(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    poison = [b"{", b"\xff\xfe", b"[]", b'{"text": 5}', b"[" * 200_000, b'{"text": "\\ud800']
    records = []
    for number, value in enumerate(poison):
        records += [post(str(number)), {"key": b"k", "value": value, "headers": [("h", b"v")]}]
    kafka.send(topics.input_topic, records)
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))

    assert kafka.audit(topics, map(str, range(len(poison)))) == Audit(set(), set(), 0)
    letters = kafka.read(topics.dead_letter_topic)
    assert [(letter.key(), letter.value()) for letter in letters] == [(b"k", v) for v in poison]
    headers = dict(letters[0].headers())
    assert headers.pop("tactful.detail")
    assert int(headers.pop("tactful.source.timestamp")) > 0
    assert headers == {
        "h": b"v",
        "tactful.version": b"1",
        "tactful.reason": b"invalid_json",
        "tactful.source.topic": topics.input_topic.encode(),
        "tactful.source.partition": b"0",
        "tactful.source.offset": b"1",
        "tactful.attempts": b"1",
    }


def test_odd_headers_and_timestamps_are_no_obstacle(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    kafka.send(topics.input_topic, [{"value": post("no-time"), "timestamp": -1}])
    ids = ["no-time"]
    for codec in ("none", "lz4"):
        headers = [(b"\xff\xfe", b"x"), ("traceparent", None)]
        records = [{"value": post(f"{codec}-{n}")} for n in range(200)]
        records[100]["headers"] = headers
        ids += [f"{codec}-{n}" for n in range(200)]
        kafka.send(topics.input_topic, records, **{"compression.type": codec})
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))
    assert kafka.audit(topics, ids) == Audit(set(), set(), 0)


def test_a_dead_letter_is_cut_only_if_the_broker_refuses_it(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    fits, outgrows = b"x" * 1_000_000, b"y" * (MEGABYTE - 100)
    kafka.send(topics.input_topic, [fits, outgrows, b"{", post("after")], **{"linger.ms": 0})
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))

    letters = {letter.value()[:1]: letter for letter in kafka.read(topics.dead_letter_topic)}
    assert kafka.count(topics.dead_letter_topic) == 3
    assert letters[b"x"].value() == fits
    assert "tactful.truncated" not in dict(letters[b"x"].headers())
    assert outgrows.startswith(letters[b"y"].value())
    assert dict(letters[b"y"].headers())["tactful.truncated"] == b"%d" % len(outgrows)
    kafka.audit(topics, ["after"]).check()


def test_a_verdict_that_the_broker_refuses_for_its_size_is_a_dead_letter(kafka, start_worker):
    topics = kafka.create_topics(partitions=1, output={"max.message.bytes": "20000"})
    long = post("long", "word " * 10_000)
    kafka.send(topics.input_topic, [post("before"), long, post("after")])
    worker = start_worker(kafka, topics, include_text=True)
    kafka.wait_until_caught_up(topics, worker)

    assert [verdict["id"] for verdict in kafka.verdicts(topics)] == ["before", "after"]
    (letter,) = kafka.read(topics.dead_letter_topic)
    assert letter.value() == long
    assert worker.metric("tactful_dead_letters_total", reason="verdict_too_large") == 1
    assert worker.metric("tactful_posts_total") == 2


def test_long_posts_after_short_ones_do_not_reach_the_model_all_at_once(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    texts = (["short"] * 30 + ["long " * 20_000] * 30) * 2
    kafka.send(topics.input_topic, [post(str(n), text) for n, text in enumerate(texts)])
    # A batch of 64 records stands for 128 KB.
    model = {"most_characters": 200_000}
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics, stand_in=model, batch_size=64))
    assert kafka.audit(topics, map(str, range(120))) == Audit(set(), set(), 0)


def transact(producer, topic, ids, *, commit, key=None):
    producer.begin_transaction()
    for id in ids:
        producer.produce(topic, post(id), key or id)
    producer.flush(PATIENCE)
    (producer.commit_transaction if commit else producer.abort_transaction)(PATIENCE)


def transactional_producer(kafka, name):
    producer = kafka.producer(**{"transactional.id": name})
    producer.init_transactions(PATIENCE)
    return producer


def test_aborted_records_are_never_labelled_and_lag_settles_at_zero(kafka, topics, start_worker):
    producer, ids = transactional_producer(kafka, topics.group), []
    worker = start_worker(kafka, topics)
    for round in range(6):
        batch = [f"{round}-{n}" for n in range(100)]
        transact(producer, topics.input_topic, batch, commit=round % 2 == 0)
        ids += batch if round % 2 == 0 else []
    kafka.wait_until_caught_up(topics, worker)
    worker.wait_until(lambda: worker.metric("tactful_consumer_lag_records") == 0, "no lag")
    assert kafka.audit(topics, ids) == Audit(set(), set(), 0)


def test_compacted_input_with_emptied_transactions_is_read_to_its_end(kafka, start_worker):
    eager = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    topics = kafka.create_topics(partitions=1, input={"cleanup.policy": "compact", **eager})
    topic, producer = topics.input_topic, transactional_producer(kafka, f"{topics.group}-1")
    transact(producer, topic, ["replaced"], commit=True, key="same")
    # A successor aborts this one. Kafka keeps that marker's batch for its epoch, but empties it.
    producer.begin_transaction()
    producer.produce(topic, post("aborted"), "other")
    producer.flush(PATIENCE)
    transactional_producer(kafka, f"{topics.group}-1")
    kafka.send(topic, [{"key": "same", "value": post(f"old-{n}")} for n in range(500)])

    # Each write rolls a segment and so starts a cleaning. A marker takes three to be emptied.
    for round in range(5):
        kafka.send(topic, [{"key": "same", "value": post(f"round-{round}")}])

        def cleaned(gone=f"round-{round}"):
            kafka.send(topic, [{"key": "same", "value": post("latest")}])
            return all(json.loads(record.value())["id"] != gone for record in kafka.read(topic))

        wait_for(cleaned, "compaction")

    worker = start_worker(kafka, topics)
    kafka.wait_until_caught_up(topics, worker)
    worker.wait_until(lambda: worker.metric("tactful_consumer_lag_records") == 0, "no lag")
    kafka.audit(topics, ["latest"]).check()


def peak_megabytes(worker):
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@linux_only
def test_a_backlog_of_large_records_stays_in_the_broker(kafka, start_worker):
    topics = kafka.create_topics(partitions=24)
    worker = start_worker(kafka, topics, stand_in={"seconds_per_post": 0.002}).wait_until_ready()
    ids = kafka.send_posts(topics.input_topic, 1000)
    kafka.wait_until_caught_up(topics, worker)
    before = peak_megabytes(worker)

    # 300 MB once it is uncompressed, and little enough on the wire to arrive in one fetch.
    large = (post(f"large-{n}", padding="x" * 500_000) for n in range(600))
    worker.process.send_signal(signal.SIGSTOP)
    kafka.send(topics.input_topic, large, **{"compression.type": "zstd"})
    worker.process.send_signal(signal.SIGCONT)
    kafka.wait_until_caught_up(topics, worker)
    kafka.audit(topics, ids + [f"large-{n}" for n in range(600)]).check()
    assert peak_megabytes(worker) - before < 100


@linux_only
def test_the_largest_posts_are_settled_by_the_default_model_in_bounded_memory(
    kafka, topics, start_worker
):
    records = [
        post("at-the-limit", ("what a fine day it is " * 5000)[:100_000]),
        post("one-word", "a" * 100_000),
        json.dumps({"id": "emoji", "text": "😀" * 100_000}, ensure_ascii=False).encode(),
        post("past-the-limit", "a " * 500_000),
        b'{"text": "deep", "a": ' + b'{"a": ' * 140_000 + b"1" + b"}" * 140_001,
    ]
    kafka.send(topics.input_topic, records)
    worker = start_worker(kafka, topics, stand_in=None)
    kafka.wait_until_caught_up(topics, worker)
    labelled = {verdict["id"] for verdict in kafka.verdicts(topics)}
    assert labelled >= {"at-the-limit", "one-word", "emoji"}
    assert "past-the-limit" not in labelled
    assert len(labelled) + kafka.count(topics.dead_letter_topic) == len(records)
    assert peak_megabytes(worker) < 600


@pytest.mark.parametrize("keeps_keys", [True, False])
@pytest.mark.parametrize("neighbour", [None, b"{broken", b'{"text": "no id"}'])
def test_a_plain_event_is_read_alike_in_bulk_and_beside_an_odd_record(keeps_keys, neighbour):
    def parse(*pairs):
        records = [
            SimpleNamespace(key=key, value=value, offset=offset, timestamp=1, headers=[])
            for offset, (key, value) in enumerate(pairs)
        ]
        parsed = ChunkParser(EventParser(), "t", keeps_keys=keeps_keys).parse(Chunk({3: records}))
        return list(zip(parsed.posts, parsed.keys, parsed.records, parsed.partitions, strict=True))

    plain = [(b"user", post("a", "hi")), (None, b'{"id": 0, "text": "", "lang": "da"}')]
    in_bulk = parse(*plain)
    assert [key for _, key, _, _ in in_bulk] == [b"user" if keeps_keys else b"a", b"0"]
    assert parse(*plain, (None, neighbour))[:2] == in_bulk
