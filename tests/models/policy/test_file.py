import json
from pathlib import Path

import pytest

from tactful import Moderator
from tactful.errors import UsageError
from tests.models.policy.fakes import MODEL, ToldClassifier

FIRST_RELEASE = Path(__file__).with_name("stored") / "format1.json"


def test_a_first_release_policy_keeps_its_meaning_with_its_model(told_model, monkeypatch):
    monkeypatch.setattr(ToldClassifier, "id", "tactful-base@916d6de4")
    posts = ["OFF=0.2199", "OFF=0.22", "OFF=0.8699", "OFF=0.87", "da: OFF=0.3", "da: OFF=1", "ru:"]
    actions = [verdict.action for verdict in Moderator.load(policy=FIRST_RELEASE).moderate(posts)]
    assert actions == ["allow", "review", "review", "block", "allow", "review", "review"]


def test_with_another_model_it_is_refused_with_both_ways_out(told_model):
    ways_out = "`tactful calibrate` again.*folder of tactful-base@916d6de4 with --model"
    with pytest.raises(UsageError, match=ways_out):
        Moderator.load(policy=FIRST_RELEASE)


def test_format_1_gives_no_action_unless_it_can_block(under):
    moderator = under(format_version=1, languages={"en": {"model": MODEL, "threshold": 0.2}})
    [verdict] = moderator.moderate(["OFF=0.3"])
    assert verdict.offense == "OFF" and "action" not in verdict.to_dict()


def test_a_name_is_a_preset_unless_a_file_has_it(told_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    swearing = ["damn"]
    assert Moderator.load(policy="strict").moderate(swearing)[0].action == "block"
    Path("strict").write_text('{"format_version": 2}', "utf-8-sig")
    assert Moderator.load(policy="strict").moderate(swearing)[0].action == "review"
    with pytest.raises(UsageError, match="The presets are community, lenient, strict"):
        Moderator.load(policy="stricter")


def english(**rule):
    return {"languages": {"en": {"model": MODEL, **rule}}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"terms":\n{"deny": ["zorb",]}}', "not valid JSON, at line 2"),
        ('{"terms": {"deny": ["zorb"], "deny": []}}', "the same key twice"),
        ("[]", "is not a policy"),
        ("[" * 100_000, "nested too deeply"),
        ('{"languages": {}}', "format_version: Field required"),
        ({"format_version": 3, "rules": []}, "policy format 3, but this release reads up to 2"),
        ({"format_version": 1, "terms": {"deny": ["zorb"]}}, "need format_version 2"),
        (english(threshold=80), "languages.en.threshold"),
        (english(threshold=float("nan")), "languages.en.threshold"),
        (english(threshold=0.8, block=0.3), "block is below threshold"),
        (english(threshold=0.5, blokc=0.9), "languages.en.blokc"),
        ({"languages": {"de": {"model": MODEL, "threshold": 1}}}, "'de', which no model serves"),
        ({"categories": {"threat": {}}}, "give review, block or action"),
        ({"categories": {"threat": {"review": 0.8, "block": 0.3}}}, "block is below review"),
        ({"categories": {"threat": {"action": "allow", "block": 0.3}}}, "not both"),
        ({"categories": {"threat": {"model": "m@1", "block": 1}}}, "'threat' was fitted to m@1"),
        ({"categories": {"self_harm": {"block": 0.9}}}, "self_harm is never blocked"),
        ({"categories": {"self_harm": {"action": "block"}}}, "self_harm is never blocked"),
        ({"terms": {"zorb": "deny"}}, "two lists, allow and deny"),
        ({"terms": {"deny": "zorb"}}, "terms.deny: Input should be a valid list"),
        ({"terms": {"deny": ["zorb", " ?! "]}}, "terms.deny.1: a term needs a letter"),
        ({"terms": {"deny": ["\u3164"]}}, "terms.deny.0: a term needs a letter"),
        ({"terms": {"deny": ["zorb " * 50]}}, "at most 200 characters"),
        ({"terms": {"deny": ["a", "zorb"], "allow": ["ZORB"]}}, "allow.0 and deny.1 are the same"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_policy_is_refused_with_its_cause_and_no_term(told_model, tmp_path, content, cause):
    if isinstance(content, dict):
        content = json.dumps({"format_version": 2} | content)
    (tmp_path / "policy.json").write_text(content)
    with pytest.raises(UsageError, match=cause) as refusal:
        Moderator.load(policy=tmp_path / "policy.json")
    assert "zorb" not in str(refusal.value).removeprefix(str(tmp_path)).lower()
