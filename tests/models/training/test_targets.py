"""The loss on partly labelled rows, and the noise that must leave a label true."""

import random

import pytest
import torch

from tactful.labels import HARMS
from tactful.models.datasets.examples import Example
from tactful.models.training.noise import Noise
from tactful.models.training.recipes.default.mixture import Mixture, Posts
from tactful.models.training.respelling import in_latin_letters
from tactful.models.training.targets import cross_entropy, probabilities, targets_of

EVEN = torch.ones(len(HARMS.labels))


def gradient(targets, logits):
    logits = logits.clone().requires_grad_()
    cross_entropy(logits, torch.as_tensor(targets), EVEN, HARMS).backward()
    return dict(zip(HARMS.labels, logits.grad[0].tolist(), strict=True))


@pytest.mark.parametrize(
    ("row", "raised", "lowered"),
    [
        (Example("x", "en", "OFF", None, None), {"OFF"}, {"NOT"}),
        (Example("x", "en", None, None, "GRP"), {"GRP"}, {"IND", "OTH"}),
        (Example("x", "en", None, None, None, categories={"hate": 1}), {"hate", "OFF"}, {"NOT"}),
        (Example("x", "en", None, None, None, categories={"self_harm": 1}), {"self_harm"}, set()),
        (Example("x", "en", None, None, None), set(), set()),
    ],
)
def test_a_row_moves_only_the_labels_that_it_knows_and_a_kinds_parent(row, raised, lowered):
    slopes = gradient(targets_of([row], HARMS), torch.zeros(1, len(HARMS.labels)))
    assert {label for label, slope in slopes.items() if slope < 0} == raised
    assert {label for label, slope in slopes.items() if slope > 0} == lowered


def test_a_student_that_matches_its_teacher_has_nothing_to_learn():
    logits = torch.randn(1, len(HARMS.labels), generator=torch.Generator().manual_seed(0))
    assert max(map(abs, gradient(probabilities(logits, HARMS), logits).values())) < 1e-5


def test_a_threat_spliced_with_swearing_keeps_both_categories():
    rows = [
        Example("die", "en", "OFF", "TIN", None, categories={"threat": 1, "profanity": 0}),
        Example("wtf", "en", "OFF", "UNT", None, categories={"threat": 0, "profanity": 1}),
    ]
    mixture = Mixture({"main": Posts.of(rows)}, {"main": 1}, [], lambda *_: True, {})
    drawn = mixture.draw(300, random.Random(0))
    for label, word in (("threat", "die"), ("profanity", "wtf")):
        assert all(row.targets[HARMS.column(label)] == (word in row.text) for row in drawn)
    assert any("die" in row.text and "wtf" in row.text for row in drawn)


def test_padding_keeps_the_post_and_stays_within_what_the_network_reads():
    harmless = [Example("καλημέρα σε όλους", "el", "NOT", None, None)]
    noise, rng = Noise(harmless, lambda text, _: len(text) < 100), random.Random(0)
    noisy = [noise("die", "en", rng) for _ in range(500)]
    assert all("die" in text and len(text) < 100 for text in noisy)
    assert max(text.count("καλημέρα") for text in noisy) > 3


def test_noise_takes_any_text():
    noise, rng = Noise([Example("@ 1", None, "NOT", None, None)]), random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices("ab @*ıİάوال1😊\n", k=rng.randrange(12)))
        assert len(noise(text, rng.choice(["en", "el", "ar", "xx", None]), rng)) < 320


@pytest.mark.parametrize(
    ("lang", "text"), [("el", "Καλημέρα σε όλους"), ("ar", "صباح الخير يا جماعة")]
)
def test_a_post_can_be_typed_in_latin_letters(lang, text):
    assert in_latin_letters(text, lang, random.Random(0)).isascii()
