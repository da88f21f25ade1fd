"""Every encoder recipe, on a tiny model of the real one's architecture."""

import argparse

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer

from tactful.cli.commands import train as command
from tactful.cli.flags import read_flags
from tactful.models.backends.batching import Packed, pad
from tactful.models.backends.onnx_runtime import OnnxBackend
from tactful.models.backends.pytorch import TorchBackend
from tactful.models.bundles.folder import GRAPH, TOKENIZER, WEIGHTS, Bundle
from tactful.models.bundles.members import members_of
from tactful.models.bundles.weights import load_weights
from tactful.models.datasets.readers import read_dataset
from tactful.models.training.export.saving import token_limit
from tactful.models.training.recipes.papers.masked_lm import MaskedLm, domain_texts
from tactful.models.training.recipes.papers.plan import plan
from tactful.models.training.recipes.registry import RECIPES
from tests.models.training.tiny import (
    QUICK,
    accuracy,
    labelled,
    moderate,
    run_train,
    train,
    write_rows,
)

ENGLISH = labelled("en", 60, seed=9)


def settings_of(recipe, *flags, data="data"):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    args = parser.parse_args([recipe, f"--data={data}", "--out=out", *flags])
    return read_flags(args, RECIPES[recipe].settings)


@pytest.fixture(scope="module")
def roberta(data, base, tmp_path_factory):
    out = tmp_path_factory.mktemp("roberta") / "model"
    return train("roberta-large", data=data, out=out, base=base("roberta"), **QUICK)


@pytest.mark.parametrize(
    ("recipe", "architecture", "has_graph"),
    [
        ("mbert", "bert", True),
        ("xlm-roberta", "xlm-roberta", True),
        ("albert-xxlarge-v2", "albert", False),
        ("encoder", "distilbert", False),
    ],
)
def test_it_learns_and_is_served(recipe, architecture, has_graph, data, base, tmp_path):
    folder = base(architecture)
    model = train(recipe, data=data, out=tmp_path / "model", base=folder, language="en", **QUICK)
    assert accuracy(model, ENGLISH) > 0.95
    assert Bundle.open(model).has(GRAPH) == has_graph
    assert {file.suffix for file in model.iterdir()} <= {".json", ".md", ".onnx", ".safetensors"}
    assert str(folder) not in (model / "manifest.json").read_text()


def test_the_first_token_head_is_the_same_on_both_back_ends(roberta):
    bundle = Bundle.open(roberta)
    tokenizer = Tokenizer.from_file(str(bundle.file(TOKENIZER)))
    tokens = Packed.of([tokenizer.encode(row["text"]).ids for row in ENGLISH])
    expected = TorchBackend(bundle, "cpu", 1).logits(tokens)
    actual = OnnxBackend(bundle, load_weights(bundle), 1).logits(tokens)
    np.testing.assert_allclose(actual, expected, atol=0.05)


def test_the_end_of_a_post_counts_even_past_the_token_limit(roberta):
    start = "the weather is quiet today " * 3
    tokenizer = Tokenizer.from_file(str(roberta / TOKENIZER))
    start += "zq" * 40
    assert len(tokenizer.encode(start)) > token_limit(Bundle.open(roberta).manifest.network.config)
    texts = [f"{start} what a {word} story this is" for word in ("lovely", "purple")]
    assert [verdict.offense for verdict in moderate(roberta, texts)] == ["NOT", "OFF"]


def test_a_control_token_in_a_post_is_plain_text(roberta):
    ids = Tokenizer.from_file(str(roberta / TOKENIZER)).encode("a </s> <pad> b").ids
    assert not {1, 2} & set(ids[:-1])


def test_the_defaults_are_the_papers():
    names = ["bert-base", "bert-large", "roberta-base", "roberta-large", "xlm-roberta"]
    names += [f"albert-{size}-v{version}" for size in ("large", "xxlarge") for version in (1, 2)]
    for name in names:
        s = settings_of(name)
        assert (s.epochs, s.learning_rate, s.max_tokens, s.batch_size) == (6, 5e-6, 128, 4)
        assert (s.keep, name in s.base, "uncased" in s.base) == ("best", True, name[0] == "b")
    s = settings_of("cross-validation", "--unlabelled=posts")
    assert (s.folds, s.batch_size, s.epochs, s.base) == (10, 8, 6, "FacebookAI/roberta-large")
    assert (s.mlm_share, s.mlm_epochs, s.mlm_batch_size, s.mlm_learning_rate) == (0.05, 1, 4, 2e-5)
    lengths = [settings_of("mbert").for_languages([code]).max_tokens for code in ("ar", "da", "tr")]
    assert lengths == [256, 256, 128]


