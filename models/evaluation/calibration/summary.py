"""What `calibrate` tells its user: each threshold, how well it will do, and what is not fitted."""

import math
from collections.abc import Iterator, Sequence

from tactful.models.evaluation.calibration.policy_fitting import Calibration
from tactful.models.evaluation.calibration.thresholds import FEWEST_OF_EACH_LABEL, Fit
from tactful.models.evaluation.tables import Table, interval

_HEADER = ["Target", "Rows", "With label", "Threshold", "Precision (95%)", "Recall (95%)"]


def summarize(calibration: Calibration, more_notes: Sequence[str]) -> Table:
    rows = [
        [
            f"{name} {fit.measure} {fit.target:g}",
            f"{each.rows:,}",
            f"{each.offensive:,}",
            fit.outcome.replace("_", " ") if fit.threshold is None else f"{fit.threshold:g}",
            interval(fit.precision),
            interval(fit.recall),
        ]
        for part in (calibration.languages, calibration.categories)
        for name, each in part.items()
        for fit in each.fits
    ]
    notes = [*_notes(calibration), *more_notes]
    return Table("Thresholds, and held-out results in percent", _HEADER, rows, notes)


def _notes(calibration: Calibration) -> Iterator[str]:
    if live_share := calibration.targets.live_share:
        yield f"Precision is corrected for a feed in which {100 * live_share:g}% is OFF."
    for part in (calibration.languages, calibration.categories):
        for name, each in part.items():
            for problem in dict.fromkeys(filter(None, map(_problem, each.fits))):
                yield f"{name}: {problem}"
    if calibration.not_judged:
        yield f"Rows that could not be judged, and were left out: {calibration.not_judged:,}."
    if calibration.copies:
        yield f"Rows that repeat an earlier one, and were left out: {calibration.copies:,}."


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
