"""Fits one threshold to a wanted precision or recall, and tests it on rows that it has not seen."""

from dataclasses import dataclass
from typing import Final, Literal, NamedTuple

import numpy as np

from tactful.models.evaluation.scores import Flags, Floats, counts_by_threshold
from tactful.models.evaluation.shares import Estimate, Share, wilson_bound

Measure = Literal["precision", "recall"]
Outcome = Literal["fitted", "too_thin", "out_of_reach"]

FEWEST_OF_EACH_LABEL: Final = 20
_FOLDS = 10
# The last threshold that just meets a target owes that to luck, and misses it on new posts more
# often than not. So it has to be met with this many standard errors to spare.
_MARGIN = 1.0
# A precision seen on fewer flagged posts says nothing of what is in reach.
_FEWEST_FLAGGED = 10


class Sample(NamedTuple):
    """Scored rows, each of a different post, and whether each has the label that is fitted."""

    scores: Floats
    positive: Flags


@dataclass(frozen=True)
class Fit:
    """`precision` and `recall` are held out. `in_reach` is the highest target that would fit."""

    measure: Measure
    target: float
    outcome: Outcome
    threshold: float | None = None
    precision: Estimate | None = None
    recall: Estimate | None = None
    in_reach: float | None = None


class _Choice(NamedTuple):
    threshold: float
    outcome: Outcome
    in_reach: float


def fit_threshold(
    sample: Sample,
    measure: Measure,
    target: float,
    live_share: float | None = None,
    offensive: Flags | None = None,
) -> Fit:
    """With `live_share`, precision is what a feed with that share of OFF posts would see.

    `offensive` says which rows are OFF, where the label that is fitted is only one kind of it.
    """
    scores, positive = sample
    if min(positive.sum(), (~positive).sum()) < FEWEST_OF_EACH_LABEL:
        return Fit(measure, target, "too_thin")
    weights = _live_weights(positive if offensive is None else offensive, live_share)
    choice = _choose(scores, positive, measure, target, weights)
    if choice.outcome != "fitted":
        return Fit(measure, target, choice.outcome, in_reach=choice.in_reach)

    flagged = np.zeros(len(scores), np.bool_)
    # Each label's rows are dealt out in turn, so that every fold has both.
    folds = np.where(positive, positive.cumsum(), (~positive).cumsum()) % _FOLDS
    for fold in range(_FOLDS):
        seen = folds != fold
        chosen = _choose(scores[seen], positive[seen], measure, target, weights[seen])
        flagged[~seen] = scores[~seen] >= chosen.threshold
    finally_flagged = scores >= choice.threshold
    if precision := _estimate(positive[flagged], positive[finally_flagged]):
        weight = _false_alarm_weights(scores, positive, weights, np.array([choice.threshold]))
        ends = np.array([precision.value, precision.low, precision.high])
        precision = Estimate(*_live_precision(ends, weight).tolist())
    recall = _estimate(flagged[positive], finally_flagged[positive])
    return Fit(measure, target, "fitted", choice.threshold, precision, recall, choice.in_reach)


def _choose(
    scores: Floats, positive: Flags, measure: Measure, target: float, weights: Floats
) -> _Choice:
    """The best threshold that meets the target; failing that, the one that comes closest."""
    levels, right, flagged = counts_by_threshold(scores, positive)
    # Halfway to the next score down, so that a new post just like a flagged one is flagged too.
    thresholds = ((levels + np.append(levels[1:], levels[-1])) / 2).round(5)
    # A step down that finds no more of the label only adds false alarms.
    useful = np.diff(right, prepend=0) > 0
    thresholds, right, flagged = thresholds[useful], right[useful], flagged[useful]

    if measure == "recall":
        assured, seems_in_reach = wilson_bound(right, right[-1], -_MARGIN), True
    else:
        weight = _false_alarm_weights(scores, positive, weights, thresholds)
        assured = _live_precision(wilson_bound(right, flagged, -_MARGIN), weight)
        seen = _live_precision(right / flagged, weight)
        seems_in_reach = bool((seen[flagged >= _FEWEST_FLAGGED] >= target).any())
    in_reach = float(assured.max())
    if in_reach < target:
        outcome: Outcome = "too_thin" if seems_in_reach else "out_of_reach"
        return _Choice(float(thresholds[assured.argmax()]), outcome, in_reach)
    met = thresholds[assured >= target]
    return _Choice(float(met.max() if measure == "recall" else met.min()), "fitted", in_reach)


def _estimate(held_out: Flags, fitted: Flags) -> Estimate | None:
    """The held-out share, in an interval that spans those of both.

    The folds' thresholds are not quite the final one, so their interval alone holds its true value
    too seldom: about 87 times in 100 in simulation.
    """
    unseen, seen = Share.of(held_out).estimate(), Share.of(fitted).estimate()
    if unseen is None or seen is None:
        return None
    return Estimate(unseen.value, min(unseen.low, seen.low), max(unseen.high, seen.high))


def _live_weights(offensive: Flags, live_share: float | None) -> Floats:
    """How many of the feed's posts each row stands for, where an OFF row stands for one."""
    if not live_share or offensive.all():
        return np.ones(len(offensive))
    harmless = (1 - live_share) / live_share * offensive.sum() / (~offensive).sum()
    return np.where(offensive, 1.0, harmless)


def _false_alarm_weights(
    scores: Floats, positive: Flags, weights: Floats, thresholds: Floats
) -> Floats:
    """Their mean at each threshold. One more of the heaviest kind counts, as few may be seen."""
    falling = np.argsort(-scores[~positive])
    totals = np.append(weights[~positive].max(), weights[~positive][falling]).cumsum()
    counts = np.searchsorted(-scores[~positive][falling], -thresholds, side="right")
    return np.asarray(totals[counts] / (counts + 1))


def _live_precision(precision: Floats, weight: Floats) -> Floats:
    return precision / (precision + weight * (1 - precision))
