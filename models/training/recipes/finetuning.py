"""The finetune recipe: teaches a trained model a user's labels, and shows what that changed.

Only the languages that the user's rows cover go to a retrained network. The folder keeps the
original for the rest, so nothing can be forgotten there.
"""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tactful.errors import DataError, UsageError
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import Coverage
from tactful.models.bundles.members import (
    Member,
    built_in_fallback,
    coverage_of,
    ensemble_config,
    join_coverage,
    members_of,
)
from tactful.models.datasets import templates
from tactful.models.datasets.readers import Example, read_dataset
from tactful.models.moderator import Moderator
from tactful.models.training.export.ensembling import write_ensemble
from tactful.models.training.export.saving import check_destination, new_model_folder
from tactful.models.training.recipes.finetune_report import describe_changes, describe_rows
from tactful.models.training.recipes.retraining import retrain, spread
from tactful.models.training.settings import FinetuneSettings
from tactful.models.training.training_set import TrainingSet, learnable, within
from tactful.models.training.validation import scored
from tactful.models.training.weak_labels import weak_examples

# A head is taught in a language only if two of its answers have this many training rows there.
FEWEST_ROWS = 10
# Fewer dev rows would give a language worse thresholds than it has, so they are trained on.
FEWEST_TO_CALIBRATE = 200
_MOST_SHOWN = 1_000


def finetune(settings: FinetuneSettings) -> None:
    check_destination(settings.out)
    base = Bundle.open(settings.model)
    old = Moderator.load(base.folder, device=settings.device, all_levels=True)
    training_set, test = _read_training_set(base, old, settings)
    built_in_fallback(join_coverage([coverage_of(base), training_set.coverage]))
    members = _retrained_members(base, training_set, settings, settings.work_folder)
    with new_model_folder(settings) as folder:
        scored(_join(folder, settings.model_name, base, members), training_set.dev)

    new = Moderator.load(settings.out, device=settings.device, all_levels=True)
    others = [row for row in templates.sentences("dev") if row.lang in training_set.coverage]
    taught = spread(training_set.train, _MOST_SHOWN)
    print(*describe_changes(old, new, taught, test, spread(others, _MOST_SHOWN)), sep="\n")
    if untouched := sorted(set(old.languages) - training_set.coverage.keys()):
        print(f"The original network still scores {', '.join(untouched)}.")


def _read_training_set(
    base: Bundle, moderator: Moderator, settings: FinetuneSettings
) -> tuple[TrainingSet, list[Example]]:
    """The rows to learn from, and those to compare the two models on."""
    scheme = base.manifest.scheme
    dataset = read_dataset(settings.data, language=settings.language, categories=scheme.categories)
    if settings.weak_files and settings.language not in (None, "en"):
        raise UsageError("SOLID's rows are English, but --language is not.")
    train, dev, test = (
        _with_languages(rows, moderator) for rows in (dataset.train, dataset.dev, dataset.test)
    )
    train += weak_examples(settings, dev + test)
    sizes, settled = Counter(row.lang for row in dev), () if base.format1 else moderator.languages
    too_few = {code for code in settled if sizes[code] < FEWEST_TO_CALIBRATE}
    train += [row for row in dev if row.lang in too_few]
    dev = [row for row in dev if row.lang not in too_few]

    coverage = learnable(train, [head.name for head in scheme], FEWEST_ROWS, scheme)
    print(*describe_rows({"train": train, "dev": dev, "test": test}, coverage), sep="\n")
    if not coverage:
        raise DataError(
            f"{settings.data} is too thin to learn from. One language needs {FEWEST_ROWS} rows "
            "of each of two labels, such as OFF and NOT, besides those that are held out."
        )
    return TrainingSet.of(coverage, train, dev, scheme), within(test, coverage, scheme)


def _with_languages(rows: Sequence[Example], moderator: Moderator) -> list[Example]:
    """A row with no language gets the one that serving would give it, if any."""
    verdicts = moderator.moderate(texts := [row.text for row in rows if not row.lang])
    found = {t: v.language for t, v in zip(texts, verdicts, strict=True) if v.status == "scored"}
    return [replace(row, lang=row.lang or found.get(row.text)) for row in rows]


def _retrained_members(
    base: Bundle, training_set: TrainingSet, settings: FinetuneSettings, work: Path
) -> list[Member]:
    """`base`'s members, each split into the languages that it relearns and those that it keeps."""
    members = []
    new = _without(training_set.coverage, coverage_of(base))
    for number, (bundle, coverage) in enumerate(members_of(base)):
        shared = _without(coverage, _without(coverage, training_set.coverage))
        # What no member knows yet goes to the first.
        taught = join_coverage([shared, {} if number else new])
        kept = {code: heads for code, heads in coverage.items() if code not in taught}
        # One network answers all of a language's heads, or each post would run through two.
        answered = join_coverage([taught, _without(coverage, kept)])
        scheme = bundle.manifest.scheme
        own = TrainingSet.of(taught, training_set.train, training_set.dev, scheme)
        out = work / f"member-{number}"
        if not taught:
            members.append(Member(bundle, coverage))
        elif ensemble_config(bundle):
            inner = _retrained_members(bundle, own, settings, out)
            shutil.rmtree(out / "joined", ignore_errors=True)
            joined = _join(out / "joined", bundle.manifest.name, bundle, inner)
            members.append(Member(joined, join_coverage([kept, answered])))
        else:
            placed = settings.model_copy(update={"out": out, "name": "finetuned"})
            members.append(Member(retrain(bundle, own, answered, placed), answered))
            members += [Member(bundle, kept)] if kept else []
    return members


def _without(coverage: Coverage, taken: Coverage) -> Coverage:
    return {
        language: left
        for language, heads in coverage.items()
        if (left := tuple(head for head in heads if head not in taken.get(language, ())))
    }


def _join(folder: Path, name: str, base: Bundle, members: Sequence[Member]) -> Bundle:
    vote = config.vote if (config := ensemble_config(base)) else "mean"
    return write_ensemble(folder, name, members, vote, {"recipe": "finetune", "from": base.id})
