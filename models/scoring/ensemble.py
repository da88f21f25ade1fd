"""Several models that serve as one: voting on a question, or dividing the questions among them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tactful.errors import TactfulError
from tactful.labels import TARGET, TARGETING, Head, Scheme
from tactful.models.bundles.manifest import Coverage, Manifest, Vote
from tactful.models.clock import StageClock
from tactful.models.format1.windows import LONGEST_WHOLE, windows
from tactful.models.scoring.classifier import Classifier, Floats, may_reach
from tactful.models.scoring.composite import Composite

_TARGET_HEADS = (TARGETING, TARGET)


class Voter(NamedTuple):
    classifier: Classifier
    coverage: Coverage


class Ensemble(Composite):
    """A language's head is answered by the members that cover it. A lone answer stands as is."""

    def __init__(self, id: str, manifest: Manifest, voters: Sequence[Voter], vote: Vote) -> None:
        super().__init__(id, manifest, [voter.classifier for voter in voters])
        self._voters, self._vote = voters, vote
        self._scheme = manifest.scheme

    def normalize(self, text: str, language: str) -> str:
        """As the language's first member reads it. Each member uses its own normaliser."""
        first = next(voter.classifier for voter in self._voters if language in voter.coverage)
        return first.normalize(self._cleaned_for(first, [text])[0], language)

    def salience(self, words: Sequence[str], language: str) -> Floats | None:
        judges = [v.classifier for v in self._voters if "a" in v.coverage.get(language, ())]
        if len(judges) > 1:
            return None
        return judges[0].salience(self._cleaned_for(judges[0], words), language)

    def score(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        targets_from: Floats,
        clock: StageClock,
    ) -> Floats:
        scheme = self._scheme
        scores = self._ask([h for h in scheme if h not in _TARGET_HEADS], texts, languages, clock)
        offense = np.nan_to_num(scores[:, scheme.column("OFF")])
        if rows := np.flatnonzero(may_reach(offense, targets_from)).tolist():
            flagged = [texts[row] for row in rows], [languages[row] for row in rows]
            scores[rows] = np.fmax(scores[rows], self._ask(_TARGET_HEADS, *flagged, clock))
        return scores

    def _ask(
        self,
        heads: Collection[Head],
        texts: Sequence[str],
        languages: Sequence[str],
        clock: StageClock,
    ) -> Floats:
        scheme, names = self._scheme, {head.name for head in heads}
        shape = (len(self._voters), len(texts), len(scheme.labels))
        answers, cuts = np.full(shape, np.nan), np.full(shape, 0.5)
        for answer, cut, (classifier, coverage) in zip(answers, cuts, self._voters, strict=True):
            asked = {code for code, own in coverage.items() if names & set(own)}
            if not (rows := [row for row, code in enumerate(languages) if code in asked]):
                continue
            codes, known = [languages[row] for row in rows], classifier.manifest.languages
            shown = [
                texts[row]
                if "a" in known[code].heads
                else self._worst_part(texts[row], code, clock)
                for row, code in zip(rows, codes, strict=True)
            ]
            targets_from = np.full(len(rows), np.inf if "a" in names else 0)
            cleaned = self._cleaned_for(classifier, shown)
            scores = classifier.score(cleaned, codes, targets_from, clock)
            own_scheme = classifier.manifest.scheme
            for head in (head for head in heads if head in own_scheme):
                covered = np.array([head.name in coverage[code] for code in codes])[:, None]
                given = scores[:, own_scheme.columns(head)]
                if head.name == "a" and (covered & np.isnan(given)).any():
                    # It would pass for an abstention.
                    raise TactfulError(f"The model {classifier.id} gave no OFF score.")
                answer[rows, scheme.columns(head)] = np.where(covered, given, np.nan)
            cut[rows, scheme.column("OFF")] = [known[code].threshold for code in codes]
        return combine(scheme, answers, cuts, self._vote)

    def _worst_part(self, text: str, language: str, clock: StageClock) -> str:
        """A member without task A cannot tell which part of a long post B and C are about."""
        if len(text) <= LONGEST_WHOLE:
            return text
        parts, offense = windows(text), self._scheme.head_of("OFF")
        scores = self._ask([offense], parts, [language] * len(parts), clock)
        return parts[np.nan_to_num(scores[:, self._scheme.column("OFF")]).argmax()]


def combine(scheme: Scheme, answers: Floats, cuts: Floats, vote: Vote) -> Floats:
    """From each member's scores (NaN where it has no say) and thresholds, to one row per text.

    A majority score is `(votes + mean probability) / (voters + 1)`. It passes 0.5 when most
    voters agree, and the mean breaks a tie. A category always takes the mean.
    """
    voters = (~np.isnan(answers)).sum(axis=0)
    mean: Floats = np.nansum(answers, axis=0) / np.where(voters, voters, np.nan)
    if vote == "mean":
        return mean
    ballots = answers.round(4) >= cuts
    targets = answers[..., scheme.columns(TARGET)]
    ballots[..., scheme.columns(TARGET)] = targets == targets.max(axis=-1, keepdims=True)
    is_voted_on = (voters > 1) & ~np.isin(scheme.labels, scheme.categories)
    return np.where(is_voted_on, (ballots.sum(axis=0) + mean) / (voters + 1), mean)
