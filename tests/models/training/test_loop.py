"""The loop's promises, on the two optimisers' networks: a BiLSTM (sparse) and an encoder."""

import pytest

from tactful.models.bundles.folder import WEIGHTS, Bundle
from tactful.models.datasets.readers import Example
from tactful.models.training import loop
from tactful.models.training.classification import Classification, label_weights
from tests.models.training.tiny import labelled, run_train, train, write_rows


@pytest.fixture
def small(tmp_path):
    return write_rows(tmp_path / "small.jsonl", labelled("en", 80) + labelled("da", 80))


@pytest.fixture(params=["uml-bilstm", "encoder"])
def recipe(request, small, base):
    own = {"width": 8} if request.param == "uml-bilstm" else {"base": base("bert")}
    settings = {"data": small, "epochs": 2, "batch_size": 32, "learning_rate": 0.01} | own
    return request.param, settings


@pytest.fixture
def steps(monkeypatch):
    """Counts training steps, saves after each, and presses Ctrl-C at step `steps.last`."""

    class Steps:
        taken, last = 0, None

    def loss(*args, real=Classification.loss):
        if Steps.taken == Steps.last:
            Steps.last = None
            raise KeyboardInterrupt
        Steps.taken += 1
        return real(*args)

    monkeypatch.setattr(Classification, "loss", loss)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    return Steps


def weights(folder):
    checksums = Bundle.open(folder).manifest.checksums
    return [checksum for name, checksum in checksums.items() if name.endswith(WEIGHTS)]


def test_the_seed_decides_the_weights(recipe, tmp_path):
    name, settings = recipe
    first, again, other = (
        weights(train(name, out=tmp_path / str(at), seed=seed, **settings))
        for at, seed in enumerate((1, 1, 2))
    )
    assert first == again != other


def test_a_killed_run_resumes_to_the_same_weights(recipe, steps, tmp_path):
    name, settings = recipe
    whole = train(name, out=tmp_path / "whole", **settings)
    total, steps.taken = steps.taken, 0
    for steps.last in (1, total // 2, total - 1):  # Inside each epoch, and between them.
        assert run_train(name, out=tmp_path / "resumed", **settings) == 130
        assert not (tmp_path / "resumed").exists()
    assert weights(train(name, out=tmp_path / "resumed", **settings)) == weights(whole)
    assert steps.taken == total
    assert not (tmp_path / "resumed.checkpoints").exists()


def test_a_resumed_run_keeps_the_networks_that_it_had_finished(small, steps, tmp_path):
    settings = {"data": small, "width": 8, "epochs": 1}
    whole = train("attn-bilstm", out=tmp_path / "whole", **settings)
    total, steps.taken, steps.last = steps.taken, 0, steps.taken - 1
    assert run_train("attn-bilstm", out=tmp_path / "resumed", **settings) == 130
    assert weights(train("attn-bilstm", out=tmp_path / "resumed", **settings)) == weights(whole)
    assert steps.taken == total


def test_another_runs_checkpoint_is_refused_and_the_old_model_survives(
    small, steps, tmp_path, capsys
):
    settings = {"data": small, "width": 8, "epochs": 1, "out": tmp_path / "model"}
    before = weights(train("uml-bilstm", **settings))
    steps.last = steps.taken + 2
    assert run_train("uml-bilstm", seed=1, **settings) == 130
    assert run_train("uml-bilstm", seed=2, **settings) == 1
    assert "other data or settings" in capsys.readouterr().err
    assert weights(tmp_path / "model") == before


def test_the_best_epoch_on_dev_is_kept(small, monkeypatch, tmp_path):
    def run(name, dev_scores, keep):
        scores = iter(dev_scores)
        monkeypatch.setattr(Classification, "dev_score", lambda *_: next(scores))
        return weights(
            train("uml-bilstm", data=small, out=tmp_path / name, width=8, epochs=2, keep=keep)
        )

    last = run("last", (0.9, 0.1), "last")
    assert run("rising", (0.1, 0.9), "best") == last != run("falling", (0.9, 0.1), "best")


def test_a_folder_of_other_files_is_never_replaced(small, tmp_path, capsys):
    assert run_train("uml-bilstm", data=small, out=tmp_path) == 2
    assert "not a model folder" in capsys.readouterr().err
    assert small.exists()


def test_full_class_balance_gives_each_class_the_same_total_weight():
    rows = [Example("x", "en", "OFF", label, None) for label in ["TIN"] * 9 + ["UNT"]]
    assert label_weights(rows, {"b": 0}) == {"TIN": 1, "UNT": 1}
    assert label_weights(rows, {"b": 1}) == pytest.approx({"TIN": 5 / 9, "UNT": 5})
