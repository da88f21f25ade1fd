"""Thresholds fitted on samples from a population whose true precision and recall are known."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from tactful.models.evaluation.calibration.thresholds import Sample, fit_threshold

SEEDS = range(100)


def draw(rows, seed=0, gap=2.5, share=0.3):
    """Logits are normal: around 0 for harmless rows, and around `gap` for offensive ones."""
    rng = np.random.default_rng(seed)
    offensive = rng.random(rows) < share
    scores = expit(rng.normal(gap * offensive)).round(4)
    return Sample(scores, offensive)


def truth(threshold, share=0.3):
    recall, false_alarms = norm.sf(logit(threshold), [2.5, 0])
    precision = share * recall / (share * recall + (1 - share) * false_alarms)
    return {"precision": precision, "recall": recall}


@pytest.mark.parametrize(
    ("measure", "target", "live_share"),
    [("precision", 0.95, None), ("recall", 0.9, None), ("precision", 0.6, 0.03)],
)
def test_new_posts_mostly_meet_the_target_and_fall_in_the_intervals(measure, target, live_share):
    fits = [fit_threshold(draw(1000, seed), measure, target, live_share) for seed in SEEDS]
    truths = [truth(fit.threshold, live_share or 0.3) for fit in fits]
    reached = np.array([each[measure] for each in truths])
    assert (reached >= target).mean() >= 0.75
    assert np.median(reached) < target + (1 - target) / 2  # It is not needlessly strict.
    for name in ("precision", "recall"):
        estimates = [getattr(fit, name) for fit in fits]
        inside = [e.low <= true[name] <= e.high for e, true in zip(estimates, truths, strict=True)]
        assert np.mean(inside) >= 0.9


def test_results_are_held_out():
    """One offensive row scores low, and only a threshold that has seen it can catch it."""
    scores = np.array([0.9] * 39 + [0.3] + [0.1] * 40)
    fit = fit_threshold(Sample(scores, scores > 0.2), "recall", 0.97)
    assert (fit.threshold, fit.recall.value) == (0.2, 39 / 40)


def test_a_weak_model_is_out_of_reach_and_what_it_offers_instead_can_be_fitted():
    sample = draw(2000, gap=0.3)
    fit = fit_threshold(sample, "precision", 0.95)
    assert (fit.outcome, fit.threshold) == ("out_of_reach", None)
    assert fit_threshold(sample, "precision", fit.in_reach).outcome == "fitted"


@pytest.mark.parametrize(("rows", "target"), [(30, 0.5), (120, 0.99)])
@pytest.mark.parametrize("measure", ["precision", "recall"])
def test_even_perfect_scores_cannot_assure_a_target_on_few_rows(rows, target, measure):
    fit = fit_threshold(draw(rows, gap=10), measure, target)
    assert (fit.outcome, fit.threshold) == ("too_thin", None)


def test_rows_with_one_score_are_not_split_in_the_targets_favour():
    sample = Sample(np.full(200, 0.9), np.arange(200) < 100)
    assert fit_threshold(sample, "precision", 0.9).outcome == "out_of_reach"


def test_a_cleaner_feed_multiplies_only_a_categorys_false_alarms_on_harmless_posts():
    """Here every false alarm is an OFF post of another kind, and those grow no commoner."""
    scores, threats = draw(2000)
    sample = Sample(np.append(scores, np.zeros(2000)), np.append(threats, np.zeros(2000, bool)))
    plain = fit_threshold(sample, "precision", 0.8).threshold
    offensive = np.arange(4000) < 2000
    corrected = fit_threshold(sample, "precision", 0.8, 0.1, offensive).threshold
    assert plain <= corrected < plain + 0.03
    assert fit_threshold(sample, "precision", 0.8, 0.1 * 0.3).threshold > plain + 0.1
