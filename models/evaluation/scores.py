"""The scorer: confusion matrices, and the measures that follow from them.

A matrix has a row for each true label and a column for each answer, with one column more for posts
that got no answer. Those lower the recall of their class, and raise nobody's precision.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tactful.labels import TASK_LABELS, Task
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.shares import Estimate, RoughEstimate
from tactful.posts import Verdict

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
# A post's A, B and C labels.
Answers = Sequence[str | None]

_RESAMPLES = 2000
_CALIBRATION_BINS = 10
_CURVE_POINTS = 100
# With fewer rows on either side, there is no interval, curve or calibration error.
FEWEST_ROWS: Final = 10


@dataclass(frozen=True)
class ClassScores:
    """`precision` is None for a label that was never given, and `recall` for one never true."""

    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Curve:
    """Precision against recall as the threshold falls, thinned to at most 100 points."""

    average_precision: float
    recall: list[float]
    precision: list[float]


def is_enough(rows_by_label: Iterable[int]) -> bool:
    return sum(rows >= FEWEST_ROWS for rows in rows_by_label) >= 2


def answers_of(verdict: Verdict) -> Answers:
    return verdict.offense, verdict.targeting, verdict.target


def confusion_matrix(task: Task, pairs: Iterable[tuple[str, str | None]]) -> Counts:
    """`pairs` are the truth and the answer."""
    labels = (*TASK_LABELS[task], None)
    matrix = np.zeros((len(labels) - 1, len(labels)), np.int64)
    for truth, answer in pairs:
        matrix[labels.index(truth), labels.index(answer)] += 1
    return matrix


def class_scores(matrix: Counts) -> list[ClassScores]:
    counts = np.column_stack([matrix.diagonal(), matrix.sum(1), matrix.sum(0)[:-1]]).tolist()
    return [
        ClassScores(
            rows=true,
            precision=right / given if given else None,
            recall=right / true if true else None,
            f1=2 * right / (true + given) if true else None,
        )
        for right, true, given in counts
    ]


def macro_f1(matrix: Counts) -> float:
    """The mean F1 of the labels that occur in the truth."""
    return float(_macro_f1_of_each(matrix[np.newaxis])[0])


def _macro_f1_of_each(matrices: Counts) -> Floats:
    right = matrices.diagonal(axis1=1, axis2=2)
    true, given = matrices.sum(2), matrices.sum(1)[:, :-1]
    f1 = 2 * right / np.maximum(true + given, 1)
    return np.asarray(f1.mean(1, where=true > 0))


def macro_f1_estimate(matrix: Counts, seed: int) -> Estimate | RoughEstimate:
    """With a percentile bootstrap over rows, which is a multinomial draw over the cells."""
    if not is_enough(matrix.sum(1)):
        return RoughEstimate(macro_f1(matrix))
    rows = int(matrix.sum())
    draws = np.random.default_rng(seed).multinomial(rows, matrix.ravel() / rows, _RESAMPLES)
    resampled = _macro_f1_of_each(draws.reshape(-1, *matrix.shape))
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Estimate(macro_f1(matrix), low, high)


def constant_macro_f1(matrix: Counts, column: int) -> float:
    """What always giving the label of `column` scores on the same rows."""
    constant = np.zeros_like(matrix)
    constant[:, column] = matrix.sum(1)
    return macro_f1(constant)


def macro_f1_by_group(
    rows: Sequence[Example], guesses: Sequence[Answers], tasks: Collection[Task]
) -> dict[str, float]:
    """Keyed as `en-A`. `guesses` holds each row's A, B and C labels; a missing one is wrong."""
    groups: dict[tuple[str, Task], list[tuple[str, str | None]]] = {}
    for row, answers in zip(rows, guesses, strict=True):
        for task, answer in zip(TASK_LABELS, answers, strict=True):
            if task in tasks and (truth := getattr(row, task)):
                groups.setdefault((str(row.lang), task), []).append((truth, answer))
    return {
        f"{language}-{task.upper()}": macro_f1(confusion_matrix(task, pairs))
        for (language, task), pairs in sorted(groups.items())
    }


def calibration_error(probabilities: Floats, happened: Flags) -> float:
    """The mean gap between probability and frequency, over ten bins of equal width."""
    bins = np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, probabilities - happened)).sum() / len(bins))


def counts_by_threshold(scores: Floats, positive: Flags) -> tuple[Floats, Counts, Counts]:
    """Each distinct score, highest first, with the positives and all rows at or above it."""
    negated, level = np.unique(-scores, return_inverse=True)
    right = np.bincount(level[positive], minlength=len(negated)).cumsum()
    return -negated, right, np.bincount(level).cumsum()


def curve(chances: Floats, positive: Flags, positives: int) -> Curve | None:
    """`positives` includes those that were not judged, which no threshold can find."""
    if not is_enough([int(positive.sum()), int((~positive).sum())]):
        return None
    _, right, flagged = counts_by_threshold(chances, positive)
    recall, precision = right / positives, right / flagged
    kept = np.unique(recall.searchsorted(np.linspace(0, recall[-1], _CURVE_POINTS)))
    return Curve(
        average_precision=float(np.diff(recall, prepend=0) @ precision),
        recall=recall[kept].round(4).tolist(),
        precision=precision[kept].round(4).tolist(),
    )
