import json
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tactful.worker.dead_letters import DeadLetter
from tests.kafka.client import Topics, post
from tests.kafka.waiting import PATIENCE, wait_for
from tests.worker.security.secured import MARKER


@pytest.fixture
def dead_letters(kafka, tactful):
    def run(topics, *words, **flags):
        names = {"input_topic": topics.input_topic, "dead_letter_topic": topics.dead_letter_topic}
        return tactful(
            "dead-letters", *words, brokers=kafka.brokers, connect_timeout=PATIENCE, **names | flags
        )

    return run


def letter(topics, offset, value=b"{", reason="invalid_json", *, cut=False, headers=(), **produce):
    """A dead letter as the worker writes it, in the form that `Client.send` takes."""
    record = SimpleNamespace(offset=offset, timestamp=1, key=None, value=value, headers=headers)
    made = DeadLetter.of(record, topics.input_topic, 0, reason, "detail")
    key, value, headers = (made.cut() if cut else made).row
    return {"key": key, "value": value, "headers": headers, **produce}


def states(result):
    assert result.code == 0, result.err
    return [line["state"] for line in result.lines]


def values(kafka, topic):
    return [record.value() for record in kafka.read(topic)]


def test_a_replay_gets_a_verdict_once_the_worker_can_read_the_record(
    kafka, topics, start_worker, dead_letters, monkeypatch
):
    value = json.dumps({"id": "7", "note": {"words": f"idiot {MARKER}"}}).encode()
    record = {"key": MARKER, "value": value, "headers": [("traceparent", b"t")], "partition": 2}
    kafka.send(topics.input_topic, [record, {"value": b"\xff", "partition": 1}])
    worker = start_worker(kafka, topics)
    kafka.wait_until_caught_up(topics, worker)
    assert worker.stop() == 0

    monkeypatch.setenv("TACTFUL_INCLUDE_TEXT", "true")
    listed = dead_letters(topics, reason="unknown_shape")
    assert MARKER not in listed.out + listed.err
    assert listed.lines[0]["source"] == {"topic": topics.input_topic, "partition": 2, "offset": 0}
    [shown] = dead_letters(topics, "list", reason="unknown_shape", include_text=True).lines
    assert (shown["key"], shown["value"]) == (MARKER, value.decode())

    worker = start_worker(kafka, topics, text_field="note.words")
    for expected in (["replayed"] * 2, ["replayed"], [], []):
        assert [
            one for one in states(dead_letters(topics, "replay")) if one == "replayed"
        ] == expected
        kafka.wait_until_caught_up(topics, worker)
    [verdict] = kafka.read(topics.output_topic)
    assert (verdict.key(), verdict.headers()) == (MARKER.encode(), [("traceparent", b"t")])
    assert json.loads(verdict.value())["offense"] == "OFF"
    assert json.loads(verdict.value())["source"]["partition"] == 2
    hopeless = [line for line in dead_letters(topics).lines if line["source"]["partition"] == 1]
    assert [(line["attempts"], line["state"]) for line in hopeless] == [
        (1, "already_replayed"),
        (2, "already_replayed"),
        (3, "too_many_attempts"),
    ]
    assert states(dead_letters(topics, "replay", max_attempts=4)).count("replayed") == 1


def test_overlapping_replays_send_each_record_once(kafka, topics, dead_letters):
    reasons = ["invalid_json", "unknown_shape"] * 600
    letters = [letter(topics, n, b"%d" % n, reason) for n, reason in enumerate(reasons)]
    # A worker that was killed before its commit writes a letter again.
    kafka.send(topics.dead_letter_topic, [*letters, *letters[:10]])
    dry = dead_letters(topics, "replay", dry_run=True)
    assert "would replay 1,200" in dry.err
    assert (kafka.count(topics.input_topic), kafka.count(topics.dead_letter_topic)) == (0, 1210)
    for flags, sent in [({"limit": 7}, 7), ({"reason": "unknown_shape"}, 597), ({}, 596), ({}, 0)]:
        assert states(dead_letters(topics, "replay", **flags)).count("replayed") == sent
    assert sorted(map(int, values(kafka, topics.input_topic))) == list(range(1200))


