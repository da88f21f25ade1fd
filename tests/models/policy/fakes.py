"""A model that gives the scores which a post spells out, so that no test hangs on the weights."""

import json
import re

import numpy as np

from tactful.labels import HARMS
from tactful.models.bundles.manifest import Language, Manifest, NetworkSpec, NormalizerSpec
from tactful.models.detection.router import Route
from tactful.normalizers.cleaning import clean

MODEL = "told@0"
_SCORE = re.compile(r"\b(\w+)=([\d.]+)")


class ToldClassifier:
    """`OFF=0.9 threat=0.8` scores just that, and the rest is 0. The word `idiot` is an insult.

    The word `damn` is profane, and keeps it from seeing any other category.
    """

    id, cache_hits, cache_misses = MODEL, 0, 0
    clean = staticmethod(clean)
    manifest = Manifest(
        name="told",
        heads=HARMS.heads,
        languages=dict.fromkeys(("da", "en"), Language(heads=tuple(h.name for h in HARMS))),
        normalizer=NormalizerSpec(profile="social"),
        network=NetworkSpec(kind="none", config={}),
    )

    def normalize(self, text, language):
        return text.lower()

    def salience(self, words, language):
        return None

    def score(self, texts, languages, targets_from, clock):
        told = [dict(_SCORE.findall(t.replace("idiot", " OFF=0.9 insult=0.9 "))) for t in texts]
        for text, one in zip(texts, told, strict=True):
            if "damn" in text:
                one |= dict.fromkeys(HARMS.categories, 0) | {"OFF": 0.99, "profanity": 0.99}
        scores = np.array([[float(one.get(label, 0)) for label in HARMS.labels] for one in told])
        skipped = scores[:, HARMS.column("OFF")] < targets_from
        scores[skipped, HARMS.column("UNT") : HARMS.column("OTH") + 1] = np.nan
        return scores


def find_routes(texts, hints):
    """A post is English unless it starts with `da:`, `ru:` (not served) or `sv:` (doubtful)."""
    routes = {"da": ("da", "da", True), "ru": ("ru", None, False), "sv": ("sv", "da", False)}
    return [Route(*routes.get(text.partition(":")[0], ("en", "en", True))) for text in texts]


def write_policy(path, **parts):
    path.write_text(json.dumps({"format_version": 2} | parts))
    return path
