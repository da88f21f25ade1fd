"""How well verdicts agree with labels, for each language and task."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, cast

import numpy as np

from tactful.labels import TASK_LABELS, Task
from tactful.models.datasets.examples import Example
from tactful.models.evaluation import scores
from tactful.models.evaluation.shares import Estimate, RoughEstimate, Share
from tactful.posts import Verdict

ALL_LANGUAGES: Final = "all"
_MISTAKES_OF_EACH_LABEL = 10


@dataclass(frozen=True)
class Mistake:
    """`score` is the probability that the model gave its wrong answer."""

    id: str | None
    text: str
    truth: str
    answer: str
    score: float


@dataclass(frozen=True)
class TaskResult:
    """`own_route` counts the posts that were scored as the language that their row names."""

    language: str
    task: Task
    rows: int
    macro_f1: Estimate | RoughEstimate
    accuracy: float
    classes: dict[str, scores.ClassScores]
    baselines: dict[str, float]
    calibration_error: float | None
    not_judged: int
    own_route: Share
    confusion: list[list[int]]
    curves: dict[str, scores.Curve]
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
                groups.setdefault(language_of(row, verdict), []).append(case)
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


def language_of(row: Example, verdict: Verdict) -> str:
    return row.lang or verdict.language or "und"


def _scored_as(language: str | None, verdict: Verdict) -> bool:
    return verdict.status == "scored" and verdict.language == language


def _result(language: str, task: Task, cases: list[_Case], seed: int) -> TaskResult:
    labels = TASK_LABELS[task]
    matrix = scores.confusion_matrix(task, [(case.truth, case.answer) for case in cases])
    judged = [case for case in cases if case.answer]
    chances = np.array([[_chance(c.verdict, task, label) for label in labels] for c in judged])
    chances = chances.reshape(-1, len(labels))
    truths = np.array([labels.index(case.truth) for case in judged])
    enough = scores.is_enough(matrix[:, :-1].sum(1))
    curves = {
        label: scores.curve(chances[:, at], truths == at, int(matrix[at].sum()))
        for at, label in enumerate(labels)
    }
    # The language beside a verdict is the detector's own answer, which cannot test it.
    named = [case for case in cases if case.row.lang and not case.row.reviewed]
    return TaskResult(
        language=language,
        task=task,
        rows=len(cases),
        macro_f1=scores.macro_f1_estimate(matrix, seed),
        accuracy=float(matrix.trace() / len(cases)),
        classes=dict(zip(labels, scores.class_scores(matrix), strict=True)),
        baselines={label: scores.constant_macro_f1(matrix, at) for at, label in enumerate(labels)},
        calibration_error=_calibration_error(chances, truths) if enough else None,
        not_judged=len(cases) - len(judged),
        own_route=Share.of(_scored_as(case.row.lang, case.verdict) for case in named),
        confusion=matrix.tolist(),
        curves={label: curve for label, curve in curves.items() if curve},
        mistakes=[each for label in labels for each in _surest_mistakes(judged, task, label)],
    )


def _chance(verdict: Verdict, task: Task, label: str) -> float:
    """A verdict has no score for a label that is only the lack of the other one."""
    given = cast("dict[str, float]", verdict.scores)
    if label in given:
        return given[label]
    return round(1 - sum(given[other] for other in TASK_LABELS[task] if other != label), 4)


def _calibration_error(chances: scores.Floats, truths: scores.Counts) -> float:
    """Of the OFF or TIN score; for three classes, of the likeliest one's."""
    if chances.shape[1] == 2:
        return scores.calibration_error(chances[:, 1], truths == 1)
    return scores.calibration_error(chances.max(1), chances.argmax(1) == truths)


def _surest_mistakes(judged: list[_Case], task: Task, answer: str) -> list[Mistake]:
    mistakes = (
        Mistake(row.id, row.text, truth, answer, _chance(verdict, task, answer))
        for row, verdict, truth, given in judged
        if given == answer != truth
    )
    return heapq.nlargest(_MISTAKES_OF_EACH_LABEL, mistakes, key=lambda mistake: mistake.score)
