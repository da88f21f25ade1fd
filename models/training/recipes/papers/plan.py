"""Decides which networks a run trains: one for each task, and if asked each language and fold."""

import logging
import zlib

from tactful.errors import DataError, UsageError
from tactful.models.bundles.manifest import Coverage
from tactful.models.bundles.members import built_in_fallback
from tactful.models.datasets.readers import Dataset, Example
from tactful.models.datasets.splits import split_key
from tactful.models.training.recipes.papers.settings import PaperSettings
from tactful.models.training.training_set import TrainingSet, learnable, within
from tactful.models.training.weak_labels import weak_examples

log = logging.getLogger(__name__)


def plan(settings: PaperSettings, dataset: Dataset) -> dict[str, TrainingSet]:
    """Each network's name and rows. Whatever would stop the run is found here, before it starts."""
    languages = {row.lang for row in dataset.train}
    if None in languages:
        raise DataError(f"{settings.data} has rows with no language. Add one, or use --language.")
    for task in settings.weak_files:
        if task not in settings.task or "en" not in languages:
            raise UsageError(f"--weak-{task} needs --task {task} and English rows in --data.")
    weak = weak_examples(settings, dataset.dev + dataset.test)
    coverage = learnable(dataset.train + weak, settings.task, fewest=1)
    built_in_fallback(coverage)

    training_sets = {}
    for task in sorted(set(settings.task)):
        if not (known := [code for code, tasks in coverage.items() if task in tasks]):
            raise DataError(f"{settings.data} lacks rows of two task {task.upper()} labels.")
        for group in [[code] for code in known] if settings.per_language else [known]:
            name = "-".join([*group, task])
            own: Coverage = dict.fromkeys(group, (task,))
            if settings.folds == 1:
                training_sets[name] = TrainingSet.of(own, dataset.train + weak, dataset.dev)
            else:
                folds = _folds(own, dataset.train + dataset.dev, weak, settings)
                training_sets |= {f"{name}-fold{at}": fold for at, fold in enumerate(folds, 1)}
    if left_out := sorted(filter(None, languages - coverage.keys())):
        log.warning("left out, for lack of labels: %s", ", ".join(left_out))
    return training_sets


def _folds(
    coverage: Coverage, rows: list[Example], weak: list[Example], settings: PaperSettings
) -> list[TrainingSet]:
    """Each row is dev in one fold and train in the others. Near-copies stay together."""
    parts: list[list[Example]] = [[] for _ in range(settings.folds)]
    for row in within(rows, coverage):
        parts[zlib.crc32(split_key(row.text).encode()) % settings.folds].append(row)
    if not all(parts):
        raise DataError(f"{settings.data} has too few rows for {settings.folds} folds.")
    return [
        TrainingSet.of(
            coverage, [row for part in parts if part is not dev for row in part] + weak, dev
        )
        for dev in parts
    ]
