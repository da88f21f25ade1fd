"""Models whose scores are known in advance, so that no test hangs on the shipped weights."""

import json
import re

import numpy as np

from tactful.models.bundles.folder import DEFAULT_FOLDER, MANIFEST
from tactful.models.scoring.classifier import sigmoid
from tactful.posts import Verdict

WORD_LOGITS = {"idiot": 6, "moron": 5, "silly": 3, "lovely": -1}


class WordClassifier:
    """Adds up WORD_LOGITS from -4. A text that holds `score 0.73` gets just that."""

    cache_hits = cache_misses = 0

    def __init__(self, bundle, _options):
        self.id = bundle.id
        self.thresholds = dict.fromkeys(bundle.manifest.languages, 0.5)

    def normalize(self, text, language):
        return text.lower()

    def score(self, texts, languages, targets_from, clock):
        scores = np.array([[offense_score(text), 0.9, 0.2, 0.7, 0.1] for text in texts])
        scores[scores[:, 0] < targets_from, 1:] = np.nan  # As little as the contract allows.
        return scores


def offense_score(text):
    if given := re.search(r"score ([01]\.\d+)", text):
        return float(given[1])
    words = set(re.findall(r"\w+", text.lower().replace("i d i o t", "idiot")))
    return float(sigmoid(np.float64(sum(WORD_LOGITS.get(word, 0) for word in words) - 4)))


def scoring(score, number=0):
    """An English post that `WordClassifier` gives this score."""
    return f"this is the post number {number} and it should have the score {score:.4f} today"


def verdict(score, language="en"):
    """What a moderator makes of an OFF score; None for a post that it cannot judge."""
    scores = {"OFF": score, "TIN": None, "IND": None, "GRP": None, "OTH": None}
    if score is None:
        return Verdict(1, None, "unsupported_language", "fr", None, None, None, scores, "fake@0")
    offense = "OFF" if score >= 0.5 else "NOT"
    return Verdict(1, None, "scored", language, offense, None, None, scores, "fake@0")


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
