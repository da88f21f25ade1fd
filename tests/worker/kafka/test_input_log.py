"""Offsets that stop meaning what they did: a recreated topic, a truncated log, and retention."""

import os
import signal

import pytest

from tactful.worker.kafka.bookmarks import Bookmark, Commit, Start, choose_start, read_commit
from tests.kafka.client import Client

# So that a paused worker wakes up still holding its partitions.
PATIENT = {"session_timeout": 300, "stall_timeout": 600}


def ids_from(kafka, topics, prefix):
    return {one["id"] for one in kafka.verdicts(topics) if one["id"].startswith(prefix)}


def test_every_post_of_a_recreated_topic_is_labelled(kafka, topics, start_worker, tmp_path):
    gate = tmp_path / "gate"
    kafka.send_posts(topics.input_topic, 3000, "old")
    worker = start_worker(kafka, topics, stand_in={"gate": str(gate), "gate_on": "wait"}, **PATIENT)
    kafka.wait_until_caught_up(topics, worker)

    # The worker sleeps through it, so nothing but the topic's id tells it.
    worker.process.send_signal(signal.SIGSTOP)
    kafka.delete_topic(topics.input_topic)
    kafka.create_topic(topics.input_topic, 3)
    unseen = kafka.send_posts(topics.input_topic, 12_000, "unseen")
    worker.process.send_signal(signal.SIGCONT)
    worker.wait_until(lambda: worker.metric("tactful_rewinds_total") == 3, "the rewind")
    worker.wait_until(lambda: ids_from(kafka, topics, "unseen") == set(unseen), "every post")
    assert f"partition 2 of {topics.input_topic} was recreated" in worker.log

    # Now it is busy with a backlog, and the topic comes back with fewer partitions.
    kafka.send(topics.input_topic, [b'{"id": "old", "text": "wait"}'] * 9000)
    worker.wait_until(lambda: worker.metric("tactful_oldest_waiting_age_seconds"), "a fetch")
    kafka.delete_topic(topics.input_topic)
    worker.wait_until(lambda: "is missing" in worker.get("/readyz")[1], "/readyz to fail")
    assert worker.get("/readyz")[0] == 503
    kafka.create_topic(topics.input_topic, 2)
    new = kafka.send_posts(topics.input_topic, 12_000, "new")
    gate.touch()
    kafka.wait_until_caught_up(topics, worker)
    assert ids_from(kafka, topics, "new") == set(new)
    worker.wait_until_ready()


def test_a_truncated_log_is_read_again_from_the_cut(own_cluster, start_worker):
    """As after an unclean election. The log grows past the old offsets before a worker looks."""
    kafka, sizes = Client(own_cluster.brokers), {}
    running, stopped = kafka.create_topics(partitions=1), kafka.create_topics(partitions=1)
    workers = {topics: start_worker(kafka, topics, **PATIENT) for topics in (running, stopped)}
    for topics, worker in workers.items():
        kafka.send_posts(topics.input_topic, 100, "kept")
        segment = own_cluster.first_segment(topics.input_topic)
        sizes[segment] = segment.stat().st_size
        kafka.send_posts(topics.input_topic, 200, "cut")
        kafka.wait_until_caught_up(topics, worker)
    workers[running].process.send_signal(signal.SIGSTOP)
    assert workers[stopped].stop() == 0

    own_cluster.stop()
    for segment, size in sizes.items():
        os.truncate(segment, size)
    own_cluster.start()
    for topics in workers:
        new = kafka.send_posts(topics.input_topic, 500, "new")
    workers[running].process.send_signal(signal.SIGCONT)
    workers[stopped] = start_worker(kafka, stopped)

    for topics, worker in workers.items():
        worker.wait_until(lambda worker=worker: "truncated" in worker.log, "the rewind")
        kafka.wait_until_caught_up(topics, worker)
        assert ids_from(kafka, topics, "new") == set(new)
        assert "going back from offset 300 to 100" in worker.log
        assert worker.metric("tactful_rewinds_total") == 1


def test_records_that_expire_unread_are_counted_and_logged(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    kafka.send_posts(topics.input_topic, 1200)
    kafka.commit(topics, {0: 100})
    kafka.delete_records(topics.input_topic, {0: 1000})
    worker = start_worker(kafka, topics, **PATIENT)
    kafka.wait_until_caught_up(topics, worker)
    kafka.audit(topics, [f"p{number}" for number in range(1000, 1200)]).check()
    assert worker.metric("tactful_expired_records_total") == 900
    [line] = [line for line in worker.log.splitlines() if " warning " in line and "lost" in line]
    assert f"partition 0 of {topics.input_topic} lost 900 records" in line

    # Under a running worker too. A fetch that was on its way may still bring the first of these.
    worker.process.send_signal(signal.SIGSTOP)
    kafka.send_posts(topics.input_topic, 1, "first")
    kafka.settle()
    kafka.send_posts(topics.input_topic, 499, "later")
    kafka.delete_records(topics.input_topic, {0: 1600})
    worker.process.send_signal(signal.SIGCONT)
    kafka.wait_until_caught_up(topics, worker)
    expired = worker.metric("tactful_expired_records_total")
    assert expired > 900
    assert expired + kafka.count(topics.output_topic) == 1700 - 100


MARKED = Commit(50, Bookmark("verdicts", "cluster", "id", epoch=3))


@pytest.mark.parametrize(
    ("commit", "topic_id", "first", "epoch_end", "is_refused", "expected"),
    [
        (MARKED, "id", 50, 50, False, Start(50)),
        (MARKED, "other", 60, 90, False, Start(60, "recreated")),
        (MARKED, "id", 60, 60, True, Start(60, "expired")),
        (MARKED, "id", 10, 40, True, Start(40, "truncated")),
        (MARKED, "id", 10, 0, False, Start(10, "truncated")),
        (Commit(50), "id", 10, None, False, Start(50)),
        (Commit(50), None, 10, None, True, Start(10, "truncated")),
    ],
)
def test_where_reading_goes_on(commit, topic_id, first, epoch_end, is_refused, expected):
    assert choose_start(commit, topic_id, first, epoch_end, is_refused=is_refused) == expected


def test_stored_bookmarks_open_and_other_metadata_is_ignored():
    stored = '{"output_topic":"verdicts","cluster_id":"cluster","topic_id":"id","epoch":3,"x":1}'
    assert read_commit(50, stored) == MARKED
    for foreign in (None, "", "AQAAAYk=", "{}", "[1]"):
        assert read_commit(50, foreign) == Commit(50)
