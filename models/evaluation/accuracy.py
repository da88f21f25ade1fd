"""How well verdicts agree with labels, for each language and task."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, cast

import numpy as np

from tactful.labels import TASK_LABELS, Task
from tactful.models.datasets.examples import Example
from tactful.models.evaluation import scores
from tactful.models.evaluation.shares import Estimate, Share
from tactful.posts import Verdict

ALL_LANGUAGES: Final = "all"
_NO_LANGUAGE = "und"
_MISTAKES_OF_EACH_LABEL = 10
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Mistake:
    """`score` is the probability that the model gave its wrong answer."""

    id: str | None
    text: str
    truth: str
    answer: str
    score: float


@dataclass(frozen=True)
class Curve:
    """Precision against recall as the threshold falls, thinned to at most 100 points."""

    average_precision: float
    recall: list[float]
    precision: list[float]


@dataclass(frozen=True)
class TaskResult:
    """`own_route` counts the posts that were scored as the language that their row names."""

    language: str
    task: Task
    rows: int
    macro_f1: Estimate
    accuracy: float
    classes: dict[str, scores.ClassScores]
    baselines: dict[str, float]
    calibration_error: float | None
    not_judged: int
    own_route: Share
    confusion: list[list[int]]
    curves: dict[str, Curve]
    mistakes: list[Mistake]

    @property
    def name(self) -> str:
        return f"{self.language}-{self.task.upper()}"


class _Case(NamedTuple):
    row: Example
    verdict: Verdict
    truth: str
    answer: str | None


def measure_accuracy(
    rows: Sequence[Example], verdicts: Sequence[Verdict], seed: int = 0
) -> tuple[list[TaskResult], list[str]]:
    """The results, and the names (as `da-B`) of labelled tasks that the model does not answer.

    A row without a language counts under the detected one.
    """
    results, unanswered = [], []
    for level, task in enumerate(TASK_LABELS):
        groups: dict[str, list[_Case]] = {}
        for row, verdict in zip(rows, verdicts, strict=True):
            if truth := getattr(row, task):
                case = _Case(row, verdict, truth, scores.answers_of(verdict)[level])
                groups.setdefault(row.lang or verdict.language or _NO_LANGUAGE, []).append(case)
        for language in sorted(groups):
            routed = [case for case in groups[language] if _scored_as(language, case.verdict)]
            if routed and not any(case.answer for case in routed):
                unanswered.append(f"{language}-{task.upper()}")
                del groups[language]
            else:
                results.append(_result(language, task, groups[language], seed))
        if len(groups) > 1:
            pooled = [case for cases in groups.values() for case in cases]
            results.append(_result(ALL_LANGUAGES, task, pooled, seed))
    return results, unanswered


def _scored_as(language: str | None, verdict: Verdict) -> bool:
    return verdict.status == "scored" and verdict.language == language


def _result(language: str, task: Task, cases: list[_Case], seed: int) -> TaskResult:
    labels = TASK_LABELS[task]
    matrix = scores.confusion_matrix(task, [(case.truth, case.answer) for case in cases])
    judged = [case for case in cases if case.answer]
    chances = np.array([[_chance(case.verdict, label) for label in labels] for case in judged])
    chances = chances.reshape(-1, len(labels))
    truths = np.array([labels.index(case.truth) for case in judged])
    return TaskResult(
        language=language,
        task=task,
        rows=len(cases),
        macro_f1=scores.macro_f1_estimate(matrix, seed),
        accuracy=float(matrix.trace() / len(cases)),
        classes=dict(zip(labels, scores.class_scores(matrix), strict=True)),
        baselines={label: scores.constant_macro_f1(matrix, at) for at, label in enumerate(labels)},
        calibration_error=_calibration_error(chances, truths) if judged else None,
        not_judged=len(cases) - len(judged),
        own_route=Share.of(_scored_as(row.lang, verdict) for row, verdict, *_ in cases if row.lang),
        confusion=matrix.tolist(),
        curves={
            label: _curve(chances[:, at], truths == at, int(matrix[at].sum()))
            for at, label in enumerate(labels)
            if (truths == at).any()
        },
        mistakes=[mistake for label in labels for mistake in _surest_mistakes(judged, label)],
    )


def _chance(verdict: Verdict, label: str) -> float:
    given = cast("dict[str, float]", verdict.scores)
    opposite = {"NOT": "OFF", "UNT": "TIN"}.get(label)
    return round(1 - given[opposite], 4) if opposite else given[label]


def _calibration_error(chances: scores.Floats, truths: scores.Counts) -> float:
    """Of the OFF or TIN score; for three classes, of the likeliest one's."""
    if chances.shape[1] == 2:
        return scores.calibration_error(chances[:, 1], truths == 1)
    return scores.calibration_error(chances.max(1), chances.argmax(1) == truths)


def _curve(chances: scores.Floats, positive: scores.Flags, positives: int) -> Curve:
    """`positives` includes those that were not judged, which no threshold can find."""
    _, right, flagged = scores.counts_by_threshold(chances, positive)
    recall, precision = right / positives, right / flagged
    kept = np.unique(recall.searchsorted(np.linspace(0, recall[-1], _CURVE_POINTS)))
    return Curve(
        average_precision=float(np.diff(recall, prepend=0) @ precision),
        recall=recall[kept].round(4).tolist(),
        precision=precision[kept].round(4).tolist(),
    )


def _surest_mistakes(judged: list[_Case], answer: str) -> list[Mistake]:
    mistakes = (
        Mistake(case.row.id, case.row.text, case.truth, answer, _chance(case.verdict, answer))
        for case in judged
        if case.answer == answer != case.truth
    )
    return heapq.nlargest(_MISTAKES_OF_EACH_LABEL, mistakes, key=lambda mistake: mistake.score)
