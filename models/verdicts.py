"""Turns a row of scores into a verdict's labels and flags."""

import math
from collections.abc import Mapping
from typing import Any, Final

from tactful.labels import TARGET, TARGETING, Status, Target
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.classifier import Classifier
from tactful.posts import Post, Verdict

_TARGETS: Final[tuple[Target, ...]] = ("IND", "GRP", "OTH")


def unjudged(post: Post, status: Status, language: str | None, model: str) -> Verdict:
    scores: Any = {"OFF": None, "TIN": None, "IND": None, "GRP": None, "OTH": None}
    return Verdict(1, post.id, status, language, None, None, None, scores, model)


class Thresholds:
    """How the scores that one classifier gives in one language become labels."""

    def __init__(
        self,
        classifier: Classifier,
        language: str,
        offense: float,
        categories: Mapping[str, float],
        options: ModeratorOptions,
    ) -> None:
        scheme, own = classifier.manifest.scheme, classifier.manifest.languages[language]
        withheld = () if options.targets_in_all_languages else own.withheld
        given = [head for head in scheme if head.name in own.heads and head.name not in withheld]
        self.classifier, self.offense = classifier, offense
        self._all_levels = options.all_levels
        # B and C are reported from this OFF score up.
        self.targets_from = 0 if options.all_levels else offense
        if TARGETING not in given:
            self.targets_from = math.inf
        self._offense_column = scheme.column("OFF")
        self._targeting_column = scheme.column("TIN") if TARGETING in given else None
        self._target_columns = scheme.columns(TARGET) if TARGET in given else None
        # Each category's name, column and threshold, and whether it is a kind of OFF.
        self._categories = [
            (name, scheme.column(name), categories[name], head.parent is not None)
            for head in given
            if head.kind == "any_of"
            for name in head.labels
        ]

    def is_offensive(self, row: list[float]) -> bool:
        return row[self._offense_column] >= self.offense

    def verdict(self, post: Post, language: str | None, row: list[float]) -> Verdict:
        score = row[self._offense_column]
        is_off = score >= self.offense
        scores: Any = {"OFF": score, "TIN": None, "IND": None, "GRP": None, "OTH": None}
        offense: Any = "OFF" if is_off else "NOT"
        model = self.classifier.id
        verdict = Verdict(1, post.id, "scored", language, offense, None, None, scores, model)
        if score >= self.targets_from:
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
