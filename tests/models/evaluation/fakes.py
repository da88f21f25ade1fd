"""Models whose scores are known in advance, so that no test hangs on the shipped weights."""

import json
import re

import numpy as np

from tactful.labels import HARMS, OFFENSEVAL
from tactful.models.bundles.folder import DEFAULT_FOLDER, MANIFEST
from tactful.models.bundles.manifest import Language
from tactful.models.scoring.classifier import cleaner_of, sigmoid
from tactful.posts import Verdict

WORD_LOGITS = {"idiot": 6, "moron": 5, "silly": 3, "lovely": -1}


class WordClassifier:
    """Adds up WORD_LOGITS from -4. A text that holds `score 0.73` gets just that.

    It has every head in each of its folder's languages. A category scores 0.01 unless the text
    gives its score, as in `threat 0.80`.
    """

    cache_hits = cache_misses = 0

    def __init__(self, bundle, _options):
        every_head = Language(heads=tuple(head.name for head in HARMS), threshold=0.5)
        languages = dict.fromkeys(bundle.manifest.languages, every_head)
        changes = {"heads": HARMS.heads, "languages": languages, "categories": {}}
        self.id = bundle.id
        self.manifest = bundle.manifest.model_copy(update=changes)
        self.clean = cleaner_of(self.manifest)

    def normalize(self, text, language):
        return text.lower()

    def score(self, texts, languages, targets_from, clock):
        scores = np.array([_scores(text) for text in texts])
        # As little as the contract allows.
        scores[scores[:, 1] < targets_from, 2 : len(OFFENSEVAL.labels)] = np.nan
        return scores

    def salience(self, words, language):
        return None

    def gpu_memory_bytes(self):
        return 0


def _scores(text):
    offense = offense_score(text)
    given = dict(re.findall(r"(\w+) ([01]\.\d+)", text))
    categories = [float(given.get(name, 0.01)) for name in HARMS.categories]
    return [1 - offense, offense, 0.1, 0.9, 0.2, 0.7, 0.1, *categories]


def offense_score(text):
    if given := re.search(r"score ([01]\.\d+)", text):
        return float(given[1])
    words = set(re.findall(r"\w+", text.lower().replace("i d i o t", "idiot")))
    return float(sigmoid(np.float64(sum(WORD_LOGITS.get(word, 0) for word in words) - 4)))


def scoring(score, number=0, **categories):
    """An English post that `WordClassifier` gives this score, and these to its categories."""
    text = f"this is the post number {number} and it should have the score {score:.4f} today"
    return text + "".join(f" and the {name} {own:.4f}" for name, own in categories.items())


def verdict(score, language="en"):
    """What a moderator makes of an OFF score; None for a post that it cannot judge."""
    scores = {"OFF": score, "TIN": None, "IND": None, "GRP": None, "OTH": None}
    if score is None:
        return Verdict(
            1, None, "unsupported_language", "fr", None, None, None, scores, None, None, "fake@0"
        )
    offense = "OFF" if score >= 0.5 else "NOT"
    return Verdict(1, None, "scored", language, offense, None, None, scores, None, None, "fake@0")


def model_variant(folder, **changes):
    """The default model under the folder's name, with `changes` to its manifest."""
    folder.mkdir()
    for file in DEFAULT_FOLDER.iterdir():
        if file.name != MANIFEST:
            (folder / file.name).symlink_to(file)
    manifest = json.loads((DEFAULT_FOLDER / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"name": folder.name} | changes))
    return folder


def write_policy(path, model_id, **languages):
    """Each keyword lists a language's threshold and, if it has one, its block threshold."""
    rules = {
        code: {"model": model_id, **dict(zip(("threshold", "block"), values, strict=False))}
        for code, values in languages.items()
    }
    path.write_text(json.dumps({"format_version": 1, "languages": rules}))
    return path
