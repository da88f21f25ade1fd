"""Puts a network, its tokenizer and its rows through the training loop."""

import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Encoding, Tokenizer
from torch import nn

from tactful.models.backends.batching import Tokens
from tactful.models.bundles.folder import MANIFEST, Bundle
from tactful.models.datasets.readers import Example
from tactful.models.scoring.classifier import Clean
from tactful.models.training.classification import Classification, Vary, label_weights
from tactful.models.training.export.saving import token_limit
from tactful.models.training.loop import fit
from tactful.models.training.replay import Replay
from tactful.models.training.settings import TrainSettings
from tactful.models.training.training_set import TrainingSet
from tactful.normalizers import cleaning
from tactful.normalizers.profiles import Normalizer

log = logging.getLogger(__name__)


class Encoder:
    """Turns rows into the tokens that a network is trained on."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        normalizers: Mapping[str, Normalizer],
        max_tokens: int,
        clean: Clean = cleaning.clean,
    ) -> None:
        self._cutter = cut_at(tokenizer, max_tokens, {"max_tokens": max_tokens})
        self._normalizers, self._clean = normalizers, clean

    def __call__(self, rows: Sequence[Example]) -> list[Tokens]:
        return [encoding.ids for encoding in self._tokenize(rows)]

    def too_long(self, rows: Sequence[Example]) -> int:
        return sum(bool(encoding.overflowing) for encoding in self._tokenize(rows))

    def _tokenize(self, rows: Sequence[Example]) -> list[Encoding]:
        texts = [self._normalizers[row.lang or ""](self._clean(row.text)) for row in rows]
        return list(self._cutter.encode_batch_fast(texts))


def learn(
    network: nn.Module,
    tokenizer: Tokenizer,
    normalizers: Mapping[str, Normalizer],
    training_set: TrainingSet,
    settings: TrainSettings,
    *,
    class_balance: float,
    vary: Vary | None,
    replayed: Sequence[Example] = (),
    clean: Clean = cleaning.clean,
) -> dict[str, object]:
    """Train `network` in place on labelled rows, and return what its manifest should say of that.

    On `replayed` posts, whose labels are ignored, it is held to the answers that it gave before.
    """
    config: Any = network.config
    encode = Encoder(tokenizer, normalizers, min(settings.max_tokens, token_limit(config)), clean)
    if cut := encode.too_long(training_set.train):
        log.warning("%d training rows are over --max-tokens; only their start is learnt", cut)
    weights = label_weights(training_set.train, dict.fromkeys(training_set.tasks, class_balance))
    weights |= dict.fromkeys(training_set.categories, 1.0)
    rows = training_set.train + [Example(row.text, row.lang, None, None, None) for row in replayed]
    scheme = training_set.scheme
    replay = Replay(network, scheme) if replayed else None
    objective = Classification(
        rows, training_set.dev, encode, weights, settings, vary, scheme, replay
    )
    return train_on(network, objective, settings)


def train_on(
    network: nn.Module, objective: Classification, settings: TrainSettings
) -> dict[str, object]:
    """Train `network` in place, and return what its manifest should say of the run."""
    started = time.process_time()
    run = fit(network, objective, settings, settings.work_folder / "network.pt")
    log.info("trained in %.0f s of CPU time", time.process_time() - started)
    choices = settings.learning_choices()
    for source in ("base", "model"):  # A hub id stays, but a folder's path may be private.
        if choices.get(source) and Path(choices[source]).expanduser().exists():
            choices[source] = Path(choices[source]).name
    return choices | {
        "minutes": round(run.seconds / 60),
        "dev_by_epoch": [round(100 * score, 1) for score in run.dev_scores],
    }


def fingerprint(
    training_set: TrainingSet, settings: TrainSettings, start: str = ""
) -> dict[str, str]:
    """An entry for a manifest's `training`, by which `finished` knows the same run again."""
    facts = repr((training_set, settings.learning_choices(), start))
    return {"fingerprint": hashlib.sha256(facts.encode()).hexdigest()[:16]}


def finished(settings: TrainSettings, mark: Mapping[str, str]) -> Bundle | None:
    """The network in `settings.out`, if this same run completed it before being killed."""
    if not (settings.out / MANIFEST).exists():
        return None
    bundle = Bundle.open(settings.out)
    return bundle if mark.items() <= bundle.manifest.training.items() else None


def cut_at(tokenizer: Tokenizer, max_tokens: int, config: Any) -> Tokenizer:
    """A copy that cuts a text to fit the network, but keeps the token that ends it."""
    cutter: Tokenizer = Tokenizer.from_str(tokenizer.to_str())
    cutter.no_padding()
    cutter.enable_truncation(min(max_tokens, token_limit(config)))
    return cutter
