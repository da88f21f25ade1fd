"""The built-in model behind the three APIs, and the OpenAPI document against the server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tactful.posts import Post
from tests.server.process import ANALYZE, MODERATE, OPENAI, ServerProcess

SCHEMATHESIS = Path(__file__).with_name("schemathesis.toml")
RUDE, KIND = "you are a useless fucking idiot", "what a lovely morning in the park"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("real") / "log", threads=1) as server:
        yield server.wait_until_ready()


def test_verdicts_are_the_moderators(real, moderator):
    posts = [{"id": 7, "text": RUDE}, {"text": KIND, "lang": "en"}, {"id": "x", "text": " "}]
    posts.append({"text": KIND, "truncated": True})
    found = real.request(MODERATE, {"posts": posts}).json["verdicts"]
    expected = moderator.moderate(
        [Post(RUDE, "7"), Post(KIND, lang="en"), Post(" ", "x"), Post(KIND, truncated=True)]
    )
    for verdict, own in zip(found, (one.to_dict() for one in expected), strict=True):
        for name in ("scores", "categories"):
            assert verdict.pop(name) == pytest.approx(own.pop(name), abs=0.01)
        assert verdict == own
    assert [verdict["offense"] for verdict in found] == ["OFF", "NOT", None, None]


def test_spans_come_on_request(real):
    [verdict] = real.request(MODERATE, {"posts": [{"text": RUDE}], "spans": True}).json["verdicts"]
    assert {RUDE[span["start"] : span["end"]] for span in verdict["spans"]} & {"fucking", "idiot"}


def test_the_three_apis_agree(real):
    [verdict] = real.judge(RUDE).json["verdicts"]
    toxicity = real.judge(RUDE, ANALYZE).json["attributeScores"]["TOXICITY"]["summaryScore"]
    [result] = real.judge(RUDE, OPENAI).json["results"]
    assert toxicity["value"] == verdict["scores"]["OFF"]
    assert result["category_scores"]["hate"] == verdict["categories"]["hate"]
    assert result["flagged"] and result["categories"]["harassment"]


@pytest.mark.parametrize("path", [ANALYZE, OPENAI])
def test_a_language_that_the_model_cannot_read_is_an_error(real, path):
    assert real.judge("今日はとても良い天気ですね。公園を散歩しましょう。", path).status == 400


def test_a_changed_policy_holds_with_no_restart(start, tmp_path, moderator):
    def write_policy(threshold, **more):
        rule = {"model": moderator.model_id, "threshold": threshold}
        policy.write_text(json.dumps({"format_version": 2, "languages": {"en": rule}, **more}))

    def in_force():
        return server.request("/v1/model", method="GET").json

    policy = tmp_path / "policy.json"
    write_policy(0.5)
    server = start(stand_in=None, policy=policy, threads=1).wait_until_ready()
    before = in_force()
    assert before["languages"]["en"]["threshold"] == 0.5
    assert before["categories"] == dict(moderator.categories)
    write_policy(0.0, terms={"deny": ["公園"]})
    server.wait_until(lambda: in_force()["policy"] != before["policy"], "the new policy")
    assert server.judge(KIND).json["verdicts"][0]["offense"] == "OFF"
    # A denied term holds even in a language that the model cannot read.
    assert server.judge("今日は 公園 を散歩しましょう", OPENAI).json["results"][0]["flagged"]
    toxicity = server.judge("今日は 公園 を散歩しましょう", ANALYZE).json["attributeScores"][
        "TOXICITY"
    ]
    assert toxicity["summaryScore"]["value"] == 1


def test_schemathesis_finds_no_fault(real, tmp_path):
    result = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "--config-file", SCHEMATHESIS),
            *("run", f"{real.url}/openapi.json"),
            *("--max-examples", os.environ.get("SCHEMATHESIS_EXAMPLES", "25"), "--seed=0"),
            *("--phases=coverage,fuzzing", "--generation-database=none", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in real.log
