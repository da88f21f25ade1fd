"""What follows the training loop: calibration and dev scores, both through the serving path."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tactful.labels import OFFENSE, TASK_LABELS, Head, Scheme
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import Language, Rescaling
from tactful.models.clock import StageClock
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.judging import judge
from tactful.models.evaluation.scores import answers_of, macro_f1_by_group
from tactful.models.moderator import Moderator
from tactful.models.options import Device, ModeratorOptions
from tactful.models.scoring.classifier import Floats
from tactful.models.scoring.network_classifier import NetworkClassifier
from tactful.models.training import calibration
from tactful.models.training.export.saving import amended

# Calibrating a head needs at least this many dev rows of each label.
_FEWEST_ROWS = 10
# The shares of B's and C's labels differ between feeds, so they are evened out half-way.
_BALANCE = 0.5


def calibrated(
    bundle: Bundle, dev: Sequence[Example], more: Sequence[Example] = (), device: Device = "cpu"
) -> Bundle:
    """Fit every output, and the thresholds, as far as there are dev rows for them.

    `dev` should stand for real feeds. Rows in `more` need not: they calibrate only categories.
    """
    manifest, scheme = bundle.manifest, bundle.manifest.scheme
    dev, more = ([row for row in rows if row.lang in manifest.languages] for rows in (dev, more))
    if not (rows := dev + more):
        return bundle
    plain = {code: Language(heads=manifest.tasks) for code in manifest.languages}
    scores = _scores(bundle, plain, rows, device)
    shared = dict(_shared_rescalings(scheme, scores, rows, len(dev)))
    offense = _offense_rescalings(scheme, scores[: len(dev)], dev)
    languages = {
        code: language.model_copy(
            update={"calibration": language.calibration | shared | offense.get(code, {})}
        )
        for code, language in manifest.languages.items()
    }

    scores = _scores(bundle, languages, rows, device)
    for code in offense.keys() & languages.keys():
        own = [at for at, row in enumerate(dev) if row.lang == code and row.a]
        threshold = calibration.best_threshold(scores[own, scheme.column("OFF")])
        languages[code] = languages[code].model_copy(update={"threshold": threshold})
    categories = dict(manifest.categories)
    for name in filter(shared.__contains__, scheme.categories):
        known = scores[[name in row.categories for row in rows], scheme.column(name)]
        categories[name] = calibration.best_category_threshold(known[~np.isnan(known)])
    return amended(bundle, languages=languages, categories=categories)


def serving_scores(bundle: Bundle, rows: Sequence[Example]) -> dict[str, float]:
    """Macro-F1 by language and task, as a user of the model would get it."""
    moderator = Moderator.load(bundle.folder, all_levels=True)
    guesses = list(map(answers_of, judge(moderator.moderate, rows)))
    tasks = [task for task in TASK_LABELS if task in bundle.manifest.tasks]
    scores = macro_f1_by_group(rows, guesses, tasks)
    return {name: round(100 * score, 1) for name, score in scores.items()}


def scored(bundle: Bundle, dev: Sequence[Example]) -> Bundle:
    return amended(bundle, scores=serving_scores(bundle, dev))


def _scores(
    bundle: Bundle, languages: dict[str, Language], rows: Sequence[Example], device: Device
) -> Floats:
    trial = replace(bundle, manifest=bundle.manifest.model_copy(update={"languages": languages}))
    model = NetworkClassifier(trial, ModeratorOptions(device=device, cache_size=0))
    texts, codes = [model.clean(row.text) for row in rows], [row.lang or "" for row in rows]
    return model.score(texts, codes, np.zeros(len(rows)), StageClock())


def _offense_rescalings(
    scheme: Scheme, scores: Floats, rows: Sequence[Example]
) -> dict[str, dict[str, Rescaling]]:
    """Those of each language that has enough rows."""
    if OFFENSE not in scheme or np.isnan(scores[:, scheme.columns(OFFENSE)]).any():
        return {}
    targets, codes = _targets(OFFENSE, rows), np.array([row.lang for row in rows])
    enough = [code for code in set(codes.tolist()) if _is_enough(targets[codes == code])]
    if not (used := np.isin(codes, enough)).any():
        return {}
    logits = _log(scores[used, scheme.columns(OFFENSE)])
    fitted = calibration.rescalings(logits, targets[used], codes[used].tolist())
    return {code: dict(zip(OFFENSE.labels, fitted[code], strict=True)) for code in enough}


def _shared_rescalings(
    scheme: Scheme, scores: Floats, rows: Sequence[Example], from_feeds: int
) -> Iterator[tuple[str, Rescaling]]:
    """Those of every label but OFF's. Few languages have rows for them, so all share them."""
    for head in scheme:
        if np.isnan(scores[:, scheme.columns(head)]).any():  # The model does not answer it.
            continue
        if head.kind == "any_of":
            for name in head.labels:
                if fitted := _category_rescaling(scheme, name, scores, rows):
                    yield name, fitted
        elif head != OFFENSE and _is_enough(targets := _targets(head, rows[:from_feeds])):
            targets = calibration.balanced(targets, _BALANCE)
            every = calibration.rescalings(_log(scores[:from_feeds, scheme.columns(head)]), targets)
            yield from zip(head.labels, every[""], strict=True)


def _category_rescaling(
    scheme: Scheme, name: str, scores: Floats, rows: Sequence[Example]
) -> Rescaling | None:
    """A kind of OFF is fitted on the OFF rows, since its logit is for a post that is OFF."""
    chances = scores[:, scheme.column(name)]
    shares = np.array([row.categories.get(name, math.nan) for row in rows])
    if parent := scheme.head_of(name).parent:
        chances = chances / scores[:, scheme.column(parent)]
        shares[[parent not in (row.a, row.b, row.c) for row in rows]] = math.nan
    targets = np.nan_to_num(np.column_stack([1 - shares, shares]))
    if not _is_enough(targets):
        return None
    return calibration.rescalings(_log(np.column_stack([1 - chances, chances])), targets)[""][1]


def _targets(head: Head, rows: Sequence[Example]) -> Floats:
    chosen = [[label == getattr(row, head.name) for label in head.labels] for row in rows]
    return np.array(chosen, float).reshape(len(rows), len(head.labels))


def _is_enough(targets: Floats) -> bool:
    return bool(targets.sum(axis=0).min() >= _FEWEST_ROWS)


def _log(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 1e-12))