def test_only_whole_letters_of_the_input_topic_are_replayed(kafka, topics, dead_letters):
    other = SimpleNamespace(input_topic="another")
    records = [letter(topics, 0, post("1"), cut=True), letter(other, 1), b"x", letter(topics, 2)]
    kafka.send(topics.dead_letter_topic, records)
    result = dead_letters(topics, "replay", max_attempts=100)
    assert states(result) == ["truncated", "other_topic", "replayed"]
    assert "passed over 1 records" in result.err
    assert values(kafka, topics.input_topic) == [b"{"]


def test_a_record_that_crashed_workers_is_replayed_only_by_name(kafka, topics, dead_letters):
    kafka.send(topics.dead_letter_topic, [letter(topics, 0, reason="crashes_worker")])
    assert states(dead_letters(topics, "replay")) == ["held_back"]
    assert states(dead_letters(topics, "replay", reason="crashes_worker")) == ["replayed"]


def test_filters(kafka, topics, dead_letters):
    start = int(time.time()) - 60
    times = [datetime.fromtimestamp(start + n, UTC).isoformat() for n in range(4)]
    letters = [letter(topics, n, timestamp=(start + n) * 1000) for n in range(4)]
    kafka.send(topics.dead_letter_topic, letters)
    for flags, expected in [
        ({"since": times[1], "until": times[3]}, ["0:1", "0:2"]),
        ({"letter": ["0:0", "0:3"]}, ["0:0", "0:3"]),
        ({"limit": 1}, ["0:0"]),
        ({"reason": "too_large"}, []),
    ]:
        assert [line["letter"] for line in dead_letters(topics, **flags).lines] == expected


def test_small_topics_lose_neither_a_letter_nor_a_receipt(kafka, dead_letters):
    topics = kafka.create_topics(
        1, input={"max.message.bytes": 500}, dead={"max.message.bytes": 2000}
    )
    letters = [letter(topics, n, b"x" * 900 if n == 1 else b"%d" % n) for n in range(150)]
    kafka.send(topics.dead_letter_topic, letters, **{"batch.num.messages": 1})
    for replayed in (149, 0):
        result = dead_letters(topics, "replay")
        found = [line["state"] for line in result.lines]
        assert (result.code, found.count("replayed"), found.count("too_large")) == (1, replayed, 1)
    assert kafka.count(topics.input_topic) == 149


def test_a_replay_that_is_stopped_goes_on_without_a_duplicate(
    kafka, topics, dead_letters, start_command
):
    kafka.send(topics.dead_letter_topic, [letter(topics, n, b"%d" % n) for n in range(3000)])
    names = {"input_topic": topics.input_topic, "dead_letter_topic": topics.dead_letter_topic}
    # Nobody reads its output yet, so it cannot finish before the signal.
    replay = start_command("dead-letters", "replay", brokers=kafka.brokers, **names)
    wait_for(lambda: kafka.count(topics.input_topic), "the replay to begin")
    replay.process.terminate()
    assert replay.finish().code == 130
    assert "replayed" in states(dead_letters(topics, "replay"))
    assert sorted(map(int, values(kafka, topics.input_topic))) == list(range(3000))


def test_a_later_format_is_refused_before_anything_is_sent(kafka, topics, dead_letters):
    later = {"value": b"{", "headers": [("tactful.version", b"2")]}
    kafka.send(topics.dead_letter_topic, [letter(topics, 0), later])
    result = dead_letters(topics, "replay")
    assert (result.code, kafka.count(topics.input_topic)) == (1, 0)
    assert "Upgrade tactful" in result.err


@pytest.mark.parametrize(
    ("flags", "code", "named"),
    [
        ({"reason": "typo"}, 2, "invalid_json"),
        ({"since": "yesterday"}, 2, "--since"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, 2, "before --until"),
        ({"dry_run": True}, 2, "replay"),
        ({"dead_letter_topic": "absent"}, 1, "missing topic"),
    ],
)
def test_wrong_use_is_named(flags, code, named, dead_letters):
    result = dead_letters(Topics.unique(), **flags)
    assert (result.code, result.out) == (code, "")
    assert named in result.err
