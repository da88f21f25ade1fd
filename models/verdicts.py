"""Turns a row of scores into a verdict's labels and flags."""

import math
from collections.abc import Mapping
from typing import Any, Final

from tactful.labels import TARGET, TARGETING, Status, Target
from tactful.models.detection.router import Route
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import CategoryRule
from tactful.models.policy.fit import flag_threshold
from tactful.models.scoring.classifier import Classifier
from tactful.posts import Post, Verdict

_TARGETS: Final[tuple[Target, ...]] = ("IND", "GRP", "OTH")


def unjudged(post: Post, route: Route, model: str, *, is_empty: bool) -> Verdict:
    status: Status = "truncated" if route.scored_as and route.certain else "unsupported_language"
    language = route.language
    if is_empty:
        status, language = "empty", None
    scores: Any = {"OFF": None, "TIN": None, "IND": None, "GRP": None, "OTH": None}
    return Verdict(1, post.id, status, language, None, None, None, scores, None, None, model)


class Thresholds:
    """How the scores that one classifier gives in one language become labels."""

    def __init__(
        self,
        classifier: Classifier,
        language: str,
        offense: float,
        rules: Mapping[str, CategoryRule],
        options: ModeratorOptions,
    ) -> None:
        scheme, own = classifier.manifest.scheme, classifier.manifest.languages[language]
        withheld = () if options.targets_in_all_languages else own.withheld
        given = [head for head in scheme if head.name in own.heads and head.name not in withheld]
        self.classifier, self.offense = classifier, offense
        self._all_levels = options.all_levels
        self._offense_column = scheme.column("OFF")
        self._targeting_column = scheme.column("TIN") if TARGETING in given else None
        self._target_columns = scheme.columns(TARGET) if TARGET in given else None
        flag_from = {
            name: flag_threshold(rules.get(name), threshold)
            for name, threshold in classifier.manifest.category_thresholds.items()
        }
        # Each category's name, column and threshold, and whether it is a kind of OFF.
        self._categories = [
            (name, scheme.column(name), flag_from[name], head.parent is not None)
            for head in given
            if head.kind == "any_of"
            for name in head.labels
        ]
        # A policy may want to see a kind of OFF, such as a threat, at scores where others pass.
        self._stricter_kinds = [
            (column, threshold)
            for name, column, threshold, is_kind_of_offense in self._categories
            if is_kind_of_offense and threshold < offense and _is_sought(rules.get(name), threshold)
        ]
        self.allowed_kinds = {
            column: threshold
            for name, column, threshold, is_kind_of_offense in self._categories
            if is_kind_of_offense and name in rules and rules[name].action == "allow"
        }
        # B and C are needed from this OFF score up.
        lowest = min([offense, *(threshold for _, threshold in self._stricter_kinds)])
        self.targets_from = 0 if options.all_levels else lowest
        if TARGETING not in given:
            self.targets_from = math.inf

    def is_offensive(self, row: list[float]) -> bool:
        score = row[self._offense_column]
        return score >= self.offense or any(
            min(row[column], score) >= threshold for column, threshold in self._stricter_kinds
        )

    def has_allowed_kind(self, row: list[float]) -> bool:
        return any(row[column] >= threshold for column, threshold in self.allowed_kinds.items())

    def raise_categories(self, row: list[float], other: list[float]) -> None:
        for _, column, _, _ in self._categories:
            row[column] = max(row[column], other[column])

    def verdict(self, post: Post, route: Route, row: list[float]) -> Verdict:
        score = row[self._offense_column]
        is_off = self.is_offensive(row) if self._stricter_kinds else score >= self.offense
        scores: Any = {"OFF": score, "TIN": None, "IND": None, "GRP": None, "OTH": None}
        offense: Any = "OFF" if is_off else "NOT"
        model, language = self.classifier.id, route.scored_as or route.language
        verdict = Verdict(
            1, post.id, "scored", language, offense, None, None, scores, None, None, model
        )
        if score >= self.targets_from and (is_off or self._all_levels):
            self._add_targets(verdict, row)
        if self._categories:
            verdict.categories = categories = {}
            verdict.flags = flags = []
            for name, column, threshold, is_kind_of_offense in self._categories:
                # An ensemble may take OFF and its kinds from different members.
                value = score if is_kind_of_offense and row[column] > score else row[column]
                categories[name] = value
                if value >= threshold and (is_off or not is_kind_of_offense):
                    flags.append(name)
        return verdict

    def _add_targets(self, verdict: Verdict, row: list[float]) -> None:
        if self._targeting_column is not None:
            verdict.scores["TIN"] = targeted = row[self._targeting_column]
            verdict.targeting = "TIN" if targeted >= 0.5 else "UNT"
        if self._target_columns:
            targets = row[self._target_columns]
            verdict.scores["IND"], verdict.scores["GRP"], verdict.scores["OTH"] = targets
            if verdict.targeting == "TIN" or self._all_levels:
                verdict.target = _TARGETS[targets.index(max(targets))]


def _is_sought(rule: CategoryRule | None, threshold: float) -> bool:
    """Whether the threshold is the policy's own, and leads to review or worse."""
    return rule is not None and rule.action != "allow" and threshold in (rule.review, rule.block)
