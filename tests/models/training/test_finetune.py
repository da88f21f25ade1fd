import re

import numpy as np
import pytest
import torch

from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.weights import dequantize, quantize
from tactful.models.bundles.members import members_of
from tactful.models.training.recipes.retraining import round_at_random
from tests.models.training.tiny import accuracy, labelled, moderate, run_train, train, write_rows


def house_rules(count, seed):
    """English rows with no language, and with the opposite A labels to those the models know."""
    rows = labelled("en", count, seed)
    return [{"text": row["text"], "a": "NOT" if row["a"] == "OFF" else "OFF"} for row in rows]


FRESH, DANISH = house_rules(60, seed=9), labelled("da", 60, seed=9)


@pytest.fixture
def own(tmp_path):
    return write_rows(tmp_path / "own.jsonl", house_rules(400, seed=1))


def scores(model, rows, *labels):
    return [[v.scores[label] for label in labels] for v in moderate(model, rows, all_levels=True)]


def test_new_labels_win_over_the_old_gate_and_ngrams_and_the_rest_is_untouched(
    tiny_default, own, tmp_path, capsys
):
    model = train("finetune", model=tiny_default, data=own, out=tmp_path / "own", batch_size=8)
    assert accuracy(tiny_default, FRESH) < 0.05 and accuracy(model, FRESH) > 0.95
    assert scores(model, DANISH, "OFF") == scores(tiny_default, DANISH, "OFF")
    assert scores(model, FRESH, "TIN", "GRP") == scores(tiny_default, FRESH, "TIN", "GRP")
    rows, before, after = map(float, re.search(r"en-A(.*)", capsys.readouterr().out)[1].split())
    assert 30 < rows < 70 and before < 5 and after > 95


def test_too_few_rows_to_calibrate_leave_the_new_network_to_judge_alone(tiny_default, tmp_path):
    data = write_rows(tmp_path / "few.jsonl", house_rules(100, seed=1))
    settings = {"batch_size": 8, "epochs": 24, "keep": "last"}
    model = train("finetune", model=tiny_default, data=data, out=tmp_path / "own", **settings)
    assert members_of(Bundle.open(model))[0].bundle.manifest.languages["en"].blend.ngrams == 0
    assert accuracy(model, FRESH) > 0.9


def test_a_nested_ensemble_is_retrained_in_place(bilstm, own, tmp_path):
    model = train("ensemble", member=[bilstm(), bilstm("b")], out=tmp_path / "model")
    danish, targeted = scores(model, DANISH, "OFF"), scores(model, FRESH, "TIN")
    train("finetune", model=model, data=own, out=model, batch_size=16, epochs=6)
    assert accuracy(model, FRESH) > 0.95
    assert (scores(model, DANISH, "OFF"), scores(model, FRESH, "TIN")) == (danish, targeted)
    assert len(list(model.rglob("weights.safetensors"))) == 3


def test_it_starts_from_the_built_in_model(moderator, tmp_path):
    data = write_rows(tmp_path / "own.jsonl", labelled("da", 70))
    model = train("finetune", data=data, out=tmp_path / "own", epochs=1)
    texts = ["you are a stupid fucking idiot", "Καλημέρα σε όλους", DANISH[0]["text"]]
    old, new = (
        [v.scores for v in vs] for vs in (moderator.moderate(texts), moderate(model, texts))
    )
    assert old[:2] == new[:2] and old[2]["OFF"] < new[2]["OFF"]


def test_rows_of_one_label_are_refused(bilstm, tmp_path, capsys):
    data = write_rows(tmp_path / "own.jsonl", house_rules(200, seed=1)[::2])
    assert run_train("finetune", model=bilstm(), data=data, out=tmp_path / "own") == 1
    assert "too thin" in capsys.readouterr().err


def test_a_change_of_less_than_half_an_int8_step_survives_saving():
    torch.manual_seed(0)
    layer = torch.nn.Linear(200, 200, bias=False)

    def saved():
        return dequantize(quantize({"weight": layer.weight.detach().numpy()}))["weight"]

    start = saved()
    change = 0.2 * np.abs(start).max() / 63 * (np.abs(start) < 0.05)
    layer.weight.data = torch.from_numpy(start + change).float()
    assert (saved() - start).sum() / change.sum() == pytest.approx(0, abs=0.01)
    round_at_random(layer, seed=0)
    assert (saved() - start).sum() / change.sum() == pytest.approx(1, abs=0.05)
