import random

import numpy as np
import pytest

from tactful import Moderator
from tactful.labels import OFFENSEVAL
from tactful.models.backends.exits import Doubt
from tactful.models.datasets.examples import Example
from tactful.models.scoring.classifier import sigmoid
from tactful.models.training.calibration import rescalings
from tactful.models.training.export.exit_fitting import every_exit, with_exits
from tactful.models.training.validation import calibrated
from tests.models.networks import WORDS, random_model

rng = random.Random(0)
TEXTS = [" ".join(rng.sample(WORDS[4:], rng.randint(1, 5))) for _ in range(1500)]


def test_each_language_gets_its_own_bias_unless_it_has_few_rows():
    draw = np.random.default_rng(0)
    languages = ["en"] * 5000 + ["tr"] * 5000 + ["da"] * 4
    logits = draw.normal(0, 3, len(languages))
    biases = np.array([{"en": 1, "tr": -1, "da": 9}[code] for code in languages])
    truths = draw.random(len(logits)) < sigmoid(logits / 2 + biases)
    columns = np.column_stack([np.zeros(len(logits)), logits])
    fitted = rescalings(columns, np.column_stack([~truths, truths]).astype(float), languages)
    for code, bias in (("en", 1), ("tr", -1)):
        assert (fitted[code][1].scale, fitted[code][1].bias) == pytest.approx((0.5, bias), abs=0.1)
    assert abs(fitted["da"][1].bias) < 1


def test_calibrated_scores_match_how_often_labels_hold(tmp_path):
    draw = random.Random(1)
    rows = [
        Example(text, "en", "OFF" if off else "NOT", None, None, categories={"threat": threat})
        for text in TEXTS
        for off in [draw.random() < 0.2]
        for threat in [float(off and draw.random() < 0.25)]
    ]
    bundle = calibrated(random_model(tmp_path / "model"), rows)
    verdicts = [v for v in Moderator.load(bundle.folder).moderate(TEXTS) if v.status == "scored"]
    assert np.mean([v.scores["OFF"] for v in verdicts]) == pytest.approx(0.2, abs=0.03)
    assert np.mean([v.categories["threat"] for v in verdicts]) == pytest.approx(0.05, abs=0.02)


def test_the_posts_that_leave_early_change_no_more_labels_than_allowed(tmp_path):
    rows = [Example(text, "en", None, None, None) for text in TEXTS]
    bundle = with_exits(
        random_model(tmp_path / "model", OFFENSEVAL), [rows[:1000], rows[1000:]], 0.01
    )
    exits, _ = every_exit(bundle, rows)
    doubts = [Doubt(bundle.manifest.scheme, ranges) for ranges in bundle.manifest.doubts]
    answers = exits[-1]
    for logits, doubt in reversed(list(zip(exits, doubts, strict=False))):
        answers = np.where(doubt.share(logits) == 1, logits, answers)
    early, whole = (z[:, 1] > z[:, 0] for z in (answers, exits[-1]))
    # Each group's allowance at each exit is rounded up.
    assert 0 < (whole & ~early).sum() <= (5 + 1) * 0.01 * whole.sum() + 4
    assert (early & ~whole).sum() <= 0.01 * whole.sum() + 2
