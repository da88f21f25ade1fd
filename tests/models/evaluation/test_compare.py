import json

import pytest
from msgspec.structs import replace

from tactful.models.evaluation.comparison import Comparison
from tactful.models.policy.file import preset_names
from tests.models.evaluation.fakes import model_variant, scoring, verdict, write_policy


@pytest.fixture
def posts(table):
    rows = [(f"p{at}", scoring(score)) for at, score in enumerate((0.1, 0.3, 0.4, 0.6, 0.95))]
    return table("posts.csv", "id text", rows)


@pytest.fixture
def policy(tmp_path, model_id):
    return lambda name, *thresholds: write_policy(tmp_path / name, model_id, en=thresholds)


def changes(report, field):
    return {(c["a"], c["b"]): c["posts"] for c in report["changes"] if c["field"] == field}


def test_a_policy_is_compared_with_the_model_that_it_was_fitted_to(tactful, posts, policy):
    out = tactful("compare", "default", policy("new.json", 0.25, 0.9), posts, "--json").out
    report = json.loads(out)
    assert report["languages"] == {"en": {"posts": 5, "changed": 2, "off_a": 2, "off_b": 4}}
    assert changes(report, "offense") == {("NOT", "OFF"): 2}
    assert changes(report, "action") == {
        (None, "allow"): 1,
        (None, "review"): 3,
        (None, "block"): 1,
    }
    assert [example["b"]["id"] for example in report["examples"]] == ["p1", "p2"]
    assert "post number" not in out


def test_a_changed_action_is_a_change(tactful, posts, policy):
    sides = policy("old.json", 0.5, 0.9), policy("new.json", 0.5, 0.55)
    out = tactful("compare", *sides, posts).out
    assert "1 of 5 posts change" in out
    assert ["action", "review", "block", "1"] in [line.split() for line in out.splitlines()]


def test_a_side_can_be_a_preset(tactful, posts):
    report = json.loads(tactful("compare", "default", preset_names()[0], posts, "--json").out)
    assert sum(changes(report, "action").values()) == 5


def test_each_flag_that_is_gained_or_lost_is_a_change():
    def flagged(**categories):
        flags = [name for name, score in categories.items() if score >= 0.5]
        return replace(verdict(0.9), categories=categories, flags=flags)

    comparison = Comparison(show=5)
    before = [flagged(hate=0.4, spam=0), flagged(hate=0.9, spam=0), flagged(hate=1), verdict(0.9)]
    after = [flagged(hate=0.6, spam=0), flagged(hate=0, spam=0.9), flagged(hate=1), flagged(hate=1)]
    comparison.add(before, after)
    report = comparison.to_dict()
    assert changes(report, "flags") == {(None, "hate"): 2, ("hate", None): 1, (None, "spam"): 1}
    # The last post's flag is new only because A has no categories.
    assert [example["b"]["flags"] for example in report["examples"]] == [["spam"], ["hate"]]


def test_each_model_can_have_its_own_policy_and_routes(tactful, posts, policy, tmp_path):
    new, old_policy = model_variant(tmp_path / "new"), policy("old.json", 0.7)
    out = tactful("compare", "default", new, posts, "--policy-a", old_policy, "--json").out
    assert json.loads(out)["b"].startswith("new@")
    assert changes(json.loads(out), "offense") == {("NOT", "OFF"): 1}
    for side, flag in ((new, ("--policy-b", old_policy)), (old_policy, ("--route-b", f"en={new}"))):
        code, _, err = tactful("compare", "default", side, posts, *flag)
        assert code == 2 and "but new@" in err


def test_a_language_that_a_model_drops_shows_as_a_change_of_status(tactful, table, tmp_path):
    english = model_variant(tmp_path / "english", languages={"en": {"heads": ["a"]}})
    posts = table("posts.csv", "text", [["Καλημέρα σε όλους, ο καιρός είναι υπέροχος σήμερα"]])
    report = json.loads(tactful("compare", "default", english, posts, "--json").out)
    assert changes(report, "status") == {("scored", "unsupported_language"): 1}


def test_every_batch_is_counted_and_a_bad_line_is_reported(tactful, tmp_path, policy):
    event = json.dumps({"id": "[red]\x1b[2J", "text": scoring(0.3) + " \x1b[2J [/oops]"})
    (tmp_path / "feed.jsonl").write_text("\n".join([event] * 2100 + ["{broken", event]))
    flags = ("--include-text", "--show", 3)
    code, out, err = tactful("compare", "default", policy("new.json", 0.2), "feed.jsonl", *flags)
    assert code == 1 and "line 2101" in err
    assert "2,101 of 2,101 posts change" in out
    assert out.count(r"\x1b[2J [/oops]") == 3 and "\x1b" not in out
