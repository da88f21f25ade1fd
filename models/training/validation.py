"""What follows the training loop: calibration and dev scores, both through the serving path."""

from collections.abc import Sequence

import numpy as np

from tactful.models.bundles.folder import NGRAMS, Bundle
from tactful.models.bundles.manifest import Language
from tactful.models.clock import StageClock
from tactful.models.datasets.readers import Example
from tactful.models.detection.ngrams import NgramTable
from tactful.models.evaluation.judging import judge
from tactful.models.evaluation.scores import answers_of, macro_f1_by_group
from tactful.models.moderator import Moderator
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.classifier import NetworkClassifier
from tactful.models.scoring.windows import LONGEST_WHOLE
from tactful.models.training.calibration import calibrate
from tactful.models.training.export.saving import seal
from tactful.normalizers.cleaning import clean

# Calibration needs at least this many dev rows of each label.
_FEWEST_ROWS = 10


def with_languages(bundle: Bundle, changed: dict[str, Language]) -> Bundle:
    languages = bundle.manifest.languages | changed
    return seal(bundle.folder, bundle.manifest.model_copy(update={"languages": languages}))


def calibrated(bundle: Bundle, dev: Sequence[Example]) -> Bundle:
    """Fit the blend and threshold of each language that has enough dev rows."""
    model = NetworkClassifier(bundle, ModeratorOptions(device="cpu"))
    texts: list[str] = []
    languages: list[str] = []
    offensive: list[bool] = []
    for language in model.thresholds:
        rows = [row for row in dev if row.lang == language and row.a]
        if min(sum(row.a == label for row in rows) for label in ("NOT", "OFF")) >= _FEWEST_ROWS:
            texts += [model.normalize(clean(row.text), language)[:LONGEST_WHOLE] for row in rows]
            languages += [language] * len(rows)
            offensive += [row.a == "OFF" for row in rows]
    if not texts:
        return bundle
    logits = model.network_logits(texts, StageClock()).astype(np.float64)
    ngrams = np.zeros(len(texts))
    if bundle.has(NGRAMS):
        ngrams = NgramTable.load(bundle.file(NGRAMS)).logits(texts, languages)
    fitted = calibrate(logits[:, 1] - logits[:, 0], ngrams, np.array(offensive), languages)
    return with_languages(bundle, fitted)


def serving_scores(bundle: Bundle, rows: Sequence[Example]) -> dict[str, float]:
    """Macro-F1 by language and task, as a user of the model would get it."""
    moderator = Moderator.load(bundle.folder, all_levels=True)
    guesses = list(map(answers_of, judge(moderator.moderate, rows)))
    scores = macro_f1_by_group(rows, guesses, bundle.manifest.tasks)
    return {name: round(100 * score, 1) for name, score in scores.items()}


def scored(bundle: Bundle, dev: Sequence[Example]) -> Bundle:
    scores = serving_scores(bundle, dev)
    return seal(bundle.folder, bundle.manifest.model_copy(update={"scores": scores}))
