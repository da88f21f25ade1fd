"""What the moderator needs from a model folder: cleaned texts in, probabilities out."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tactful.errors import BundleError
from tactful.models.bundles.folder import WORDS, Bundle
from tactful.models.bundles.manifest import Manifest
from tactful.models.clock import StageClock
from tactful.normalizers import cleaning, profiles, version2
from tactful.normalizers.profiles import Normalizer

Floats = NDArray[np.float64]
Clean = Callable[[str], str]


class Classifier(Protocol):
    """Threads may share one."""

    id: str
    # Its heads, languages and thresholds.
    manifest: Manifest
    # What a text must have been through before the methods below see it.
    clean: Clean

    @property
    def cache_hits(self) -> int: ...

    @property
    def cache_misses(self) -> int: ...

    def normalize(self, text: str, language: str) -> str:
        """A cleaned text as the model reads it."""

    def score(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        targets_from: Floats,
        clock: StageClock,
    ) -> Floats:
        """A probability for each text and each label of the scheme, or NaN where it has none.

        A category's includes its parent's; the other labels' are given their parent. B and C are
        scored at least where OFF reaches the text's entry in `targets_from`.
        """

    def salience(self, words: Sequence[str], language: str) -> Floats | None:
        """A quick guess at what each cleaned word of a text adds to OFF, if the model has one."""

    def gpu_memory_bytes(self) -> int: ...


def cleaner_of(manifest: Manifest) -> Clean:
    return version2.clean if manifest.normalizer.version == version2.VERSION else cleaning.clean


def load_normalizers(bundle: Bundle, languages: Iterable[str]) -> dict[str, Normalizer]:
    """The normalisers that the folder's network was trained with."""
    profile, version = bundle.manifest.normalizer.profile, bundle.manifest.normalizer.version
    if version != version2.VERSION:
        return {code: profiles.make_normalizer(profile, code) for code in languages}
    if profile == "cased":
        raise BundleError(f"{bundle.folder} names a profile that normaliser {version} lacks.")
    words = json.loads(bundle.file(WORDS).read_bytes()) if bundle.has(WORDS) else {}
    return {
        code: version2.make_normalizer(profile, code, words.get(code, ())) for code in languages
    }


def may_reach(scores: Floats, thresholds: Floats) -> NDArray[np.bool_]:
    """Allows for the rounding of a verdict's scores."""
    return scores >= thresholds - 1e-4


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
