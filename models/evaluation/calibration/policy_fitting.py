"""Turns a user's labels and targets into a policy, and an account of how well it will do."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from tactful.models.datasets.examples import Example
from tactful.models.datasets.splits import split_key
from tactful.models.evaluation.calibration.thresholds import (
    FEWEST_OF_EACH_LABEL,
    Fit,
    Measure,
    Sample,
    fit_threshold,
)
from tactful.models.evaluation.tables import Table, interval
from tactful.models.policy.file import FORMAT_VERSION, Policy, Rule
from tactful.posts import Verdict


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
    def wants_actions(self) -> bool:
        return self.precision is not None and self.recall is not None

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if self.precision is None and self.recall is None:
            raise ValueError("give --precision, --recall or both, such as --precision 0.95")
        return self


@dataclass(frozen=True)
class LanguageFit:
    """`rule` is None where no target could be fitted, and the model's own threshold stays."""

    rows: int
    offensive: int
    fits: list[Fit]
    rule: Rule | None


@dataclass(frozen=True)
class Calibration:
    targets: Targets
    languages: dict[str, LanguageFit]
    without_rows: list[str]
    not_judged: int
    copies: int

    def policy(self) -> Policy | None:
        """None if nothing was fitted, or if actions were wanted and nothing could be blocked."""
        rules = {code: each.rule for code, each in self.languages.items() if each.rule}
        can_block = any(rule.block is not None for rule in rules.values())
        if not rules or (self.targets.wants_actions and not can_block):
            return None
        wanted = self.targets.model_dump(include=set(Targets.model_fields), exclude_none=True)
        return Policy(format_version=FORMAT_VERSION, languages=rules, fitted_for=wanted)

    def table(self) -> Table:
        header = ["Target", "Rows", "OFF", "Threshold", "Precision (95%)", "Recall (95%)"]
        rows = [
            [
                f"{code} {fit.measure} {fit.target:g}",
                f"{each.rows:,}",
                f"{each.offensive:,}",
                fit.outcome.replace("_", " ") if fit.threshold is None else f"{fit.threshold:g}",
                interval(fit.precision),
                interval(fit.recall),
            ]
            for code, each in self.languages.items()
            for fit in each.fits
        ]
        return Table("Thresholds, and held-out results in percent", header, rows, [*self._notes()])

    def _notes(self) -> Iterator[str]:
        if live_share := self.targets.live_share:
            yield f"Precision is corrected for a feed in which {100 * live_share:g}% is OFF."
        for code, each in self.languages.items():
            for problem in dict.fromkeys(filter(None, map(_problem, each.fits))):
                yield f"{code}: {problem}"
        unfitted = [code for code, each in self.languages.items() if not each.rule]
        if kept := sorted(unfitted + self.without_rows):
            yield f"The model's own threshold stays for {', '.join(kept)}."
        if self.targets.wants_actions:
            yield "A language without a precision threshold is never blocked."
        if self.not_judged:
            yield f"Rows that could not be judged, and were left out: {self.not_judged:,}."
        if self.copies:
            yield f"Rows that repeat an earlier one, and were left out: {self.copies:,}."


def fit_policy(
    rows: Sequence[Example],
    verdicts: Sequence[Verdict],
    served: Mapping[str, Rule],
    targets: Targets,
) -> Calibration:
    """Rows count under the language that they were scored as, since its threshold will apply."""
    scored: dict[str, list[tuple[float, bool]]] = {}
    seen = set()
    not_judged = copies = 0
    for row, verdict in zip(rows, verdicts, strict=True):
        if (score := verdict.scores["OFF"]) is None or verdict.language is None:
            not_judged += 1
        elif (key := (split_key(row.text), row.a)) in seen:
            copies += 1  # It would narrow the intervals without being new evidence.
        else:
            seen.add(key)
            scored.setdefault(verdict.language, []).append((score, row.a == "OFF"))

    wanted: dict[Measure, float | None] = {"precision": targets.precision, "recall": targets.recall}
    languages = {}
    for code, own in sorted(scored.items()):
        sample = Sample(*map(np.array, zip(*own, strict=True)))
        fits = [
            fit_threshold(sample, measure, target, targets.live_share)
            for measure, target in wanted.items()
            if target
        ]
        rule = _rule(served[code], [fit.threshold for fit in fits])
        languages[code] = LanguageFit(len(own), int(sample.offensive.sum()), fits, rule)
    without_rows = sorted(served.keys() - languages.keys())
    return Calibration(targets, languages, without_rows, not_judged, copies)


def _rule(own: Rule, thresholds: Sequence[float | None]) -> Rule | None:
    """`thresholds` is one target's, or those for precision and for recall."""
    if all(threshold is None for threshold in thresholds):
        return None
    threshold = own.threshold if thresholds[-1] is None else thresholds[-1]
    block = thresholds[0] if len(thresholds) == 2 else None
    # Where blocking alone finds enough, nothing is left to review.
    threshold = threshold if block is None else min(threshold, block)
    return Rule(model=own.model, threshold=threshold, block=block)


def _problem(fit: Fit) -> str | None:
    if fit.in_reach is None:
        return (
            f"the data is too thin. It takes at least {FEWEST_OF_EACH_LABEL} different rows of "
            "each label, and a few hundred for a tight interval."
        )
    wanted = f"{fit.measure} {fit.target:g}"
    offer = f"These rows support up to {math.floor(100 * fit.in_reach) / 100:g}."
    if fit.outcome == "too_thin":
        return f"the data is too thin to assure {wanted}; label more rows. {offer}"
    if fit.outcome == "out_of_reach":
        return f"{wanted} is out of reach for this model. {offer}"
    held_out = fit.precision if fit.measure == "precision" else fit.recall
    if held_out is None or held_out.value < fit.target:
        return f"{wanted} was met in fitting but missed on held-out rows; label more rows."
    return None
