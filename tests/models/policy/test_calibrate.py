import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from tactful import Moderator
from tactful.cli.main import main
from tests.models.evaluation.test_thresholds import draw
from tests.models.policy.fakes import MODEL, write_policy


@pytest.fixture
def tactful(told_model, tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


@pytest.fixture
def table(tmp_path):
    def write(name, header, rows):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(), *rows])
        return tmp_path / name

    return write


def scoring(score, number=0):
    name = "".join(chr(ord("a") + int(digit)) for digit in str(number))
    return f"post {name} OFF={score:.4f}"


@pytest.fixture
def labels(table):
    scores, offensive = draw(600)
    rows = [
        (scoring(score, at), "OFF" if off else "NOT")
        for at, (score, off) in enumerate(zip(scores, offensive, strict=True))
    ]
    return table("labels.csv", "text label", [*rows, ("da: hej", "NOT"), ("\u200b", "OFF")])


def served(policy):
    """The verdicts of a fresh sample under the policy, and its labels."""
    scores, offensive = draw(2000, seed=1)
    return Moderator.load(policy=policy).moderate(list(map(scoring, scores))), offensive


def test_the_policy_gives_the_precision_and_the_report_says_what_was_left_out(tactful, labels):
    code, out, err = tactful("calibrate", labels, "--precision", 0.9)
    assert code == 0 and "policy.json" in err
    assert "da: the data is too thin" in out and "own threshold stays for da." in out
    assert "left out: 1" in out
    verdicts, offensive = served("policy.json")
    assert offensive[[v.offense == "OFF" for v in verdicts]].mean() == pytest.approx(0.92, abs=0.04)
    assert "action" not in verdicts[0].to_dict()


def test_two_targets_block_with_the_precision_and_review_up_to_the_recall(tactful, labels):
    out = tactful("calibrate", labels, "--precision", 0.95, "--recall", 0.95, "--json")[1]
    assert [fit["outcome"] for fit in json.loads(out)["languages"]["en"]["fits"]] == ["fitted"] * 2
    verdicts, offensive = served("policy.json")
    actions = np.array([verdict.action for verdict in verdicts])
    assert set(actions) == {"allow", "review", "block"}
    assert offensive[actions == "block"].mean() > 0.93
    assert (actions[offensive] != "allow").mean() > 0.93


def test_easy_targets_leave_nothing_to_review(tactful, labels):
    assert tactful("calibrate", labels, "--precision", 0.6, "--recall", 0.5)[0] == 0
    assert {verdict.action for verdict in served("policy.json")[0]} == {"allow", "block"}


def test_a_cleaner_feed_needs_a_higher_threshold(tactful, labels):
    def threshold(*flags):
        tactful("calibrate", labels, "--precision", 0.7, *flags)
        return Moderator.load(policy="policy.json").rules["en"].threshold

    assert threshold("--live-share", 0.05) > threshold() + 0.1


def test_a_target_out_of_reach_fails_alone_and_does_not_undo_one_that_is_met(tactful, table):
    labels = table(
        "labels.csv", "text label", [(scoring(at / 200, at), at % 2) for at in range(200)]
    )
    code, out, err = tactful("calibrate", labels, "--precision", 0.95)
    assert code == 1 and "precision 0.95 is out of reach" in out and "no policy" in err
    assert not Path("policy.json").exists()
    code, out, _ = tactful("calibrate", labels, "--precision", 0.95, "--recall", 0.8)
    assert code == 0 and "No OFF score blocks a post in da, en" in out
    assert {verdict.action for verdict in served("policy.json")[0]} == {"allow", "review"}


def test_copies_of_a_post_are_no_evidence(tactful, table):
    labels = table("labels.csv", "text label", [(scoring(0.9), 1), (scoring(0.1), 0)] * 100)
    code, out, _ = tactful("calibrate", labels, "--precision", 0.9)
    assert code == 1 and "too thin" in out and "left out: 198" in out


def test_categories_are_fitted_and_self_harm_gets_no_block(tactful, table):
    def posts(seed):
        scores, truth = draw(1000, seed)
        told = [f"{scoring(1, at)} threat={s:.4f} self_harm={s:.4f}" for at, s in enumerate(scores)]
        return told, truth

    rows = [(text, int(holds), int(holds)) for text, holds in zip(*posts(0), strict=True)]
    labels = table("labels.csv", "text threat self_harm", rows)
    assert tactful("calibrate", labels, "--precision", 0.9, "--recall", 0.9)[0] == 0
    rules = json.loads(Path("policy.json").read_text())["categories"]
    assert rules["self_harm"] == {"model": MODEL, "review": rules["threat"]["review"]}
    fresh, threats = posts(1)
    verdicts = Moderator.load(policy="policy.json").moderate([t.split(" self")[0] for t in fresh])
    assert threats[[verdict.action == "block" for verdict in verdicts]].mean() > 0.88
    assert np.array(["threat" in verdict.flags for verdict in verdicts])[threats].mean() > 0.88


def test_the_rest_of_a_policy_is_kept_but_for_another_models_thresholds(tactful, labels):
    kept = {"terms": {"deny": ["zorb"]}, "categories": {"profanity": {"action": "allow"}}}
    languages = {
        "en": {"model": MODEL, "threshold": 0.1, "block": 0.99},
        "da": {"model": "older@0", "threshold": 0.1},
    }
    path = write_policy(Path("policy.json"), languages=languages, **kept)
    code, out, _ = tactful("calibrate", labels, "--recall", 0.8)
    written = json.loads(path.read_text())
    assert code == 0 and "another model are gone: da" in out
    assert {part: written[part] for part in kept} == kept
    [rule] = written["languages"].values()
    assert rule["threshold"] > 0.5 and rule["block"] == 0.99
    code, _, err = tactful("calibrate", labels, "--recall", 0.8, "--policy", "strict")
    assert code == 2 and "terms of policy.json would be lost" in err


@pytest.mark.parametrize("out", ["-", "/dev/stdout"])
def test_the_policy_can_be_printed_and_can_start_from_a_preset(tactful, labels, out):
    flags = ("--recall", 0.8, "--policy", "community", "--out", out)
    code, printed, err = tactful("calibrate", labels, *flags)
    assert code == 0 and "en recall 0.8" in err
    policy = json.loads(printed)
    assert "en" in policy["languages"] and "profanity" in policy["categories"]


def test_a_pipe_is_not_waited_for(tactful, labels):
    os.mkfifo("pipe")
    code, _, err = tactful("calibrate", labels, "--recall", 0.8, "--out", "pipe")
    assert code == 2 and "not a regular file" in err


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
