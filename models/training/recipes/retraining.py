"""Trains one network further, and keeps all in its manifest that still holds."""

import shutil
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn

from tactful.models.bundles.folder import TOKENIZER, WORDS, Bundle
from tactful.models.bundles.manifest import Coverage, Language
from tactful.models.bundles.weights import SCALE, quantize
from tactful.models.datasets.readers import Example
from tactful.models.detection.spec import TABLE_FILE
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.networks.loading import load_network
from tactful.models.scoring.classifier import cleaner_of, load_normalizers
from tactful.models.training.export.exit_fitting import with_exits
from tactful.models.training.export.saving import (
    amended,
    new_model_folder,
    seal,
    windows_for,
    write_network,
)
from tactful.models.training.learning import Encoder, fingerprint, finished, learn
from tactful.models.training.recipes.replay_posts import draw_epoch, replay_posts
from tactful.models.training.settings import FinetuneSettings
from tactful.models.training.training_set import TrainingSet
from tactful.models.training.validation import calibrated

# The share of its OFF verdicts that an early exit may lose or add, and the rows to measure it on.
_EXIT_CHANGES, _EXIT_ROWS = 0.005, 1_000


def retrain(
    base: Bundle, training_set: TrainingSet, coverage: Coverage, settings: FinetuneSettings
) -> Bundle:
    """Write `settings.out`, which answers `coverage`. `training_set` may teach fewer heads.

    Thresholds and calibration stay, but in a language that has dev rows to fit them again.
    """
    old, network = base.manifest, load_network(base)
    if isinstance(network, ExitingEncoder):
        network.words.sparse = True  # The words that no row holds stay exactly as they are.
    elif "learning_rate" not in settings.model_fields_set and "learning_rate" in old.training:
        settings = settings.model_copy(update={"learning_rate": old.training["learning_rate"]})
    mark = fingerprint(training_set, settings, base.id)
    if done := finished(settings, mark):
        return done

    tokenizer = Tokenizer.from_file(str(base.file(TOKENIZER)))
    normalizers, known = load_normalizers(base, coverage), coverage.keys() & old.languages.keys()
    replayed = replay_posts(known, settings.replay * settings.epochs * 4, settings.seed)
    training = learn(
        network,
        tokenizer,
        normalizers,
        training_set,
        settings,
        class_balance=settings.class_balance,
        vary=partial(draw_epoch, settings.replay),
        replayed=replayed,
        clean=cleaner_of(old),
    )
    round_at_random(network, settings.seed)
    config: Any = network.config
    windows = windows_for(config) if base.format1 else old.windows
    sample = Encoder(tokenizer, normalizers, windows.longest_whole, cleaner_of(old))(
        spread(training_set.train + replayed, 200)
    )
    with new_model_folder(settings) as folder:
        for name in (WORDS, TABLE_FILE) if old.detection else (WORDS,):
            if base.has(name):
                shutil.copyfile(base.file(name), folder / name)
        changes = {
            "name": settings.model_name,
            "languages": {code: _language(base, code, own) for code, own in coverage.items()},
            "windows": windows,
            "network": write_network(folder, old.network.kind, network, tokenizer, sample),
            "base": None,
            "training": training | mark,
            "data": {settings.data.name: len(training_set.train)},
            "scores": {},
        }
        bundle = calibrated(seal(folder, old.model_copy(update=changes)), training_set.dev)
        if old.doubts:
            _widen_doubts(bundle, [training_set.train + training_set.dev, replayed])
    return Bundle.open(settings.out)


def round_at_random(network: nn.Module, seed: int) -> None:
    """Move each weight to one of the two int8 steps beside it, the nearer one more often.

    The weights started exactly on those steps, and a short run moves most by less than half a step.
    Rounding to the nearest would put them back, and so undo much of what was learnt.
    """
    rng = np.random.default_rng(seed)
    for name, weight in network.cpu().state_dict().items():
        values = weight.numpy()
        if (steps := quantize({name: values}).get(name + SCALE)) is not None:
            peaks = np.abs(values).max(axis=1, keepdims=True)
            chances = rng.random(values.shape, np.float32)
            rounded = np.floor(values / steps[:, None] + chances) * steps[:, None]
            weight.copy_(torch.from_numpy(rounded.clip(-peaks, peaks)))


def _language(base: Bundle, code: str, heads: tuple[str, ...]) -> Language:
    old = base.manifest.languages.get(code, Language(heads=heads))
    # A first-release threshold was for a blend with n-grams, which are gone.
    threshold = 0.5 if base.format1 else old.threshold
    withheld = tuple(name for name in old.withheld if name in heads)
    return old.model_copy(update={"heads": heads, "threshold": threshold, "withheld": withheld})


def _widen_doubts(bundle: Bundle, groups: list[list[Example]]) -> None:
    """The old margins rest on far more posts, so the new rows can only send more posts deeper."""
    fitted = with_exits(bundle, [spread(rows, _EXIT_ROWS) for rows in groups], _EXIT_CHANGES)
    doubts = tuple(
        {
            label: (min(low, new[label][0]), max(high, new[label][1]))
            for label, (low, high) in own.items()
        }
        for own, new in zip(bundle.manifest.doubts, fitted.manifest.doubts, strict=True)
    )
    amended(bundle, doubts=doubts)


def spread(rows: Sequence[Example], most: int) -> Sequence[Example]:
    """At most that many, evenly spaced."""
    return rows[:: len(rows) // most + 1]
