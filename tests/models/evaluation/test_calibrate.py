import json

import numpy as np
import pytest

from tactful import Moderator
from tests.models.evaluation.fakes import model_variant, scoring
from tests.models.evaluation.test_thresholds import draw

DANISH = "Det her er et dansk indlæg som ikke handler om noget særligt"


@pytest.fixture
def labels(table):
    scores, offensive = draw(600)
    rows = [
        (scoring(score, at), "OFF" if off else "NOT")
        for at, (score, off) in enumerate(zip(scores, offensive, strict=True))
    ]
    return table("labels.csv", "text label", [*rows, (DANISH, "NOT"), ("\u200b", "OFF")])


def served(policy):
    """The verdicts of a fresh sample under the policy, and its labels."""
    scores, offensive = draw(2000, seed=1)
    return Moderator.load(policy=policy).moderate(list(map(scoring, scores))), offensive


def test_the_policy_gives_the_precision_and_the_report_says_what_was_left_out(tactful, labels):
    code, out, err = tactful("calibrate", labels, "--precision", 0.9)
    assert code == 0 and "policy.json" in err
    assert "da: the data is too thin" in out and "own threshold stays for ar, da, el, tr" in out
    assert "left out: 1" in out
    verdicts, offensive = served("policy.json")
    assert offensive[[v.offense == "OFF" for v in verdicts]].mean() == pytest.approx(0.92, abs=0.04)
    assert "action" not in verdicts[0].to_dict()


def test_two_targets_block_with_the_precision_and_review_up_to_the_recall(tactful, labels):
    out = tactful("calibrate", labels, "--precision", 0.95, "--recall", 0.95, "--json").out
    assert [fit["outcome"] for fit in json.loads(out)["languages"]["en"]["fits"]] == ["fitted"] * 2
    verdicts, offensive = served("policy.json")
    actions = np.array([verdict.action for verdict in verdicts])
    assert set(actions) == {"allow", "review", "block"}
    assert offensive[actions == "block"].mean() > 0.93
    assert (actions[offensive] != "allow").mean() > 0.93


def test_easy_targets_leave_nothing_to_review(tactful, labels):
    assert tactful("calibrate", labels, "--precision", 0.6, "--recall", 0.5).code == 0
    assert {verdict.action for verdict in served("policy.json")[0]} == {"allow", "block"}


def test_a_cleaner_feed_needs_a_higher_threshold(tactful, labels):
    def threshold(*flags):
        tactful("calibrate", labels, "--precision", 0.7, *flags)
        return Moderator.load(policy="policy.json").rules["en"].threshold

    assert threshold("--live-share", 0.05) > threshold() + 0.1


@pytest.mark.parametrize("also", [(), ("--recall", 0.8)])
def test_a_target_out_of_reach_fails_and_writes_nothing(tactful, table, tmp_path, also):
    rows = [(scoring(at / 200, at), at % 2) for at in range(200)]
    labels = table("labels.csv", "text label", rows)
    code, out, _ = tactful("calibrate", labels, "--precision", 0.95, *also)
    assert code == 1 and "precision 0.95 is out of reach" in out
    assert list(tmp_path.iterdir()) == [labels]


def test_copies_of_a_post_are_no_evidence(tactful, table):
    labels = table("labels.csv", "text label", [(scoring(0.9), 1), (scoring(0.1), 0)] * 100)
    code, out, _ = tactful("calibrate", labels, "--precision", 0.9)
    assert code == 1 and "too thin" in out and "left out: 198" in out


def test_a_routed_language_is_tied_to_its_own_model(tactful, labels, tmp_path):
    route = f"en={model_variant(tmp_path / 'english')}"
    tactful("calibrate", labels, "--precision", 0.9, "--route", route)
    classify = ("classify", "--text", "hello", "--policy", "policy.json")
    assert tactful(*classify, "--route", route).code == 0
    code, _, err = tactful(*classify)
    assert code == 2 and "'en' was fitted to english@" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "give --precision, --recall or both"),
        (("--precision", 95), "--precision: Input should be less than 1"),
        (("--precision", "nan"), "--precision"),
        (("--precision", 0.9, "--out", "labels.csv"), "is the input"),
        (("--precision", 0.9, "--out", "notes.txt"), "only a policy is ever replaced"),
    ],
)
def test_wrong_use_names_its_cause_and_destroys_nothing(tactful, labels, tmp_path, flags, cause):
    (tmp_path / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, _, err = tactful("calibrate", labels, *flags)
    assert code == 2 and cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
