"""The folders in tests/stored were trained, and their verdicts given, by the first release."""

import json
from pathlib import Path

import pytest

from tactful import Moderator

STORED = Path(__file__).parents[2] / "stored" / "model-folder-1"


def stored_verdicts(name):
    return list(map(json.loads, (STORED / f"{name}.jsonl").read_bytes().splitlines()))


@pytest.mark.parametrize("name", ["blended", "bilstms"])
def test_a_first_release_folder_gives_its_old_verdicts_under_its_old_id(name):
    expected = stored_verdicts(name)
    moderator = Moderator.load(STORED / name, threads=1, include_text=True)
    for verdict, old in zip(
        moderator.moderate([v["text"] for v in expected]), expected, strict=True
    ):
        new = verdict.to_dict()
        assert new.pop("scores") == pytest.approx(old.pop("scores"), abs=2e-3)
        assert new == old | {"categories": None, "flags": None}
    assert {verdict["offense"] for verdict in expected} == {"OFF", "NOT", None}


def test_its_targets_stay_in_english_unless_asked_for():
    [danish, *_] = [v for v in stored_verdicts("blended") if v["language"] == "da"]
    assert (danish["offense"], danish["targeting"]) == ("OFF", None)
    opened = Moderator.load(STORED / "blended", threads=1, targets_in_all_languages=True)
    assert opened.moderate([danish["text"]])[0].targeting


def test_it_can_serve_one_language_beside_the_built_in_model():
    expected = [v for v in stored_verdicts("blended") if v["language"] == "da"]
    moderator = Moderator.load(threads=1, route=[f"da={STORED / 'blended'}"])
    for verdict, old in zip(
        moderator.moderate([v["text"] for v in expected]), expected, strict=True
    ):
        assert (verdict.model, verdict.scores) == (
            old["model"],
            pytest.approx(old["scores"], abs=2e-3),
        )
