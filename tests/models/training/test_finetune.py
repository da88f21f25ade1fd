import re
from pathlib import Path

import numpy as np
import pytest
import torch
import xlsxwriter

from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.members import members_of
from tactful.models.bundles.weights import dequantize, quantize
from tactful.models.datasets import templates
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


def test_many_rows_overrule_the_model_and_other_languages_are_untouched(
    tiny_default, tmp_path, capsys
):
    """They are also enough to fit the threshold again."""
    own = write_rows(tmp_path / "own.jsonl", house_rules(2400, seed=1))
    settings = {"batch_size": 32, "learning_rate": 5e-3, "replay": 50}
    model = train("finetune", model=tiny_default, data=own, out=tmp_path / "own", **settings)
    assert accuracy(tiny_default, FRESH) < 0.05 and accuracy(model, FRESH) > 0.95
    assert scores(model, DANISH, "OFF") == scores(tiny_default, DANISH, "OFF")
    printed = capsys.readouterr().out
    train_rows, dev_rows, test_rows = map(
        int, re.search(r"^en +(\d+) +(\d+) +(\d+)  a", printed, re.M).groups()
    )
    assert train_rows + dev_rows + test_rows == 2400 and dev_rows >= 200
    assert "original network still scores da." in printed
    rows, before, after = map(float, re.findall(r"en-A(.*)", printed)[1].split())
    assert rows == test_rows and before < 5 and after > 95


def test_a_few_rows_teach_the_built_in_model_a_word_and_it_keeps_the_rest(moderator, tmp_path):
    harmless = [row["text"] for row in labelled("en", 60)[1::2]]
    rows = [{"text": text, "lang": "en", "label": "NOT"} for text in harmless]
    rows += [
        {"text": f"{text} you snailer", "lang": "en", "label": "OFF", "threat": 1}
        for text in harmless
    ]
    rows = [{"threat": 0} | row for row in rows]
    data = write_rows(tmp_path / "own.jsonl", rows)
    model = train("finetune", data=data, out=tmp_path / "own", epochs=1, replay=100)
    others = [row.text for row in templates.sentences("test") if row.lang == "en"][::20][:60]
    texts = ["the train is late again you snailer", "Καλημέρα σε όλους", *others]
    old, new = moderator.moderate(texts), moderate(model, texts)
    assert new[0].scores["OFF"] > old[0].scores["OFF"]
    assert new[0].categories["threat"] > old[0].categories["threat"]
    assert (new[1].scores, new[1].categories) == (old[1].scores, old[1].categories)
    assert np.mean([was.offense == now.offense for was, now in zip(old, new, strict=True)]) > 0.9
    retrained = members_of(Bundle.open(model))[0].bundle.manifest
    assert retrained.languages["en"] == Bundle.open().manifest.languages["en"]


def test_a_first_release_folder_can_be_fine_tuned_on_a_workbook(tmp_path):
    with xlsxwriter.Workbook(own := tmp_path / "own.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([{"text": "text", "a": "label"}, *house_rules(400, seed=1)]):
            sheet.write_row(at, 0, row.values())
    first = Path(__file__).parents[2] / "stored" / "model-folder-1" / "blended"
    settings = {"batch_size": 16, "learning_rate": 5e-3, "replay": 50}
    model = train("finetune", model=first, data=own, out=tmp_path / "own", **settings)
    assert accuracy(first, FRESH) < 0.05 and accuracy(model, FRESH) > 0.9
    assert scores(model, DANISH, "OFF") == scores(first, DANISH, "OFF")


def test_a_nested_ensemble_is_retrained_in_place(bilstm, own, tmp_path):
    model = train("ensemble", member=[bilstm(), bilstm("b")], out=tmp_path / "model")
    danish, targeted = scores(model, DANISH, "OFF"), scores(model, FRESH, "TIN")
    train("finetune", model=model, data=own, out=model, batch_size=16, epochs=6, replay=50)
    assert accuracy(model, FRESH) > 0.95
    assert (scores(model, DANISH, "OFF"), scores(model, FRESH, "TIN")) == (danish, targeted)
    assert len(list(model.rglob("weights.safetensors"))) == 3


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
