"""A worker does not take posts from a group whose verdicts go elsewhere."""

from contextlib import closing
from dataclasses import replace

import pytest

from tactful.worker.repair import doctor as checkup
from tests.kafka.waiting import PATIENCE, wait_for


@pytest.fixture
def shadow(kafka, topics):
    return replace(topics, output_topic=kafka.create_topics(partitions=1).output_topic)


@pytest.fixture
def doctor(kafka, tactful, monkeypatch):
    monkeypatch.setattr(checkup, "check_model", lambda settings: [])
    connection = {"brokers": kafka.brokers, "connect_timeout": PATIENCE}
    return lambda topics, **flags: tactful("doctor", **connection, **topics.settings(), **flags)


def test_a_shadow_in_the_live_group_is_refused_unless_the_move_is_meant(
    kafka, topics, shadow, start_worker, doctor
):
    live = start_worker(kafka, topics, session_timeout=300).wait_until_ready()
    wait_for(lambda: len(kafka.committed(topics)) == 3, "the bookmarks, before any post")
    refused = start_worker(kafka, shadow)
    assert refused.wait() == 1
    reason = refused.log.splitlines()[-1].removeprefix("tactful: ")
    assert reason.startswith(f"wrong group: group {topics.group} writes its verdicts to topic")
    assert reason.endswith(f"add --move-from {topics.output_topic}.")
    assert f"FAIL {reason}" in doctor(shadow).out
    assert live.metric("tactful_rebalances_total") == 1

    before = kafka.send_posts(topics.input_topic, 10)
    kafka.wait_until_caught_up(topics, live)
    assert live.stop() == 0
    after = kafka.send_posts(topics.input_topic, 10, "after")
    assert doctor(shadow, move_from="a-third-topic").code == 1
    kafka.wait_until_caught_up(shadow, start_worker(kafka, shadow, move_from=topics.output_topic))
    kafka.audit(topics, before).check()
    kafka.audit(shadow, after).check()
    assert (doctor(shadow).code, doctor(topics).code) == (0, 1)


def test_a_group_without_bookmarks_is_refused_only_while_it_works_for_another_topic(
    kafka, topics, shadow, doctor
):
    """Release 0.1 commits bare offsets, and so does a tool that sets where a group begins."""
    kafka.send(topics.output_topic, [b"a verdict"])
    kafka.commit(topics, {0: 5})
    assert doctor(shadow).code == 0
    with closing(kafka.consumer(**{"group.id": topics.group})) as member:
        member.subscribe([topics.input_topic])
        wait_for(lambda: member.poll(0) or member.assignment(), "the member to join")
        assert "FAIL wrong group" in doctor(shadow).out
        assert doctor(topics).code == doctor(shadow, move_from=topics.output_topic).code == 0
