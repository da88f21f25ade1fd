import numpy as np
import torch

from tactful.labels import HARMS
from tactful.models.bundles.folder import Bundle
from tactful.models.training.recipes.default.narrowing import narrow
from tactful.models.training.recipes.default.pretrained import pretrained_encoder
from tests.models.training.tiny import (
    QUICK,
    accuracy,
    labelled,
    moderate,
    run_train,
    train,
    write_rows,
)


def test_it_writes_a_pruned_and_calibrated_model_with_exits(tiny_default):
    manifest = Bundle.open(tiny_default).manifest
    config = manifest.network.config
    assert (config["exits"], config["intermediate_size"]) == ([0, 1, 2], 16)
    assert manifest.scheme == HARMS
    assert len(manifest.doubts) == 2
    assert set(manifest.languages) == {"da", "en"}
    assert all("OFF" in language.calibration for language in manifest.languages.values())
    assert manifest.scores["da-A"] > 90
    assert not tiny_default.with_name("model.checkpoints").exists()


def test_its_model_has_learnt_every_task(tiny_default):
    english = labelled("en", 100, seed=9)
    assert accuracy(tiny_default, english + labelled("da", 100, seed=9)) > 0.95
    assert accuracy(tiny_default, english, "b") > 0.8
    assert accuracy(tiny_default, english, "c") > 0.8


def test_carrying_on_teaches_a_category_and_keeps_the_rest(tiny_default, tmp_path):
    def is_hate(row):
        return row["a"] == "OFF" and row["text"].startswith("they")

    only_a = [row | {"b": None, "c": None} for row in labelled("en", 400, seed=2)]
    kinds = [row | {"categories": {"hate": int(is_hate(row))}} for row in only_a]
    further = train(
        "default",
        model=tiny_default,
        data=write_rows(tmp_path / "posts.jsonl", only_a + labelled("da", 200)),
        extra=write_rows(tmp_path / "kinds.jsonl", kinds),
        out=tmp_path / "further",
        posts=600,
        written_share=0,
        gate_posts=0,
        **QUICK,
    )
    english = labelled("en", 100, seed=9)
    scores = np.array([verdict.categories["hate"] for verdict in moderate(further, english)])
    assert np.mean((scores > 0.5) == list(map(is_hate, english))) > 0.95
    assert accuracy(further, english, "c") > 0.8


def test_it_carries_on_only_from_a_model_of_its_own(bilstm, data, tmp_path, capsys):
    assert run_train("default", model=bilstm(), data=data, out=tmp_path / "model") == 2
    assert "--model must be" in capsys.readouterr().err


def test_narrowing_keeps_what_a_layer_computes_when_its_units_repeat(base):
    torch.manual_seed(0)
    network = pretrained_encoder(str(base("bert")), 12)[0].requires_grad_(False)
    layer = network.layers[0]
    # Each unit gets a quiet twin, whose work only the refit can hand over.
    layer.wide.weight.copy_(torch.eye(32)[:16].repeat(2, 1))
    layer.wide.bias.fill_(2)
    layer.narrow.weight.copy_(torch.cat([torch.randn(32, 16), torch.randn(32, 16) / 4], 1))
    ids = torch.randint(5, 100, (60, 12))
    before = network(ids[:5], ids[:5] > 0)
    narrow(network, 16, ids[5:].tolist())
    assert layer.wide.out_features == network.config["intermediate_size"] == 16
    torch.testing.assert_close(network(ids[:5], ids[:5] > 0), before, atol=0.01, rtol=0)
