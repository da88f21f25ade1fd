"""A worker whose broker or model stops answering recovers or exits 1. It never sits idle."""

import signal
import subprocess

import pytest

from tests.kafka.client import Client, post

STALL = 10


def test_the_worker_rides_out_a_broker_restart(own_cluster, start_worker):
    kafka = Client(own_cluster.brokers)
    busy_topics, idle_topics = kafka.create_topics(), kafka.create_topics()
    ids = kafka.send_posts(busy_topics.input_topic, 10_000)
    idle = start_worker(kafka, idle_topics, stall_timeout=600).wait_until_ready()
    busy = start_worker(kafka, busy_topics, stall_timeout=600, stand_in={"seconds_per_post": 0.001})
    busy.wait_until(lambda: busy.metric("tactful_records_total"), "the first verdicts")
    own_cluster.stop()
    own_cluster.start()

    for topics, worker, before in ((busy_topics, busy, ids), (idle_topics, idle, [])):
        after = kafka.send_posts(topics.input_topic, 100, "after")
        kafka.wait_until_caught_up(topics, worker)
        kafka.audit(topics, before + after).check()
        assert worker.metric("tactful_rewinds_total") == 0  # A new leader is no truncation.
        assert worker.stop() == 0


def test_no_worker_outlives_its_broker(own_cluster, start_worker, tmp_path):
    kafka, gate = Client(own_cluster.brokers), tmp_path / "gate"

    def start(posts, **options):
        topics = kafka.create_topics(partitions=1)
        kafka.send_posts(topics.input_topic, posts)
        worker = start_worker(kafka, topics, stand_in={"gate": str(gate)}, **options)
        holds_posts = "tactful_oldest_waiting_age_seconds"
        worker.wait_until_ready().wait_until(
            lambda: not posts or worker.metric(holds_posts), "posts"
        )
        return worker

    stopped_idle, stopped_busy = start(0, stall_timeout=600), start(10, stall_timeout=600)
    idle, busy = start(0, stall_timeout=2 * STALL), start(10, stall_timeout=2 * STALL)
    # A broker that hangs is the harder case: no connection breaks, so no error comes.
    own_cluster.send_signal(signal.SIGSTOP)
    gate.touch()

    stopped_idle.process.terminate()
    stopped_busy.process.terminate()
    idle.wait_until(lambda: idle.get("/healthz")[0] == 503, "/healthz to fail")
    assert stopped_idle.wait(30) == 0
    assert stopped_busy.wait(30) == 1
    assert "could not finish within 20 s" in stopped_busy.log
    for worker in (idle, busy):
        assert worker.wait() == 1
        assert "stalled" in worker.log.splitlines()[-1]
        assert "the brokers" in worker.log.splitlines()[-1]


def test_a_hung_model_fails_healthz_and_gives_up_its_partitions(kafka, topics, start_worker):
    # With this session, only leaving the group can free the partitions in time.
    options = {"stall_timeout": STALL, "session_timeout": 300}
    hung = start_worker(kafka, topics, stand_in={"hang_on": "forever"}, **options)
    ids = kafka.send_posts(topics.input_topic, 100)
    kafka.wait_until_caught_up(topics, hung)
    kafka.send(topics.input_topic, [post("stuck", "forever")])

    hung.wait_until(lambda: "the model" in hung.get("/healthz")[1], "/healthz to fail")
    assert hung.wait() == 1
    assert kafka.members(topics) == []
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))
    kafka.audit(topics, [*ids, "stuck"]).check()


def test_a_model_that_freezes_the_interpreter_still_exits_1(kafka, topics, start_worker):
    kafka.send(topics.input_topic, [post("stuck", "forever")])
    worker = start_worker(kafka, topics, stand_in={"freeze_on": "forever"}, stall_timeout=STALL)
    assert worker.wait() == 1
    assert "in moderate" in worker.log
    assert sum(kafka.committed(topics).values()) == 0


def test_an_idle_worker_is_not_taken_for_a_stuck_one(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    workers = [start_worker(kafka, topics, stall_timeout=STALL) for _ in range(2)]
    workers[0].wait_until(lambda: kafka.members(topics) == [0, 1], "both to join")
    with pytest.raises(subprocess.TimeoutExpired):
        workers[0].wait(STALL + 2)
    assert [worker.stop() for worker in workers] == [0, 0]
