"""Fits each language's and each category's thresholds to a user's labels and targets."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field, model_validator

from tactful.labels import SELF_HARM
from tactful.models.datasets.examples import Example
from tactful.models.datasets.splits import split_key
from tactful.models.evaluation.calibration.thresholds import Fit, Measure, Sample, fit_threshold
from tactful.models.policy.file import CategoryRule, Rule
from tactful.posts import Verdict

AnyRule = TypeVar("AnyRule", Rule, CategoryRule)


class Targets(BaseModel):
    precision: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="share of OFF verdicts that must be right, such as 0.95;"
        " with --recall, share of blocked posts",
    )
    recall: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="share of offensive posts that must be flagged;"
        " with --precision, verdicts gain an action",
    )
    live_share: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="share of OFF posts in the live feed, if the labels have another, such as 0.02",
    )

    @property
    def wanted(self) -> dict[Measure, float]:
        """Precision first."""
        both: dict[Measure, float | None] = {"precision": self.precision, "recall": self.recall}
        return {measure: target for measure, target in both.items() if target}

    @property
    def wants_actions(self) -> bool:
        return len(self.wanted) == 2

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if not self.wanted:
            raise ValueError("give --precision, --recall or both, such as --precision 0.95")
        return self


@dataclass(frozen=True)
class Fitted(Generic[AnyRule]):
    """One language's or category's results. `rule` is None where no target could be fitted."""

    rows: int
    offensive: int
    fits: list[Fit]
    rule: AnyRule | None


@dataclass(frozen=True)
class Calibration:
    targets: Targets
    languages: dict[str, Fitted[Rule]]
    categories: dict[str, Fitted[CategoryRule]]
    not_judged: int
    copies: int


class _Scored(NamedTuple):
    row: Example
    verdict: Verdict


def fit_policy(
    rows: Sequence[Example],
    verdicts: Sequence[Verdict],
    served: Mapping[str, Rule],
    categories: Collection[str],
    targets: Targets,
) -> Calibration:
    """Rows count under the language that they were scored as, since its threshold will apply.

    A category has one rule for all languages, so it is fitted on all rows that are labelled for it.
    """
    judged = [_Scored(*pair) for pair in zip(rows, verdicts, strict=True) if pair[1].offense]
    distinct = _without_copies(judged)
    by_language = {
        code: [one for one in distinct if one.row.a and one.verdict.language == code]
        for code in sorted(served)
    }
    by_category = {
        name: [
            one
            for one in distinct
            if name in one.row.categories and name in (one.verdict.categories or ())
        ]
        for name in categories
    }
    return Calibration(
        targets,
        {c: _fit_language(own, served[c], targets) for c, own in by_language.items() if own},
        {name: _fit_category(own, name, targets) for name, own in by_category.items() if own},
        not_judged=len(rows) - len(judged),
        copies=len(judged) - len(distinct),
    )


def _without_copies(scored: Iterable[_Scored]) -> list[_Scored]:
    """A copy would narrow the intervals without being new evidence."""
    firsts: dict[object, _Scored] = {}
    for one in scored:
        labels = (one.row.a, *sorted(one.row.categories.items()))
        firsts.setdefault((split_key(one.row.text), labels), one)
    return list(firsts.values())


def _fit_language(scored: list[_Scored], own: Rule, targets: Targets) -> Fitted[Rule]:
    scores = np.array([verdict.scores["OFF"] for _, verdict in scored])
    sample = Sample(scores, np.array([row.a == "OFF" for row, _ in scored]))
    fits = [fit_threshold(sample, *wanted, targets.live_share) for wanted in targets.wanted.items()]
    lower, block = _thresholds(fits)
    if lower is None and block is not None:
        lower = min(own.threshold, block)
    rule = None if lower is None else Rule(model=own.model, threshold=lower, block=block)
    return Fitted(len(scored), int(sample.positive.sum()), fits, rule)


def _fit_category(scored: list[_Scored], name: str, targets: Targets) -> Fitted[CategoryRule]:
    scores = np.array([(verdict.categories or {})[name] for _, verdict in scored])
    sample = Sample(scores, np.array([row.categories[name] >= 0.5 for row, _ in scored]))
    wanted, live_share = list(targets.wanted.items()), targets.live_share
    if name in SELF_HARM.labels:
        # It is never blocked, and the share of OFF posts says nothing of how common it is.
        wanted, live_share = wanted[-1:], None
    offensive = sample.positive | np.array([row.a == "OFF" for row, _ in scored])
    fits = [fit_threshold(sample, *each, live_share, offensive) for each in wanted]
    review, block = _thresholds(fits)
    [(model, _)] = Counter(verdict.model for _, verdict in scored).most_common(1)
    fitted = review is not None or block is not None
    rule = CategoryRule(model=model, review=review, block=block) if fitted else None
    return Fitted(len(scored), int(sample.positive.sum()), fits, rule)


def _thresholds(fits: list[Fit]) -> tuple[float | None, float | None]:
    """To flag and to block, from one target's fit or from those for precision and for recall."""
    lower, block = fits[-1].threshold, fits[0].threshold if len(fits) == 2 else None
    if lower is not None and block is not None:
        lower = min(lower, block)  # Where blocking alone finds enough, nothing is left to review.
    return lower, block
