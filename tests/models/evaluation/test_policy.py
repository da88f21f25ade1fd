import json

import pytest

from tactful import Moderator
from tactful.errors import UsageError
from tests.models.evaluation.fakes import model_variant, scoring, write_policy

FRENCH = "Nous partons demain matin pour la montagne avec les enfants et le chien"
DANISH = "Det her er et dansk indlæg som ikke handler om noget særligt score "


@pytest.fixture
def policy(tmp_path, model_id):
    return lambda **languages: write_policy(tmp_path / "policy.json", model_id, **languages)


def test_two_thresholds_give_actions_from_each_threshold_up(word_model, policy):
    posts = [scoring(score) for score in (0.1999, 0.2, 0.8999, 0.9)]
    verdicts = Moderator.load(policy=policy(en=[0.2, 0.9])).moderate(posts)
    assert [(verdict.offense, verdict.action) for verdict in verdicts] == [
        ("NOT", "allow"),
        ("OFF", "review"),
        ("OFF", "review"),
        ("OFF", "block"),
    ]


def test_a_post_that_could_not_be_judged_is_never_allowed(word_model, policy):
    verdicts = Moderator.load(policy=policy(en=[0.2, 0.9])).moderate([FRENCH, " "])
    assert [(verdict.offense, verdict.action) for verdict in verdicts] == [(None, "review")] * 2


def test_another_language_keeps_its_threshold_and_is_never_blocked(word_model, policy):
    moderator = Moderator.load(policy=policy(en=[0.2, 0.9]))
    verdicts = moderator.moderate([DANISH + "0.3", DANISH + "0.99"])
    assert [(v.language, v.action) for v in verdicts] == [("da", "allow"), ("da", "review")]


def test_b_and_c_labels_follow_the_policys_threshold(moderator, policy):
    """On the real model, which may skip B and C for posts that it takes to be harmless."""
    posts = ["Thank you for the lovely flowers, they made my day", "you stupid fucking idiot"]
    assert [verdict.offense for verdict in moderator.moderate(posts)] == ["NOT", "OFF"]
    everything = Moderator.load(threads=1, all_levels=True).moderate(posts)
    strict = Moderator.load(threads=1, policy=policy(en=[0])).moderate(posts)
    for verdict, expected in zip(strict, everything, strict=True):
        assert (verdict.offense, verdict.scores) == ("OFF", expected.scores)
        assert verdict.targeting and (verdict.target is None) == (verdict.targeting == "UNT")


def test_a_post_that_a_policy_lets_pass_has_no_b_label(word_model, policy):
    [verdict] = Moderator.load(policy=policy(en=[0.9])).moderate([scoring(0.8)])
    assert (verdict.offense, verdict.targeting, verdict.target) == ("NOT", None, None)


def test_a_policy_is_refused_by_any_other_model(word_model, policy, tmp_path, model_id):
    other, path = model_variant(tmp_path / "other"), policy(da=[0.4])
    for options in ({"model": other}, {"route": [f"da={other}"]}):
        with pytest.raises(UsageError, match=f"'da' was fitted to {model_id}, but other@"):
            Moderator.load(policy=path, **options)
    assert Moderator.load(policy=path, route=[f"tr={other}"]).rules["da"].threshold == 0.4
    with pytest.raises(UsageError, match="'de', which no model serves"):
        Moderator.load(policy=policy(de=[0.4]))


def with_rule(**rule):
    return json.dumps({"format_version": 1, "languages": {"en": {"model": "m@0", **rule}}})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("threshold: 0.5", "not valid JSON"),
        ("[]", "is not a policy"),
        ('{"languages": {}}', "format_version: Field required"),
        ('{"format_version": 2, "rules": []}', "policy format 2, but this release reads up to 1"),
        (with_rule(threshold=80), "languages.en.threshold"),
        (with_rule(threshold=float("nan")), "languages.en.threshold"),
        (with_rule(threshold=0.8, block=0.3), "block is below threshold"),
        (with_rule(threshold=0.5, blokc=0.9), "languages.en.blokc"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "policy.json"
    if content:
        path.write_text(content)
    with pytest.raises(UsageError, match=cause):
        Moderator.load(policy=path)
