"""The recipe of the default model: a pruned multilingual encoder, blended with n-grams."""

import json
import logging
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from tactful.labels import TASK_COLUMNS, TASK_LABELS, Task
from tactful.models.backends.batching import Tokens
from tactful.models.bundles.folder import GATE, NGRAMS, WORDS, Bundle
from tactful.models.bundles.manifest import Language, Manifest, NormalizerSpec
from tactful.models.datasets.readers import Example
from tactful.models.detection.ngrams import NgramTable
from tactful.models.format1.routing import BUILT_IN, TABLE_FILE
from tactful.models.networks.encoder import EncoderNetwork
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.classifier import NetworkClassifier
from tactful.models.training.augmentation import augment, innocent_rows, varied_copies
from tactful.models.training.calibration import rescaling
from tactful.models.training.classification import Classification, Encode, label_weights, predict
from tactful.models.training.export.saving import (
    check_destination,
    new_model_folder,
    seal,
    write_network,
)
from tactful.models.training.loop import fit
from tactful.models.training.recipes.default.corpus import Corpus, gather
from tactful.models.training.recipes.default.gate_fitting import fit_gate
from tactful.models.training.recipes.default.lexicon import hostile_emoji, known_words
from tactful.models.training.recipes.default.ngram_fitting import (
    Rows,
    fit_language_table,
    fit_offense_table,
)
from tactful.models.training.recipes.default.pruning import pruned_encoder
from tactful.models.training.settings import DefaultSettings
from tactful.models.training.validation import calibrated, scored, with_languages
from tactful.models.training.weak_labels import sample
from tactful.normalizers.version2 import clean
from tactful.normalizers.version2.profiles import Normalizer, make_normalizer

log = logging.getLogger(__name__)

# Few rows have B and C labels, so each counts for more.
_LOWER_LEVEL_WEIGHT = 2.0
_VARIED_ROW_WEIGHT, _INNOCENT_WEIGHT = 0.3, 2.5
# Half the templates are abusive. Weighed alike, they would teach that naming a group is suspect.
_TEMPLATE_WEIGHT = {"NOT": 0.4, "OFF": 0.3}
# How far the verdicts treat a task's classes as equally common. Feeds differ most in B's.
_BALANCE: dict[Task, float] = {"b": 1, "c": 0.5}
_USUAL_POSTS = 1000
_START = "start.pt"


def train_default(settings: DefaultSettings) -> None:
    check_destination(settings.out)
    corpus = gather(settings)
    network, tokenizer, words = _starting_point(settings, corpus)
    normalizers = {lang: make_normalizer(settings.normalizer, lang, words[lang]) for lang in words}

    def encode(rows: Sequence[Example]) -> list[Tokens]:
        texts = [normalizers[row.lang or ""](clean(row.text)) for row in rows]
        return [one.ids[: settings.max_tokens] for one in tokenizer.encode_batch_fast(texts)]

    rows = corpus.epoch()
    # The shared task scores macro-F1, and its B and C classes are far from even.
    weights = label_weights(rows, {"a": 0.5, "b": 1, "c": 1})
    weights = {
        label: weight * (1 if label in TASK_LABELS["a"] else _LOWER_LEVEL_WEIGHT)
        for label, weight in weights.items()
    }
    objective = Classification(rows, corpus.dev, encode, weights, settings, vary=augment)
    run = fit(network, objective, settings, settings.work_folder / "network.pt")
    _pull_back(network, settings)
    for task in _BALANCE:
        _rescale(network, task, corpus.dev + corpus.graded_dev, encode)
    usual = encode(sample(corpus.labelled, _USUAL_POSTS, random.Random(settings.seed)))

    with new_model_folder(settings) as folder:
        log.info("fitting the n-grams")
        (folder / WORDS).write_text(json.dumps(words, ensure_ascii=False), "utf-8")
        _fit_ngrams(corpus, normalizers, random.Random(settings.seed)).save(folder / NGRAMS)
        if set(BUILT_IN) <= set(corpus.languages):
            fit_language_table({code: corpus.texts(code) for code in BUILT_IN}).save(
                folder / TABLE_FILE
            )
        manifest = Manifest(
            name=settings.model_name,
            tasks=objective.tasks,
            languages=dict.fromkeys(corpus.languages, Language()),
            normalizer=NormalizerSpec(profile=settings.normalizer),
            network=write_network(folder, "encoder", network, tokenizer, usual),
            training={"recipe": "default", "minutes": round(run.seconds / 60)}
            | settings.learning_choices(),
            data={settings.data.name: len(corpus.main)}
            | {name: len(rows) for name, rows in corpus.added.items() if rows},
        )
        bundle = calibrated(seal(folder, manifest), corpus.dev)
        if settings.unlabelled and settings.gate_misses:
            log.info("fitting the gate")
            bundle = _gated(bundle, corpus, settings)
        log.info("macro-F1 on dev: %s", scored(bundle, corpus.dev).manifest.scores)


