"""Several models that serve as one: voting on a question, or dividing the questions among them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tactful.errors import BundleError, TactfulError
from tactful.labels import TASK_LABELS, Task
from tactful.models.bundles.folder import MANIFEST, Bundle
from tactful.models.bundles.manifest import ENSEMBLE, Coverage, EnsembleConfig, Vote
from tactful.models.clock import StageClock
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.classifier import (
    SCORED_LABELS,
    Classifier,
    Floats,
    NetworkClassifier,
    may_reach,
)
from tactful.models.scoring.windows import LONGEST_WHOLE, windows

_COLUMNS: dict[Task, slice] = {"a": slice(0, 1), "b": slice(1, 2), "c": slice(2, 5)}


class Member(NamedTuple):
    bundle: Bundle
    coverage: Coverage


def ensemble_config(bundle: Bundle) -> EnsembleConfig | None:
    network = bundle.manifest.network
    return EnsembleConfig.model_validate(network.config) if network.kind == ENSEMBLE else None


def members_of(bundle: Bundle) -> list[Member]:
    """A single network is its own only member."""
    if (config := ensemble_config(bundle)) is None:
        return [Member(bundle, coverage_of(bundle))]
    return [
        Member(Bundle.open(bundle.file(f"{folder}/{MANIFEST}").parent), coverage)
        for folder, coverage in config.members.items()
    ]


def coverage_of(bundle: Bundle) -> Coverage:
    if config := ensemble_config(bundle):
        return join_coverage(list(config.members.values()))
    return dict.fromkeys(bundle.manifest.languages, bundle.manifest.tasks)


def join_coverage(parts: Sequence[Coverage]) -> Coverage:
    return {
        language: tuple(sorted({task for part in parts for task in part.get(language, ())}))
        for language in sorted({language for part in parts for language in part})
    }


def built_in_fallback(coverage: Coverage) -> Member | None:
    """The built-in model, for the levels missing above `coverage`: B needs A, and C needs both."""
    missing = {
        language: above
        for language, tasks in coverage.items()
        if (above := tuple(t for t in TASK_LABELS if t < max(tasks) and t not in tasks))
    }
    if not missing:
        return None
    default = Bundle.open()
    for language, tasks in missing.items():
        if language not in default.manifest.languages:
            raise BundleError(
                f"Task {max(coverage[language]).upper()} in {language!r} needs a model for task "
                f"{tasks[0].upper()} too, and the built-in model does not know that language."
            )
    return Member(default, missing)


def open_classifier(bundle: Bundle, options: ModeratorOptions) -> Classifier:
    """The folder's model, with any level that it needs and lacks taken from the built-in one."""
    coverage = coverage_of(bundle)
    if (default := built_in_fallback(coverage)) is None:
        return _open(bundle, options)
    thresholds = {
        code: (bundle if "a" in tasks else default.bundle).manifest.languages[code].threshold
        for code, tasks in coverage.items()
    }
    # A release with another built-in model gives other verdicts, so it gives another id.
    digest = hashlib.sha256(f"{bundle.id} {default.bundle.id}".encode()).hexdigest()
    members = [Member(bundle, coverage), default]
    return Ensemble(f"{bundle.manifest.name}@{digest[:8]}", thresholds, members, "mean", options)


def _open(bundle: Bundle, options: ModeratorOptions) -> Classifier:
    if (config := ensemble_config(bundle)) is None:
        return NetworkClassifier(bundle, options)
    thresholds = {code: language.threshold for code, language in bundle.manifest.languages.items()}
    return Ensemble(bundle.id, thresholds, members_of(bundle), config.vote, options)


class _Voter(NamedTuple):
    classifier: Classifier
    coverage: Coverage
    # All that it can answer, which may be more than it is asked.
    knows: Coverage


