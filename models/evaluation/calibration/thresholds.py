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
    """One language's scored rows, each of a different post."""

    scores: Floats
    offensive: Flags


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
    sample: Sample, measure: Measure, target: float, live_share: float | None = None
) -> Fit:
    """With `live_share`, precision is what a feed with that share of OFF posts would see."""
    scores, offensive = sample
    positives, negatives = int(offensive.sum()), int((~offensive).sum())
    if min(positives, negatives) < FEWEST_OF_EACH_LABEL:
        return Fit(measure, target, "too_thin")
    # How many of the feed's harmless posts each harmless row stands for, for each OFF one.
    weight = (1 - live_share) / live_share * positives / negatives if live_share else 1.0
    choice = _choose(scores, offensive, measure, target, weight)
    if choice.outcome != "fitted":
        return Fit(measure, target, choice.outcome, in_reach=choice.in_reach)

    flagged = np.zeros(len(scores), np.bool_)
    # Each label's rows are dealt out in turn, so that every fold has both.
    folds = np.where(offensive, offensive.cumsum(), (~offensive).cumsum()) % _FOLDS
    for fold in range(_FOLDS):
        seen = folds != fold
        threshold = _choose(scores[seen], offensive[seen], measure, target, weight).threshold
        flagged[~seen] = scores[~seen] >= threshold
    finally_flagged = scores >= choice.threshold
    if precision := _estimate(offensive[flagged], offensive[finally_flagged]):
        ends = np.array([precision.value, precision.low, precision.high])
        precision = Estimate(*_live_precision(ends, weight).tolist())
    recall = _estimate(flagged[offensive], finally_flagged[offensive])
    return Fit(measure, target, "fitted", choice.threshold, precision, recall, choice.in_reach)


def _choose(
    scores: Floats, offensive: Flags, measure: Measure, target: float, weight: float
) -> _Choice:
    """The best threshold that meets the target; failing that, the one that comes closest."""
    levels, right, flagged = counts_by_threshold(scores, offensive)
    # Halfway to the next score down, so that a new post just like a flagged one is flagged too.
    thresholds = ((levels + np.append(levels[1:], levels[-1])) / 2).round(5)
    # A step down that finds no more OFF posts only adds false alarms.
    useful = np.diff(right, prepend=0) > 0
    thresholds, right, flagged = thresholds[useful], right[useful], flagged[useful]

    if measure == "recall":
        assured, seems_in_reach = wilson_bound(right, right[-1], -_MARGIN), True
    else:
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


def _live_precision(precision: Floats, weight: float) -> Floats:
    return precision / (precision + weight * (1 - precision))
