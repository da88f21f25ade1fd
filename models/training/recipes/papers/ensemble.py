"""The ensemble recipe: joins trained models, and first trains those that a preset lacks."""

import logging

from tactful.errors import UsageError
from tactful.models.bundles.folder import MANIFEST, Bundle
from tactful.models.bundles.members import Member, built_in_fallback, coverage_of, join_coverage
from tactful.models.datasets.readers import read_dataset
from tactful.models.training.export.ensembling import write_ensemble
from tactful.models.training.export.saving import check_destination, new_model_folder
from tactful.models.training.recipes.papers.settings import FAMILIES, EnsembleSettings
from tactful.models.training.recipes.registry import RECIPES
from tactful.models.training.training_set import within
from tactful.models.training.validation import scored

log = logging.getLogger(__name__)

# What `--member` takes for the built-in model.
_BUILT_IN = "default"


def train_ensemble(settings: EnsembleSettings) -> None:
    check_destination(settings.out)
    bundles = [Bundle.open(None if model == _BUILT_IN else model) for model in settings.member]
    dev = read_dataset(settings.data, language=settings.language).dev if settings.data else []
    if settings.preset:
        bundles += [_preset_member(recipe, settings) for recipe in FAMILIES[settings.preset]]
    members = [Member(bundle, coverage_of(bundle)) for bundle in bundles]
    coverage = join_coverage([member.coverage for member in members])
    built_in_fallback(coverage)
    with new_model_folder(settings) as folder:
        training = {"recipe": "ensemble", "preset": settings.preset}
        bundle = write_ensemble(folder, settings.model_name, members, settings.vote, training)
        if dev:
            log.info("macro-F1 on dev: %s", scored(bundle, within(dev, coverage)).manifest.scores)


def _preset_member(name: str, settings: EnsembleSettings) -> Bundle:
    out = (settings.models or settings.work_folder) / name
    if not (out / MANIFEST).exists():
        if settings.data is None:
            raise UsageError(f"--preset {settings.preset} needs {name}: give --data to train it.")
        log.info("training %s", name)
        recipe = RECIPES[name]
        given = settings.model_dump(
            include={"data", "language", "task", "device"}, exclude_none=True
        )
        chosen = {**recipe.presets, **given, "recipe": name, "out": out}
        recipe.train(recipe.settings.model_validate(chosen))
    return Bundle.open(out)
