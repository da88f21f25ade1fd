"""Teaches an n-gram gate to predict the model, and finds where it may be trusted alone."""

import logging
import random
from collections.abc import Sequence

import numpy as np

from tactful.models.bundles.manifest import Gate
from tactful.models.clock import StageClock
from tactful.models.detection.ngrams import NgramTable
from tactful.models.scoring.classifier import Classifier, Floats, sigmoid
from tactful.models.scoring.windows import LONGEST_WHOLE
from tactful.models.training.augmentation import augment, innocent_rows, varied_copies
from tactful.models.training.recipes.default.corpus import TEMPLATES, Corpus
from tactful.models.training.recipes.default.ngram_fitting import Rows, fit_offense_table
from tactful.normalizers.version2 import clean

log = logging.getLogger(__name__)

_STRENGTH = 10.0
_MOST_UNLABELLED = 16_000  # per language; each costs one pass of the network
_HELD_OUT_SHARE = 0.12
_LABEL_WEIGHT, _TEMPLATE_WEIGHT = 0.15, 0.5  # against a post that the model scored
# Whether naming a group is abuse turns on the whole sentence, which n-grams cannot read.
# So the gate learns never to acquit these, and leaves them to the network.
_TEMPLATE_SCORE = {"NOT": 0.5, "OFF": 0.9}
_FEWEST_ROWS = 30  # of each verdict, to vouch for the gate
_NEVER = 99.0


def fit_gate(
    model: Classifier,
    corpus: Corpus,
    *,
    misses: float,
    rng: random.Random,
) -> tuple[NgramTable, dict[str, Gate]]:
    """The gate's table, and each language's bounds.

    Within the bounds, the gate overturns at most the share `misses` of the model's OFF verdicts.
    That is measured on dev rows, on disguised copies of them, and on held-out unlabelled posts,
    which come from other sources than the labelled ones.
    """
    training_sets, checks = {}, {}
    subtle = set(corpus.added[TEMPLATES])
    for language in model.thresholds:
        own = [r for r in corpus.labelled if r.lang == language and r.a and r not in subtle]
        named = [row for row in corpus.added[TEMPLATES] if row.lang == language]
        innocent = [row.text for row in innocent_rows(own, language, rng)]
        own += varied_copies(own, rng)
        pool = list(corpus.unlabelled[language][:_MOST_UNLABELLED])
        rng.shuffle(pool)
        held_out = round(len(pool) * _HELD_OUT_SHARE)
        texts, scores = _ask(model, language, pool[held_out:] + innocent)
        targets = [row.offense for row in own] + [_TEMPLATE_SCORE[row.a or ""] for row in named]
        training_sets[language] = Rows(
            texts + [model.normalize(clean(row.text), language) for row in own + named],
            np.concatenate([scores, targets]),
            np.repeat([1, _LABEL_WEIGHT, _TEMPLATE_WEIGHT], [len(scores), len(own), len(named)]),
        )
        own_dev = [row for row in corpus.dev if row.lang == language]
        graded = [row for row in corpus.graded_dev if row.lang == language]
        varied = [row.text for row in own_dev + augment(own_dev, rng) + graded]
        checks[language] = _ask(model, language, varied + pool[:held_out])

    table, biases = fit_offense_table(training_sets, _STRENGTH)
    gates = {}
    for language, (texts, scores) in checks.items():
        bias, threshold = biases[language], model.thresholds[language]
        logits = table.logits(texts, [language] * len(texts)) + bias
        low, high = _bounds(logits, scores, threshold, misses)
        discount = _discount(logits[logits < low], scores[logits < low])
        gates[language] = Gate(
            bias=round(bias, 4), low=round(low, 3), high=round(high, 3), discount=discount
        )
        alone = np.mean((logits < low) | (logits > high))
        log.info("%s: the gate decides %.0f%% of posts alone", language, 100 * alone)
    return table, gates


def _ask(model: Classifier, language: str, raw: Sequence[str]) -> tuple[list[str], Floats]:
    """The texts that fit one window, normalised, with the model's OFF score for each."""
    normalized = {text: model.normalize(text, language) for text in map(clean, raw)}
    texts = [text for text, short in normalized.items() if len(short) <= LONGEST_WHOLE]
    if not texts:
        return [], np.empty(0)
    never = np.full(len(texts), np.inf)
    scores = model.score(texts, [language] * len(texts), never, StageClock())
    return [normalized[text] for text in texts], scores[:, 0]


def _bounds(logits: Floats, scores: Floats, threshold: float, misses: float) -> tuple[float, float]:
    flagged = scores >= threshold
    allowed = int(misses * flagged.sum())
    if min(flagged.sum(), (~flagged).sum() - allowed) < _FEWEST_ROWS:
        return -_NEVER, _NEVER
    # A gate that is sure also leaves room for a user's own, different threshold.
    edge = np.log(threshold / (1 - threshold))
    low = min(np.sort(logits[flagged])[allowed], edge - 0.5)
    high = max(np.sort(logits[~flagged])[-1 - allowed // 3], edge + 1.5)
    return float(low), float(high)


def _discount(logits: Floats, scores: Floats) -> float:
    """What to take off the gate's `logits`, for their scores to add up to the model's."""
    candidates = np.arange(300) / 100
    totals = sigmoid(logits - candidates[:, None]).sum(axis=1)
    return float(candidates[np.abs(totals - scores.sum()).argmin()])
