import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest
from sklearn import metrics

from tactful.models.datasets.examples import Example
from tactful.models.evaluation.accuracy import measure_accuracy
from tactful.models.evaluation.categories import measure_categories
from tactful.models.evaluation.scores import answers_of, macro_f1_by_group
from tactful.models.evaluation.shares import Share
from tests.models.evaluation.fakes import verdict


def rows_of(labels, language="en"):
    return [Example(f"post {at}", language, a, None, None, str(at)) for at, a in enumerate(labels)]


def measure(labels, scores, seed=0):
    [result], _ = measure_accuracy(rows_of(labels), list(map(verdict, scores)), seed)
    return result


@pytest.fixture(scope="module")
def sample():
    """Labels drawn with the probability that their scores say."""
    rng = np.random.default_rng(0)
    scores = rng.beta(0.5, 1, 2000).round(3)
    return np.where(rng.random(2000) < scores, "OFF", "NOT").tolist(), scores.tolist()


def test_baselines_are_the_shared_tasks_on_the_class_counts_of_english_a():
    labels = ["NOT"] * 2807 + ["OFF"] * 1080
    never, always = measure(labels, [0.0] * 3887), measure(labels, [1.0] * 3887)
    assert never.baselines == pytest.approx({"NOT": 0.4193, "OFF": 0.2174}, abs=5e-5)
    assert [never.macro_f1.value, always.macro_f1.value] == list(never.baselines.values())


def test_measures_agree_with_scikit_learn(sample):
    labels, scores = sample
    answers = [verdict(score).offense for score in scores]
    result = measure(labels, scores)
    expected = metrics.precision_recall_fscore_support(labels, answers)
    ours = [[each.precision, each.recall, each.f1, each.rows] for each in result.classes.values()]
    assert np.allclose(ours, np.transpose(expected))
    assert result.accuracy == metrics.accuracy_score(labels, answers)
    assert result.macro_f1.value == pytest.approx(
        metrics.f1_score(labels, answers, average="macro")
    )
    assert result.curves["OFF"].average_precision == pytest.approx(
        metrics.average_precision_score(labels, scores, pos_label="OFF")
    )
    guesses = [answers_of(verdict(score)) for score in scores]
    assert macro_f1_by_group(rows_of(labels), guesses, "abc") == {"en-A": result.macro_f1.value}


def test_the_interval_is_seeded_and_as_wide_as_resampling_rows_makes_it(sample):
    labels, scores = (np.array(column[:300]) for column in sample)
    estimate = measure(labels, scores).macro_f1
    assert estimate == measure(labels, scores).macro_f1 != measure(labels, scores, 1).macro_f1
    resampled = [
        metrics.f1_score(labels[rows] == "OFF", scores[rows] >= 0.5, average="macro")
        for rows in np.random.default_rng(0).integers(300, size=(300, 300))
    ]
    assert [estimate.low, estimate.high] == pytest.approx(
        np.quantile(resampled, [0.025, 0.975]), abs=0.015
    )


def test_calibration_error_tells_honest_scores_from_overconfident_ones(sample):
    assert measure(*sample).calibration_error < 0.03
    assert measure(["OFF", "NOT"] * 10, [1.0] * 20).calibration_error == 0.5
    # Errors in opposite directions do not cancel.
    assert measure(["OFF", "NOT"] * 10, [0.1, 0.9] * 10).calibration_error == pytest.approx(0.9)


def test_a_handful_of_rows_gets_no_interval_or_curve():
    result = measure(["OFF"] * 9 + ["NOT"] * 99, [0.9] * 9 + [0.1] * 99)
    assert (result.macro_f1.value, result.macro_f1.low) == (1, None)
    assert (result.curves, result.calibration_error) == ({}, None)


def test_categories_agree_with_scikit_learn_and_a_post_that_was_not_judged_is_missed(sample):
    truths, chances = np.array(sample[0]) == "OFF", np.array(sample[1])
    rows = [Example("post", "en", None, None, None, categories={"spam": t * 0.6}) for t in truths]
    verdicts = [
        replace(verdict(0.9), categories={"spam": chance}, flags=["spam"] * (chance >= 0.3))
        for chance in chances.tolist()
    ]
    unknown = Example("post", "en", None, None, None, categories={"scam": 1})
    [result], lacking = measure_categories([*rows, unknown], [*verdicts, verdicts[0]], ["spam"])
    assert (result.rows, result.positives, lacking) == (2000, truths.sum(), ["scam"])
    assert result.precision == metrics.precision_score(truths, chances >= 0.3)
    assert result.recall == metrics.recall_score(truths, chances >= 0.3)
    average_precision = metrics.average_precision_score(truths, chances)
    assert result.curve.average_precision == pytest.approx(average_precision)
    assert result.calibration_error < 0.03

    [twice], _ = measure_categories(rows * 2, verdicts + [verdict(None)] * 2000, ["spam"])
    assert (twice.not_judged, twice.recall) == (2000, result.recall / 2)
    assert twice.curve.average_precision == pytest.approx(average_precision / 2)


def test_a_post_that_was_not_judged_is_wrong_even_if_it_is_harmless():
    result = measure(["NOT", "NOT", "OFF", "OFF"] * 10, [0.1, None, 0.9, None] * 10)
    assert (result.accuracy, result.not_judged, result.own_route.value) == (0.5, 20, 0.5)
    assert result.confusion == [[10, 0, 10], [0, 10, 10]]
    assert [(each.precision, each.recall) for each in result.classes.values()] == [(1, 0.5)] * 2
    assert result.curves["OFF"].recall[-1] == 0.5


def test_a_language_that_is_never_judged_scores_zero_instead_of_being_left_out():
    [result], unanswered = measure_accuracy(rows_of(["NOT", "OFF"], "fr"), [verdict(None)] * 2)
    assert (result.name, result.macro_f1.value, result.not_judged) == ("fr-A", 0, 2)
    assert not unanswered


def test_mistakes_come_surest_first():
    result = measure(["NOT", "NOT", "OFF", "OFF", "OFF"], [0.6, 0.99, 0.4, 0.02, 0.8])
    found = [(each.id, each.answer, each.score) for each in result.mistakes]
    assert found == [("3", "NOT", 0.98), ("2", "NOT", 0.6), ("1", "OFF", 0.99), ("0", "OFF", 0.6)]


@pytest.mark.parametrize("count", [0, 7, 20])
def test_a_shares_interval_is_wilsons(count):
    estimate = Share.of(at < count for at in range(20)).estimate()
    expected = binomtest(count, 20).proportion_ci(method="wilson")
    assert [estimate.low, estimate.high] == pytest.approx(list(expected), abs=1e-4)
