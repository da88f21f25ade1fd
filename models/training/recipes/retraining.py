"""Trains one network further, and renews everything in its folder that could hide the change."""

import shutil
from collections.abc import Mapping

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer
from torch import nn

from tactful.models.bundles.folder import NGRAMS, TOKENIZER, WORDS, Bundle
from tactful.models.bundles.manifest import Language, Manifest
from tactful.models.bundles.weights import SCALE, quantize
from tactful.models.clock import StageClock
from tactful.models.datasets.readers import Example
from tactful.models.detection.ngrams import NgramTable
from tactful.models.networks.loading import load_network
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.classifier import NetworkClassifier, load_normalizers
from tactful.models.scoring.windows import LONGEST_WHOLE
from tactful.models.training.augmentation import augment
from tactful.models.training.export.saving import new_model_folder, seal, write_network
from tactful.models.training.learning import fingerprint, finished, learn
from tactful.models.training.recipes.default.ngram_fitting import Rows, fit_offense_table
from tactful.models.training.settings import FinetuneSettings
from tactful.models.training.training_set import TrainingSet
from tactful.models.training.validation import calibrated
from tactful.normalizers.profiles import Normalizer
from tactful.normalizers.version2 import clean


def retrain(base: Bundle, training_set: TrainingSet, settings: FinetuneSettings) -> Bundle:
    """Write `settings.out`. It has no gate, since the old one imitates the old network."""
    old = base.manifest
    if "learning_rate" not in settings.model_fields_set and "learning_rate" in old.training:
        settings = settings.model_copy(update={"learning_rate": old.training["learning_rate"]})
    mark = fingerprint(training_set, settings, base.id)
    if done := finished(settings, mark):
        return done

    normalizers = load_normalizers(base, training_set.coverage)
    network, tokenizer = load_network(base), Tokenizer.from_file(str(base.file(TOKENIZER)))
    balance = settings.class_balance
    training = learn(
        network, tokenizer, normalizers, training_set, settings, class_balance=balance, vary=augment
    )
    round_at_random(network, settings.seed)
    with new_model_folder(settings) as folder:
        if base.has(WORDS):
            shutil.copyfile(base.file(WORDS), folder / WORDS)
        manifest = Manifest(
            name=settings.model_name,
            tasks=training_set.tasks,
            # Until it is calibrated again, a language is judged by the network alone.
            languages=dict.fromkeys(training_set.coverage, Language()),
            normalizer=old.normalizer,
            network=write_network(folder, old.network.kind, network, tokenizer),
            training=training | mark,
            data={settings.data.name: len(training_set.train)},
        )
        bundle = seal(folder, manifest)
        if base.has(NGRAMS) and len({row.a for row in training_set.dev if row.a}) == 2:
            earlier = NgramTable.load(base.file(NGRAMS))
            _mixed_ngrams(earlier, bundle, training_set, normalizers).save(folder / NGRAMS)
            bundle = seal(folder, manifest)
        calibrated(bundle, training_set.dev)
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
            rounded = np.floor(values / steps[:, None] + rng.random(values.shape)) * steps[:, None]
            weight.copy_(torch.from_numpy(rounded.clip(-peaks, peaks)))


def _mixed_ngrams(
    earlier: NgramTable,
    bundle: Bundle,
    training_set: TrainingSet,
    normalizers: Mapping[str, Normalizer],
) -> NgramTable:
    """The old table and one fitted to the new rows, each weighed by what it adds on dev."""

    def read(row: Example) -> str:
        return normalizers[row.lang or ""](clean(row.text))[:LONGEST_WHOLE]

    parts = {}
    for language in training_set.coverage:
        if rows := [row for row in training_set.train if row.lang == language and row.a]:
            offense = np.array([row.a == "OFF" for row in rows], float)
            parts[language] = Rows(list(map(read, rows)), offense, np.ones(len(rows)))
    tables = (earlier, fit_offense_table(parts)[0])

    dev = [row for row in training_set.dev if row.a]
    texts, languages = list(map(read, dev)), [row.lang or "" for row in dev]
    model = NetworkClassifier(bundle, ModeratorOptions(device="cpu"))
    logits = model.network_logits(texts, StageClock())
    signals = [logits[:, 1] - logits[:, 0], *(table.logits(texts, languages) for table in tables)]
    regression = LogisticRegression().fit(np.column_stack(signals), [r.a == "OFF" for r in dev])
    shares = regression.coef_[0, 1:].clip(min=0)
    mixed = [share * t.scale * t.weights for share, t in zip(shares, tables, strict=True)]
    return NgramTable.quantize(np.sum(mixed, axis=0))
