"""The roll-out steps of docs/moderation.md, with the real worker and model on real Kafka."""

from dataclasses import replace

import pytest

from tactful.models.bundles.folder import TOKENIZER, Bundle
from tests.kafka.client import post
from tests.models.evaluation.fakes import model_variant, write_policy

RUDE = "@USER you are a stupid fucking idiot"


@pytest.fixture
def serve(kafka, start_worker):
    return lambda topics, **flags: start_worker(kafka, topics, stand_in=None, threads=1, **flags)


@pytest.fixture
def candidate(tmp_path):
    """The flags of a release that flags every English post."""
    model = model_variant(tmp_path / "candidate")
    policy = write_policy(tmp_path / "policy.json", Bundle.open(model).id, en=[0, 0.5])
    return {"model": model, "policy": policy}


def test_a_shadow_sees_every_post_and_leaves_the_live_topics_alone(kafka, topics, serve, candidate):
    shadowed = replace(
        topics,
        group=f"{topics.group}.shadow",
        output_topic=f"{topics.input_topic}.shadow",
        dead_letter_topic=f"{topics.input_topic}.shadow.dead",
    )
    ids = kafka.send_posts(topics.input_topic, 30)
    kafka.send(topics.input_topic, [post("rude", RUDE), b"{broken"])
    live, shadow = serve(topics), serve(shadowed, **candidate, include_spans=True)
    kafka.wait_until_caught_up(topics, live)
    kafka.wait_until_caught_up(shadowed, shadow)

    old, new = (kafka.verdicts(each) for each in (topics, shadowed))
    assert sorted(v["id"] for v in old) == sorted(v["id"] for v in new) == sorted([*ids, "rude"])
    assert [verdict["id"] for verdict in old if verdict["offense"] == "OFF"] == ["rude"]
    assert {v["id"]: v["action"] for v in new} == dict.fromkeys(ids, "review") | {"rude": "block"}
    [span, *_] = next(verdict["spans"] for verdict in new if verdict["id"] == "rude")
    assert RUDE[span["start"] : span["end"]] in ("stupid", "fucking", "idiot")
    assert kafka.count(topics.dead_letter_topic) == kafka.count(shadowed.dead_letter_topic) == 1


def test_a_rollback_goes_on_where_the_bad_release_stopped(kafka, topics, serve, candidate):
    during = kafka.send_posts(topics.input_topic, 20, "during")
    bad = serve(topics, **candidate)
    kafka.wait_until_caught_up(topics, bad)
    assert bad.stop() == 0
    after = kafka.send_posts(topics.input_topic, 20, "after")
    kafka.wait_until_caught_up(topics, serve(topics))

    bad_id, model_id = Bundle.open(candidate["model"]).id, Bundle.open().id
    assert sorted((v["id"], v["model"], v["offense"]) for v in kafka.verdicts(topics)) == sorted(
        [*((id, bad_id, "OFF") for id in during), *((id, model_id, "NOT") for id in after)]
    )


def test_a_release_that_does_not_fit_exits_before_it_takes_a_post(
    kafka, topics, serve, candidate, tmp_path
):
    damaged = model_variant(tmp_path / "damaged")
    (damaged / TOKENIZER).unlink()
    (damaged / TOKENIZER).write_text("{}")
    newer = model_variant(tmp_path / "newer", format_version=99)
    kafka.send_posts(topics.input_topic, 5)
    refusals = [
        (serve(topics, model=damaged), 1, "does not match its checksum"),
        (serve(topics, model=newer), 1, "has model format 99"),
        (serve(topics, policy=candidate["policy"]), 2, "was fitted to candidate@"),
    ]
    for worker, exit_code, cause in refusals:
        assert worker.wait() == exit_code
        assert cause in worker.log and "Traceback" not in worker.log
    assert (kafka.count(topics.output_topic), kafka.committed(topics)) == (0, {})
