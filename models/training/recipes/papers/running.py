"""What the papers' recipes share: train each planned network, then join them in one folder."""

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import torch
from tokenizers import Tokenizer
from torch import nn

from tactful.labels import OFFENSEVAL
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import Language, Manifest, NormalizerSpec
from tactful.models.bundles.members import Member, coverage_of
from tactful.models.datasets.readers import Dataset, Example, read_dataset
from tactful.models.training.export.ensembling import write_ensemble
from tactful.models.training.export.saving import (
    check_destination,
    new_model_folder,
    seal,
    windows_for,
    write_network,
)
from tactful.models.training.learning import fingerprint, finished, learn
from tactful.models.training.recipes.papers.plan import plan
from tactful.models.training.recipes.papers.settings import PaperSettings
from tactful.models.training.training_set import TrainingSet, within
from tactful.models.training.validation import scored
from tactful.normalizers.profiles import make_normalizer

log = logging.getLogger(__name__)
Settings = TypeVar("Settings", bound=PaperSettings)


class Untrained(NamedTuple):
    kind: str
    network: nn.Module
    tokenizer: Tokenizer


Start = Callable[[TrainingSet, Settings], Untrained]


def run_recipe(settings: Settings, prepare: Callable[[Dataset], Start[Settings]]) -> None:
    """`prepare` does what all the networks share, and returns the maker of each."""
    check_destination(settings.out)
    dataset = read_dataset(settings.data, language=settings.language)
    training_sets = plan(settings, dataset)
    start = prepare(dataset)
    members = []
    for number, (name, training_set) in enumerate(training_sets.items(), 1):
        log.info(
            "%s (%d of %d): %d rows", name, number, len(training_sets), len(training_set.train)
        )
        place = {"out": settings.work_folder / name, "name": name}
        own = settings.for_languages(training_set.coverage).model_copy(update=place)
        members.append(Member(_trained(training_set, own, start), training_set.coverage))
    with new_model_folder(settings) as folder:
        training = {"recipe": settings.recipe}
        bundle = write_ensemble(folder, settings.model_name, members, "majority", training)
        if settings.folds == 1:  # Otherwise the dev rows were trained on.
            dev = within(dataset.dev, coverage_of(bundle))
            log.info("macro-F1 on dev: %s", scored(bundle, dev).manifest.scores)


def _trained(training_set: TrainingSet, settings: Settings, start: Start[Settings]) -> Bundle:
    mark = fingerprint(training_set, settings)
    if done := finished(settings, mark):
        return done

    torch.manual_seed(settings.seed)
    kind, network, tokenizer = start(training_set, settings)
    normalizers = {
        code: make_normalizer(settings.normalizer, code) for code in training_set.coverage
    }
    vary = partial(balance_languages, settings.language_balance)
    training = learn(
        network,
        tokenizer,
        normalizers,
        training_set,
        settings,
        class_balance=settings.class_balance,
        vary=vary if settings.language_balance else None,
    )
    config: Any = network.config
    with new_model_folder(settings) as folder:
        manifest = Manifest(
            name=settings.model_name,
            heads=OFFENSEVAL.heads,
            languages={code: Language(heads=own) for code, own in training_set.coverage.items()},
            windows=windows_for(config),
            normalizer=NormalizerSpec(profile=settings.normalizer),
            network=write_network(folder, kind, network, tokenizer),
            training=training | mark,
            data={_sources(settings, training_set): len(training_set.train)},
        )
        seal(folder, manifest)
    return Bundle.open(settings.out)


def _sources(settings: PaperSettings, training_set: TrainingSet) -> str:
    weak = settings.weak_files.get(training_set.tasks[0]) if "en" in training_set.coverage else None
    return settings.data.name + (f" and {weak.name} (model-labelled)" if weak else "")


def balance_languages(balance: float, rows: Sequence[Example], rng: random.Random) -> list[Example]:
    """About as many rows, with each language's share in proportion to `size ** (1 - balance)`."""
    by_language = defaultdict(list)
    for row in rows:
        by_language[row.lang].append(row)
    scale = len(rows) / sum(len(own) ** (1 - balance) for own in by_language.values())
    drawn = []
    for own in by_language.values():
        repeats, rest = divmod(round(scale * len(own) ** (1 - balance)), len(own))
        drawn += own * repeats + rng.sample(own, rest)
    return drawn
