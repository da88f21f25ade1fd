import shutil

import numpy as np
import pytest
from scipy.special import logit, softmax

from tactful.models.bundles.folder import GATE, GRAPH, NGRAMS, Bundle
from tactful.models.training.calibration import rescaling
from tactful.models.training.validation import with_languages
from tests.models.training.tiny import accuracy, labelled, moderate


def test_it_writes_a_pruned_and_calibrated_model_with_a_gate(tiny_default):
    bundle = Bundle.open(tiny_default)
    config, languages = bundle.manifest.network.config, bundle.manifest.languages
    assert (config["num_hidden_layers"], config["vocab_size"]) == (2, 120)
    assert config["intermediate_size"] == 16
    assert all(map(bundle.has, (GRAPH, NGRAMS, GATE)))
    assert set(languages) == {"da", "en"}
    assert all(language.blend.ngrams > 0 for language in languages.values())
    assert all(-20 < language.gate.low < language.gate.high < 20 for language in languages.values())
    assert bundle.manifest.scores["da-A"] > 90
    assert not tiny_default.with_name("model.checkpoints").exists()


def test_its_model_has_learnt_every_task(tiny_default):
    english = labelled("en", 100, seed=9)
    assert accuracy(tiny_default, english + labelled("da", 100, seed=9)) > 0.95
    assert accuracy(tiny_default, english, "b") > 0.8
    assert accuracy(tiny_default, english, "c") > 0.8


def test_the_gate_does_not_cost_an_offensive_post_its_target(tiny_default):
    verdicts = moderate(tiny_default, labelled("en", 100, seed=9))
    assert {v.offense for v in verdicts} == {"OFF", "NOT"}
    assert all((v.targeting is None) == (v.offense == "NOT") for v in verdicts)


def test_the_gates_discount_lowers_only_the_posts_that_it_acquits(tiny_default, tmp_path):
    def logits(discount):
        bundle = Bundle.open(shutil.copytree(tiny_default, tmp_path / str(discount)))
        english = bundle.manifest.languages["en"]
        gate = english.gate.model_copy(update={"discount": discount})
        with_languages(bundle, {"en": english.model_copy(update={"gate": gate})})
        return logit([v.scores["OFF"] for v in moderate(bundle.folder, labelled("en", 100, 9))])

    plain, discounted = logits(0.0), logits(0.5)
    lowered = discounted != plain
    assert lowered.any()
    assert (plain[lowered] < Bundle.open(tiny_default).manifest.languages["en"].gate.low).all()
    assert discounted[lowered] == pytest.approx(plain[lowered] - 0.5, abs=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_rescaling_tames_overconfident_logits_and_can_even_out_the_classes(classes):
    rng = np.random.default_rng(0)
    truths = rng.choice(classes, 6000, p=[0.9, 0.1] if classes == 2 else [0.7, 0.2, 0.1])
    logits = 10 * (np.eye(classes)[truths] + rng.normal(size=(6000, classes)))

    def rescaled(balance):
        mix, bias = rescaling(logits, truths, balance)
        return softmax(logits @ mix.T + bias, axis=1)

    honest = rescaled(0)
    assert honest.max(1).mean() == pytest.approx((honest.argmax(1) == truths).mean(), abs=0.02)
    recalls = [(rescaled(1).argmax(1)[truths == label] == label).mean() for label in range(classes)]
    assert max(recalls) - min(recalls) < 0.08