@torch.no_grad()
def _pull_back(network: EncoderNetwork, settings: DefaultSettings) -> None:
    """Undo part of the training. What was merely memorised goes first (Wortsman et al., 2022)."""
    start = torch.load(settings.work_folder / _START, weights_only=True)
    for name, weight in network.encoder.named_parameters():
        weight.lerp_(start[name].to(weight.device), settings.pull_back)


@torch.no_grad()
def _rescale(network: EncoderNetwork, task: Task, dev: Sequence[Example], encode: Encode) -> None:
    """Calibrate a task's logits on dev rows.

    Class weights alone do not: the network memorises the few rare rows, then leans to the rest.
    """
    rows = [row for row in dev if getattr(row, task)]
    truths = [TASK_LABELS[task].index(getattr(row, task)) for row in rows]
    head, columns = network.head, TASK_COLUMNS[task]
    if len(set(truths)) < len(TASK_LABELS[task]) or not isinstance(head, torch.nn.Linear):
        return
    logits = predict(network, encode(rows), head.weight.device)
    mix, bias = map(head.weight.new_tensor, rescaling(logits[:, columns], truths, _BALANCE[task]))
    head.weight[columns] = mix @ head.weight[columns]
    head.bias[columns] = mix @ head.bias[columns] + bias


def _fit_ngrams(
    corpus: Corpus, normalizers: Mapping[str, Normalizer], rng: random.Random
) -> NgramTable:
    parts = {}
    for language, normalize in normalizers.items():
        plain = [row for row in corpus.labelled if row.lang == language and row.a]
        weighted = [(row, 1.0) for row in plain]
        weighted += [(row, _INNOCENT_WEIGHT) for row in innocent_rows(plain, language, rng)]
        weighted += [(row, _VARIED_ROW_WEIGHT) for row in varied_copies(plain, rng)]
        weighted += [
            (row, _TEMPLATE_WEIGHT[row.a or ""]) for row in corpus.templates if row.lang == language
        ]
        parts[language] = Rows(
            [normalize(clean(row.text)) for row, _ in weighted],
            np.array([row.offense for row, _ in weighted]),
            np.array([weight for _, weight in weighted]),
        )
    return fit_offense_table(parts)[0]


def _gated(bundle: Bundle, corpus: Corpus, settings: DefaultSettings) -> Bundle:
    table, gates = fit_gate(
        NetworkClassifier(bundle, ModeratorOptions(device=settings.device)),
        corpus,
        misses=settings.gate_misses,
        rng=random.Random(settings.seed),
    )
    table.save(bundle.folder / GATE)
    known = bundle.manifest.languages
    gated = {code: known[code].model_copy(update={"gate": gate}) for code, gate in gates.items()}
    return with_languages(bundle, gated)


def _starting_point(
    settings: DefaultSettings, corpus: Corpus
) -> tuple[EncoderNetwork, Tokenizer, dict[str, list[str]]]:
    """The untrained network, its tokenizer, and each language's known words."""
    path = settings.work_folder / "vocabulary.json"
    if (settings.work_folder / "network.pt").exists():
        saved: dict[str, Any] = json.loads(path.read_bytes())
        network = EncoderNetwork.from_config(saved["config"])
        return network, Tokenizer.from_str(saved["tokenizer"]), saved["words"]

    words, texts, symbols = {}, {}, hostile_emoji(corpus.labelled)
    for language in corpus.languages:
        labelled = [row for row in corpus.labelled if row.lang == language]
        words[language] = known_words(language, labelled, corpus.unlabelled[language]) + symbols
        normalize = make_normalizer(settings.normalizer, language, words[language])
        texts[language] = [normalize(clean(text)) for text in corpus.texts(language)]
    torch.manual_seed(settings.seed)
    network, tokenizer = pruned_encoder(texts, settings)
    path.parent.mkdir(parents=True, exist_ok=True)
    saved = {"config": network.config, "tokenizer": tokenizer.to_str(), "words": words}
    path.write_text(json.dumps(saved))
    torch.save(network.encoder.state_dict(), settings.work_folder / _START)
    return network, tokenizer, words
