"""The scorer: confusion matrices, and the measures that follow from them.

A matrix has a row for each true label and a column for each answer, with one column more for posts
that got no answer. Those lower the recall of their class, and raise nobody's precision.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tactful.labels import TASK_LABELS, Task
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.shares import Estimate
from tactful.posts import Verdict

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
# A post's A, B and C labels.
Answers = Sequence[str | None]

_RESAMPLES = 2000
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class ClassScores:
    """`precision` is None for a label that was never given, and `recall` for one never true."""

    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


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
    return float(np.mean([each.f1 for each in class_scores(matrix) if each.f1 is not None]))


def macro_f1_estimate(matrix: Counts, seed: int) -> Estimate:
    """With a percentile bootstrap over rows, which is a multinomial draw over the cells."""
    rows = int(matrix.sum())
    draws = np.random.default_rng(seed).multinomial(rows, matrix.ravel() / rows, _RESAMPLES)
    resampled = list(map(macro_f1, draws.reshape(-1, *matrix.shape)))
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
