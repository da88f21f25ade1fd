"""How well a model's categories agree with labels, for each language."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tactful.models.datasets.examples import Example
from tactful.models.evaluation import scores
from tactful.models.evaluation.accuracy import ALL_LANGUAGES, language_of
from tactful.posts import Verdict

_TRUE_FROM = 0.5  # Of the raters.


@dataclass(frozen=True)
class CategoryResult:
    """Precision and recall are the flag's. A positive row that was not judged is a miss."""

    language: str
    category: str
    rows: int
    positives: int
    precision: float | None
    recall: float | None
    curve: scores.Curve | None
    calibration_error: float | None
    not_judged: int

    @property
    def name(self) -> str:
        return f"{self.language}-{self.category}"


class _Case(NamedTuple):
    positive: bool
    flagged: bool
    chance: float | None


def measure_categories(
    rows: Sequence[Example], verdicts: Sequence[Verdict], categories: Collection[str]
) -> tuple[list[CategoryResult], list[str]]:
    """The results for the model's `categories`, and the labelled ones that it lacks.

    A row counts only for the categories that it gives.
    """
    results = []
    for category in categories:
        groups: dict[str, list[_Case]] = {}
        for row, verdict in zip(rows, verdicts, strict=True):
            if category in row.categories:
                case = _Case(
                    positive=row.categories[category] >= _TRUE_FROM,
                    flagged=category in (verdict.flags or ()),
                    chance=(verdict.categories or {}).get(category),
                )
                groups.setdefault(language_of(row, verdict), []).append(case)
        results += [_result(language, category, groups[language]) for language in sorted(groups)]
        if len(groups) > 1:
            pooled = [case for cases in groups.values() for case in cases]
            results.append(_result(ALL_LANGUAGES, category, pooled))
    labelled = {category for row in rows for category in row.categories}
    return results, sorted(labelled.difference(categories))


def _result(language: str, category: str, cases: list[_Case]) -> CategoryResult:
    positives = sum(case.positive for case in cases)
    flagged = sum(case.flagged for case in cases)
    right = sum(case.positive and case.flagged for case in cases)
    judged = [case for case in cases if case.chance is not None]
    chances = np.array([case.chance for case in judged], np.float64)
    happened = np.array([case.positive for case in judged], np.bool_)
    curve = scores.curve(chances, happened, positives)
    # Where people marked only the posts that have it, no flag could be wrong.
    has_negatives = positives < len(cases)
    return CategoryResult(
        language=language,
        category=category,
        rows=len(cases),
        positives=positives,
        precision=right / flagged if flagged and has_negatives else None,
        recall=right / positives if positives else None,
        curve=curve,
        calibration_error=scores.calibration_error(chances, happened) if curve else None,
        not_judged=len(cases) - len(judged),
    )
