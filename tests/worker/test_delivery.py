"""Faults that must lose nothing. Each is audited by id, with a client of another make."""

import signal
from dataclasses import replace

import pytest

from tests.kafka.client import Audit, post

SLOW = {"seconds_per_post": 0.002}
NOTHING_AMISS = Audit(lost=set(), unexpected=set(), duplicates=0)


def wait_for_a_commit(kafka, topics, worker):
    worker.wait_until(lambda: sum(kafka.committed(topics).values()), "the first commit")


def finish_and_audit(kafka, topics, start_worker, ids):
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))
    return kafka.audit(topics, ids)


def test_kill_9_mid_stream(kafka, topics, start_worker):
    ids = kafka.send_posts(topics.input_topic, 50_000)
    worker = start_worker(kafka, topics, stand_in=SLOW, session_timeout=6)
    wait_for_a_commit(kafka, topics, worker)
    worker.kill()
    assert kafka.count(topics.output_topic) < len(ids)
    finish_and_audit(kafka, topics, start_worker, ids).check()


def test_the_audit_fails_if_the_worker_acknowledges_early(kafka, topics, start_worker):
    ids = kafka.send_posts(topics.input_topic, 1000)
    broken = {"ack_early": True, "hang_on": "nice"}
    worker = start_worker(kafka, topics, stand_in=broken)
    wait_for_a_commit(kafka, topics, worker)
    worker.stop()
    with pytest.raises(AssertionError, match="posts were lost"):
        finish_and_audit(kafka, topics, start_worker, ids).check()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_commits_and_exits_0(kafka, topics, start_worker, number):
    ids = kafka.send_posts(topics.input_topic, 30_000)
    worker = start_worker(kafka, topics, stand_in=SLOW)
    worker.wait_until(lambda: kafka.count(topics.output_topic), "the first verdicts")
    worker.process.send_signal(number)
    assert worker.wait(30) == 0
    assert sum(kafka.committed(topics).values()) == kafka.count(topics.output_topic) < len(ids)
    assert kafka.members(topics) == []
    assert worker.log.splitlines()[-1].endswith("stopped")
    assert finish_and_audit(kafka, topics, start_worker, ids) == NOTHING_AMISS


def test_a_second_worker_joins_and_leaves_without_loss_or_duplicates(kafka, topics, start_worker):
    ids = kafka.send_posts(topics.input_topic, 100_000)
    patient = {"stand_in": SLOW, "session_timeout": 30}
    first = start_worker(kafka, topics, **patient)
    wait_for_a_commit(kafka, topics, first)
    second = start_worker(kafka, topics, **patient)
    second.wait_until(lambda: second.metric("tactful_records_total"), "the second to work")
    assert second.stop() == 0
    first.wait_until(lambda: kafka.members(topics) == [3], "the first to take over")
    before = kafka.count(topics.output_topic)
    first.wait_until(lambda: kafka.count(topics.output_topic) > before, "the first to go on")
    assert first.stop() == 0
    assert finish_and_audit(kafka, topics, start_worker, ids) == NOTHING_AMISS


def test_a_rebalance_before_the_first_commit(kafka, topics, start_worker, tmp_path):
    ids, gate = kafka.send_posts(topics.input_topic, 20_000), tmp_path / "gate"
    first = start_worker(kafka, topics, stand_in={"gate": str(gate)}, stall_timeout=600)
    first.wait_until(lambda: first.metric("tactful_oldest_waiting_age_seconds"), "a fetch")
    second = start_worker(kafka, topics)
    first.wait_until(lambda: first.get("/readyz")[0] == 503, "the rebalance")
    assert sum(kafka.committed(topics).values()) == 0
    gate.touch()
    kafka.wait_until_caught_up(topics, first, second)
    kafka.audit(topics, ids).check()


def test_a_worker_that_was_paused_past_its_session_cannot_commit(
    kafka, topics, start_worker, tmp_path
):
    ids, gate = kafka.send_posts(topics.input_topic, 5000), tmp_path / "gate"
    stand_in = {"gate": str(gate)}
    paused = start_worker(kafka, topics, stand_in=stand_in, session_timeout=6, stall_timeout=600)
    paused.wait_until(lambda: paused.metric("tactful_oldest_waiting_age_seconds"), "a fetch")
    paused.process.send_signal(signal.SIGSTOP)
    other = start_worker(kafka, topics)
    kafka.wait_until_caught_up(topics, other)
    assert other.stop() == 0

    gate.touch()
    paused.process.send_signal(signal.SIGCONT)
    paused.wait_until(lambda: paused.metric("tactful_commit_failures_total"), "the refusal")
    assert kafka.is_caught_up(topics)
    ids += kafka.send_posts(topics.input_topic, 1000, "later")
    kafka.wait_until_caught_up(topics, paused)
    assert 0 < kafka.audit(topics, ids).check().duplicates < 1000


def test_an_exception_in_the_model_exits_1_with_nothing_committed_past_it(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    ids = kafka.send_posts(topics.input_topic, 3000)
    kafka.send(topics.input_topic, [post("bad", "boom")])
    ids += ["bad", *kafka.send_posts(topics.input_topic, 3000, "after")]
    worker = start_worker(kafka, topics, stand_in={"fail_on": "boom"})
    assert worker.wait() == 1
    assert "the model failed: ValueError" in worker.log
    assert kafka.committed(topics).get(0, 0) <= 3000
    finish_and_audit(kafka, topics, start_worker, ids).check()


def test_refused_verdicts_exit_1_with_nothing_committed(kafka, start_worker):
    # No verdict fits in the output topic, and no dead letter about that fits in its own.
    tiny = {"max.message.bytes": "100"}
    topics = kafka.create_topics(output=tiny, dead=tiny)
    ids = kafka.send_posts(topics.input_topic, 5)
    worker = start_worker(kafka, topics)
    assert worker.wait() == 1
    assert "max.message.bytes" in worker.log
    assert sum(kafka.committed(topics).values()) == 0

    for topic in (topics.output_topic, topics.dead_letter_topic):
        kafka.configure(topic, {"max.message.bytes": "100000"})
    assert finish_and_audit(kafka, topics, start_worker, ids) == NOTHING_AMISS


def test_a_refused_dead_letter_exits_1_with_nothing_committed_past_it(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    worker = start_worker(kafka, topics).wait_until_ready()
    # A compacted topic refuses a record that has no key. At the start, the worker would have seen.
    kafka.configure(topics.dead_letter_topic, {"cleanup.policy": "compact"})
    kafka.send(topics.input_topic, [post("before"), b"{", post("after")])
    assert worker.wait() == 1
    last_line = worker.log.splitlines()[-1]
    assert f"cannot write to topic {topics.dead_letter_topic}" in last_line
    assert "InvalidRecordError. A compacted topic takes no record without a key" in last_line
    assert kafka.committed(topics).get(0, 0) <= 1

    sound = replace(topics, dead_letter_topic=kafka.create_topics().dead_letter_topic)
    finish_and_audit(kafka, sound, start_worker, ["before", "after"]).check()
    assert [record.value() for record in kafka.read(sound.dead_letter_topic)] == [b"{"]


def test_a_deleted_output_topic_exits_1(kafka, topics, start_worker):
    worker = start_worker(kafka, topics, stall_timeout=8)
    kafka.send_posts(topics.input_topic, 10)
    kafka.wait_until_caught_up(topics, worker)
    kafka.delete_topic(topics.output_topic)
    kafka.send_posts(topics.input_topic, 10)
    assert worker.wait() == 1
    assert topics.output_topic in worker.log.splitlines()[-1]
    assert sum(kafka.committed(topics).values()) == 10