class Ensemble:
    """A language's task is answered by the members whose duty it is. A lone answer stands as is."""

    def __init__(
        self,
        id: str,
        thresholds: Mapping[str, float],
        members: Sequence[Member],
        vote: Vote,
        options: ModeratorOptions,
    ) -> None:
        self.id = id
        self.thresholds = thresholds
        self._vote = vote
        self._voters = [
            _Voter(_open(bundle, options), coverage, coverage_of(bundle))
            for bundle, coverage in members
        ]

    @property
    def cache_hits(self) -> int:
        return sum(voter.classifier.cache_hits for voter in self._voters)

    @property
    def cache_misses(self) -> int:
        return sum(voter.classifier.cache_misses for voter in self._voters)

    def gpu_memory_bytes(self) -> int:
        return max(voter.classifier.gpu_memory_bytes() for voter in self._voters)

    def normalize(self, text: str, language: str) -> str:
        """As the language's first member reads it. Each member uses its own normaliser."""
        first = next(voter for voter in self._voters if language in voter.coverage)
        return first.classifier.normalize(text, language)

    def score(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        targets_from: Floats,
        clock: StageClock,
    ) -> Floats:
        scores = self._ask(("a",), texts, languages, clock)
        rows = np.flatnonzero(may_reach(np.nan_to_num(scores[:, 0]), targets_from)).tolist()
        if rows:
            flagged = [texts[row] for row in rows], [languages[row] for row in rows]
            scores[rows, 1:] = self._ask(("b", "c"), *flagged, clock)[:, 1:]
        return scores

    def _ask(
        self,
        tasks: tuple[Task, ...],
        texts: Sequence[str],
        languages: Sequence[str],
        clock: StageClock,
    ) -> Floats:
        shape = (len(self._voters), len(texts), len(SCORED_LABELS))
        answers, cuts = np.full(shape, np.nan), np.full(shape, 0.5)
        for answer, cut, (classifier, coverage, knows) in zip(
            answers, cuts, self._voters, strict=True
        ):
            asked = {code for code, own in coverage.items() if set(own) & set(tasks)}
            if not (rows := [row for row, code in enumerate(languages) if code in asked]):
                continue
            codes = [languages[row] for row in rows]
            shown = [
                texts[row] if "a" in knows[code] else self._worst_window(texts[row], code, clock)
                for row, code in zip(rows, codes, strict=True)
            ]
            targets_from = np.full(len(rows), np.inf if "a" in tasks else 0)
            scores = classifier.score(shown, codes, targets_from, clock)
            if "a" in tasks and np.isnan(scores[:, 0]).any():  # It would pass for an abstention.
                raise TactfulError(f"The model {classifier.id} gave no OFF score.")
            for task in tasks:
                own = np.array([task in coverage[code] for code in codes])[:, None]
                answer[rows, _COLUMNS[task]] = np.where(own, scores[:, _COLUMNS[task]], np.nan)
            cut[rows, 0] = [classifier.thresholds[code] for code in codes]
        return combine(answers, cuts, self._vote)

    def _worst_window(self, text: str, language: str, clock: StageClock) -> str:
        """A member without task A cannot tell which part of a long post B and C are about."""
        if len(text) <= LONGEST_WHOLE:
            return text
        parts = windows(text)
        return parts[self._ask(("a",), parts, [language] * len(parts), clock)[:, 0].argmax()]


def combine(answers: Floats, cuts: Floats, vote: Vote) -> Floats:
    """From each member's scores (NaN where it has no say) and thresholds, to one row per text.

    A majority score is `(votes + mean probability) / (voters + 1)`. It passes 0.5 when most
    voters agree, and the mean breaks a tie.
    """
    voters = (~np.isnan(answers)).sum(axis=0)
    mean: Floats = np.nansum(answers, axis=0) / np.where(voters, voters, np.nan)
    if vote == "mean":
        return mean
    ballots = answers.round(4) >= cuts
    targets = answers[..., _COLUMNS["c"]]
    ballots[..., _COLUMNS["c"]] = targets == targets.max(axis=-1, keepdims=True)
    return np.where(voters > 1, (ballots.sum(axis=0) + mean) / (voters + 1), mean)
