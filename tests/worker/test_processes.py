"""`--processes`: several workers that look like one."""

import os
import re
import signal

import pytest

from tactful.runtime.supervisor import share_threads
from tactful.worker.settings import WorkerSettings
from tests.kafka.waiting import wait_for


def start_two(kafka, topics, start_worker, **options):
    worker = start_worker(kafka, topics, processes=2, **options)
    worker.wait_until(lambda: kafka.members(topics) == [1, 2], "both processes to join")
    children = [int(pid) for pid in re.findall(r"started process (\d+)", worker.log)]
    return worker.wait_until_ready(), children


@pytest.mark.parametrize(
    ("threads", "processes", "shares"), [(8, 2, [4, 4]), (8, 3, [3, 3, 2]), (2, 3, [1, 1, 1])]
)
def test_threads_are_shared_out(threads, processes, shares):
    assert share_threads(WorkerSettings(threads=threads, processes=processes)) == shares


def test_one_endpoint_reports_the_work_of_all(kafka, topics, start_worker):
    worker, _ = start_two(kafka, topics, start_worker)
    ids = kafka.send_posts(topics.input_topic, 6000)
    kafka.wait_until_caught_up(topics, worker)
    assert kafka.audit(topics, ids).check().duplicates == 0
    worker.wait_until(lambda: worker.metric("tactful_posts_total") == 6000, "the counts")
    worker.wait_until(lambda: worker.metric("tactful_assigned_partitions") == 3, "the partitions")
    assert worker.metric("tactful_latency_seconds_bucket", le="+Inf") == 6000
    assert worker.metric("tactful_model_info") == 1
    assert worker.stop() == 0
    assert kafka.members(topics) == []


def test_a_dead_child_ends_the_rest_with_exit_1(kafka, topics, start_worker):
    worker, (victim, other) = start_two(kafka, topics, start_worker)
    os.kill(victim, signal.SIGKILL)
    assert worker.wait() == 1
    assert f"process {victim} was killed by signal 9" in worker.log
    assert f"[{other}] tactful.worker.lifecycle: stopped" in worker.log


def test_children_leave_when_the_supervisor_is_killed(kafka, topics, start_worker):
    worker, _ = start_two(kafka, topics, start_worker, session_timeout=300)
    worker.process.kill()
    wait_for(lambda: kafka.members(topics) == [], "the children to leave the group")


def test_a_childs_error_is_the_supervisors(kafka, topics, start_worker, tmp_path):
    worker = start_worker(kafka, topics, stand_in=None, processes=2, model=tmp_path / "no-model")
    assert worker.wait() in (1, 2)
    assert "no-model" in worker.log.splitlines()[-1]