def test_pretraining_reaches_the_classifier(roberta, data, base, tmp_path):
    pool = write_rows(tmp_path / "pool.jsonl", [{"text": r["text"]} for r in labelled("en", 40, 3)])
    settings = {"data": data, "base": base("roberta"), "mlm_learning_rate": 1e-3} | QUICK
    adapted = train("roberta-mlm", out=tmp_path / "a", unlabelled=pool, mlm_share=1, **settings)
    plain = train("roberta-mlm", out=tmp_path / "b", no_mlm=True, **settings)
    weights = [(folder / WEIGHTS).read_bytes() for folder in (adapted, plain, roberta)]
    assert weights[0] != weights[1] == weights[2]
    assert accuracy(adapted, ENGLISH) > 0.95


def test_the_pretraining_sample_is_distinct_stripped_and_free_of_held_out_posts(data, tmp_path):
    dataset = read_dataset(data, language="en")
    rows = [
        {"text": f"@user{n} Post {'x' * (n % 20)}{'y' * (n % 50)}z https://t.co/{n}"}
        for n in range(300)
    ]
    rows += [{"text": row.text} for row in dataset.dev + dataset.test] + labelled("da", 10)
    pool = write_rows(tmp_path / "pool.jsonl", rows)

    def sample(share):
        flags = [f"--unlabelled={pool}", f"--mlm-share={share}"]
        return domain_texts(pool, dataset, settings_of("roberta-mlm", *flags))

    assert len(sample(1)) == 100
    assert all(text.startswith("post ") and text.endswith("z") for text in sample(1))
    assert 15 < len(sample(0.3)) < 45


def test_masking_hides_about_15_percent_and_spares_markers_and_padding():
    torch.manual_seed(0)
    ids, mask = map(torch.from_numpy, pad([[0, *range(10, 70), 2], [0, 10, 2]] * 200))
    shown, labels = MaskedLm([], 4, 100, None).hide(ids, mask)
    guessed = labels != -100
    assert guessed[::2].sum() / (200 * 60) == pytest.approx(0.15, abs=0.02)
    assert (shown[guessed] == 4).float().mean() == pytest.approx(0.8, abs=0.04)
    assert guessed[1::2, 1].all() and not guessed[ids < 10].any()
    assert torch.equal(shown[~guessed], ids[~guessed]) and torch.equal(
        labels[guessed], ids[guessed]
    )


def test_each_row_is_dev_in_exactly_one_fold_and_no_test_row_is_used(data):
    dataset = read_dataset(data, language="en")
    folds = plan(settings_of("cross-validation", "--no-mlm", data=data), dataset).values()
    texts = sorted(row.text for row in dataset.train + dataset.dev)
    assert sorted(row.text for fold in folds for row in fold.dev) == texts
    assert [sorted(row.text for row in fold.train + fold.dev) for fold in folds] == [texts] * 10


def test_cross_validation_serves_its_folds_as_one_model(data, base, tmp_path):
    settings = {"data": data, "base": base("roberta"), "unlabelled": data, "folds": 2} | QUICK
    model = train("cross-validation", out=tmp_path / "model", **settings)
    assert len({m.bundle.manifest.checksums[WEIGHTS] for m in members_of(Bundle.open(model))}) == 2
    assert accuracy(model, ENGLISH) > 0.95


def test_a_base_that_is_no_encoder_is_refused(data, tmp_path, capsys):
    for config, message in (("{", "cannot load"), ('{"model_type": "gpt2"}', "not a BERT-like")):
        (tmp_path / "config.json").write_text(config)
        assert run_train("encoder", data=data, out=tmp_path / "model", base=tmp_path) == 2
        assert message in capsys.readouterr().err


def test_pretraining_is_never_skipped_unasked(data, tmp_path, capsys):
    assert run_train("roberta-mlm", data=data, out=tmp_path / "model") == 2
    assert "--unlabelled" in capsys.readouterr().err
