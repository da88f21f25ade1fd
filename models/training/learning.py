"""Puts a network, its tokenizer and a training_set through the training loop."""

import hashlib
import logging
import random
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Encoding, Tokenizer
from torch import nn

from tactful.models.backends.batching import Tokens
from tactful.models.bundles.folder import MANIFEST, Bundle
from tactful.models.datasets.readers import Example
from tactful.models.training.classification import Classification, label_weights
from tactful.models.training.export.saving import token_limit
from tactful.models.training.loop import fit
from tactful.models.training.settings import TrainSettings
from tactful.models.training.training_set import TrainingSet
from tactful.normalizers.cleaning import clean
from tactful.normalizers.profiles import Normalizer

log = logging.getLogger(__name__)


def learn(
    network: nn.Module,
    tokenizer: Tokenizer,
    normalizers: Mapping[str, Normalizer],
    training_set: TrainingSet,
    settings: TrainSettings,
    *,
    class_balance: float,
    vary: Callable[[Sequence[Example], random.Random], Sequence[Example]] | None,
) -> dict[str, object]:
    """Train `network` in place, and return what its manifest should say of the run."""
    cutter = cut_at(tokenizer, settings.max_tokens, network.config)

    def tokenize(rows: Sequence[Example]) -> list[Encoding]:
        texts = [normalizers[row.lang or ""](clean(row.text)) for row in rows]
        return list(cutter.encode_batch_fast(texts))

    def encode(rows: Sequence[Example]) -> list[Tokens]:
        return [encoding.ids for encoding in tokenize(rows)]

    if cut := sum(bool(encoding.overflowing) for encoding in tokenize(training_set.train)):
        log.warning("%d training rows are over --max-tokens; only their start is learnt", cut)
    weights = label_weights(training_set.train, dict.fromkeys(training_set.tasks, class_balance))
    objective = Classification(
        training_set.train, training_set.dev, encode, weights, settings, vary
    )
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
