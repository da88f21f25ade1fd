"""The finetune recipe: teaches a trained model a user's labels, and shows what that gained.

Only the languages and tasks that the user's rows cover go to a retrained network. The folder keeps
the original for the rest, so nothing can be forgotten there.
"""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tactful.errors import DataError, UsageError
from tactful.labels import TASK_LABELS
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import Coverage
from tactful.models.datasets.readers import Example, read_dataset
from tactful.models.format1.routing import TABLE_FILE
from tactful.models.moderator import Moderator
from tactful.models.bundles.members import (
    Member,
    built_in_fallback,
    coverage_of,
    ensemble_config,
    join_coverage,
    members_of,
)
from tactful.models.training.export.ensembling import write_ensemble
from tactful.models.training.export.saving import check_destination, new_model_folder
from tactful.models.training.recipes.retraining import retrain
from tactful.models.training.settings import FinetuneSettings
from tactful.models.training.training_set import TrainingSet, learnable, within
from tactful.models.training.validation import scored, serving_scores
from tactful.models.training.weak_labels import weak_examples

log = logging.getLogger(__name__)

# A task is retrained in a language only if two of its labels have this many training rows there.
FEWEST_ROWS = 20


def finetune(settings: FinetuneSettings) -> None:
    check_destination(settings.out)
    base = Bundle.open(settings.model)
    training_set, test = _read_training_set(base, settings)
    built_in_fallback(join_coverage([coverage_of(base), training_set.coverage]))
    for language, tasks in training_set.coverage.items():
        log.info("learning task %s in %s", ", ".join(tasks).upper(), language)
    before = serving_scores(base, test)
    members = _retrained_members(base, training_set, settings, settings.work_folder)
    with new_model_folder(settings) as folder:
        if base.has(TABLE_FILE):
            shutil.copyfile(base.file(TABLE_FILE), folder / TABLE_FILE)
        bundle = scored(_join(folder, settings.model_name, base, members), training_set.dev)
        after = serving_scores(bundle, test)
    _show(before, after, test)


def _read_training_set(
    base: Bundle, settings: FinetuneSettings
) -> tuple[TrainingSet, list[Example]]:
    """The rows to learn from, and those to compare the two models on."""
    dataset = read_dataset(settings.data, language=settings.language)
    if settings.weak_files and settings.language not in (None, "en"):
        raise UsageError("SOLID's rows are English, but --language is not.")
    moderator = Moderator.load(base.folder, device=settings.device)
    train, dev, test = (
        _with_languages(rows, moderator) for rows in (dataset.train, dataset.dev, dataset.test)
    )
    train += weak_examples(settings, dev + test)
    training_set = TrainingSet.of(learnable(train, TASK_LABELS, FEWEST_ROWS), train, dev)
    if not training_set.coverage:
        raise DataError(
            f"{settings.data} is too thin to learn from. One language needs {FEWEST_ROWS} rows "
            "of each of two labels, such as OFF and NOT, besides the quarter that is held out."
        )
    if unused := len(train) - len(training_set.train):
        log.warning("%d rows are not used: their language is unknown or has too few rows", unused)
    if not (test := within(test, training_set.coverage)):
        log.warning(
            "There are no test rows, so the comparison uses dev and flatters the new model."
        )
    return training_set, test or training_set.dev


def _with_languages(rows: Sequence[Example], moderator: Moderator) -> list[Example]:
    """A row with no language gets the one that serving would give it, if any."""
    verdicts = moderator.moderate(texts := [row.text for row in rows if not row.lang])
    found = {t: v.language for t, v in zip(texts, verdicts, strict=True) if v.status == "scored"}
    return [replace(row, lang=row.lang or found.get(row.text)) for row in rows]


def _retrained_members(
    base: Bundle, training_set: TrainingSet, settings: FinetuneSettings, work: Path
) -> list[Member]:
    """`base`'s members, each split into what it relearns and what it keeps."""
    members = []
    new = _without(training_set.coverage, coverage_of(base))
    for number, (bundle, coverage) in enumerate(members_of(base)):
        kept = _without(coverage, training_set.coverage)
        # What no member knows yet goes to the first.
        taught = join_coverage([_without(coverage, kept), {} if number else new])
        own, out = (
            TrainingSet.of(taught, training_set.train, training_set.dev),
            work / f"member-{number}",
        )
        if not taught:
            members.append(Member(bundle, coverage))
        elif ensemble_config(bundle):
            inner = _retrained_members(bundle, own, settings, out)
            shutil.rmtree(out / "joined", ignore_errors=True)
            joined = _join(out / "joined", bundle.manifest.name, bundle, inner)
            members.append(Member(joined, join_coverage([kept, taught])))
        else:
            place = {"out": out, "name": "finetuned"}
            members.append(Member(retrain(bundle, own, settings.model_copy(update=place)), taught))
            members += [Member(bundle, kept)] if kept else []
    return members


def _without(coverage: Coverage, taken: Coverage) -> Coverage:
    return {
        language: left
        for language, tasks in coverage.items()
        if (left := tuple(task for task in tasks if task not in taken.get(language, ())))
    }


def _join(folder: Path, name: str, base: Bundle, members: Sequence[Member]) -> Bundle:
    vote = config.vote if (config := ensemble_config(base)) else "mean"
    return write_ensemble(folder, name, members, vote, {"recipe": "finetune", "from": base.id})


def _show(before: dict[str, float], after: dict[str, float], rows: Sequence[Example]) -> None:
    print(f"{'Macro-F1 on held-out rows':<26}{'rows':>6}{'before':>8}{'after':>8}")
    for name, score in after.items():
        language, task = name.lower().split("-")
        count = sum(row.lang == language and bool(getattr(row, task)) for row in rows)
        print(f"{name:<26}{count:>6}{before.get(name, '-'):>8}{score:>8}")
    if worse := [name for name, score in after.items() if score < before.get(name, 0)]:
        log.warning(
            "The new model scores lower on %s. Compare before you switch.", ", ".join(worse)
        )
