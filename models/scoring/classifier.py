"""One model folder at work: cleaned texts in, probabilities out."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tactful.labels import LABELS, TASK_COLUMNS
from tactful.models.backends import open_backend
from tactful.models.bundles.folder import GATE, NGRAMS, TOKENIZER, WORDS, Bundle
from tactful.models.bundles.manifest import Gate
from tactful.models.clock import StageClock
from tactful.models.detection.ngrams import NgramTable
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.cache import LogitCache
from tactful.models.scoring.overflow import worst_piece_logits
from tactful.models.scoring.windows import handicap, windows
from tactful.normalizers.version2.profiles import Normalizer, make_normalizer

Floats = NDArray[np.float64]

# The columns of a classifier's answer.
SCORED_LABELS: Final = ("OFF", "TIN", "IND", "GRP", "OTH")
_SCORED_COLUMNS = [LABELS.index(label) for label in SCORED_LABELS]
_NO_GATE = Gate(bias=0, low=-np.inf, high=np.inf)


class Classifier(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def thresholds(self) -> Mapping[str, float]:
        """The OFF threshold of each language that it can judge."""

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
        """A row of SCORED_LABELS for each cleaned text, with NaN for what was not scored.

        B and C are scored at least where OFF reaches the text's entry in `targets_from`.
        """

    def gpu_memory_bytes(self) -> int: ...


def load_normalizers(bundle: Bundle, languages: Iterable[str]) -> dict[str, Normalizer]:
    """The normalisers that the folder's network was trained with."""
    words = json.loads(bundle.file(WORDS).read_bytes()) if bundle.has(WORDS) else {}
    profile = bundle.manifest.normalizer.profile
    return {code: make_normalizer(profile, code, words.get(code, ())) for code in languages}


class NetworkClassifier:
    """A network, and where the folder has them, n-grams blended with it and a gate before it."""

    def __init__(self, bundle: Bundle, options: ModeratorOptions) -> None:
        manifest = bundle.manifest
        self.id = bundle.id
        self.thresholds = {
            code: language.threshold for code, language in manifest.languages.items()
        }
        self._tasks = manifest.tasks
        self._normalizers = load_normalizers(bundle, manifest.languages)
        self._constants = {}
        for code, language in manifest.languages.items():
            gate, blend = language.gate or _NO_GATE, language.blend
            self._constants[code] = (*dict(gate).values(), *dict(blend).values())
        self._gate, self._ngrams = (
            NgramTable.load(bundle.file(name)) if bundle.has(name) else None
            for name in (GATE, NGRAMS)
        )
        self._tokenizer = Tokenizer.from_file(str(bundle.file(TOKENIZER)))
        self._backend = open_backend(bundle, options.device, options.threads)
        self._cache = LogitCache(options.cache_size)

    @property
    def cache_hits(self) -> int:
        return self._cache.hits

    @property
    def cache_misses(self) -> int:
        return self._cache.misses

    def gpu_memory_bytes(self) -> int:
        return self._backend.gpu_memory_bytes()

    def normalize(self, text: str, language: str) -> str:
        return self._normalizers[language](text)

    def score(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        targets_from: Floats,
        clock: StageClock,
    ) -> Floats:
        by_text = list(map(windows, map(self.normalize, texts, languages)))
        counts = np.fromiter(map(len, by_text), np.int64, len(texts))
        owners = np.arange(len(texts)).repeat(counts)
        clock.lap("normalize")
        offense, logits = self._judge(
            list(chain.from_iterable(by_text)),
            [languages[owner] for owner in owners.tolist()],
            targets_from[owners],
            clock,
        )
        worst = np.lexsort((offense, owners))[counts.cumsum() - 1]
        scores = np.full((len(texts), len(LABELS)), np.nan)
        for task in self._tasks:
            odds = logits[worst, TASK_COLUMNS[task]]
            odds = np.exp(odds - odds.max(axis=1, keepdims=True))
            scores[:, TASK_COLUMNS[task]] = odds / odds.sum(axis=1, keepdims=True)
        scores = scores[:, _SCORED_COLUMNS]
        if "a" in self._tasks:
            scores[:, 0] = sigmoid(offense[worst] - list(map(handicap, counts.tolist())))
        clock.lap("classify")
        return scores

    def network_logits(self, texts: Sequence[str], clock: StageClock) -> NDArray[np.float32]:
        """The network's own answer for normalised texts of one window each."""
        return self._cache.look_up(texts, partial(self._run_network, clock))

    def _judge(
        self, texts: list[str], languages: list[str], targets_from: Floats, clock: StageClock
    ) -> tuple[Floats, Floats]:
        """Each window's calibrated OFF logit, and the network's logits where it ran."""
        constants = np.array([self._constants[language] for language in languages])
        gate_bias, low, high, discount, network_weight, ngram_weight, bias = constants.T
        offense = gate_bias + (self._gate.logits(texts, languages) if self._gate else 0)
        unsure = (low <= offense) & (offense <= high)
        offense = offense - discount * (offense < low)
        # The gate knows nothing of B and C.
        rows = np.flatnonzero(unsure | may_reach(sigmoid(offense), targets_from)).tolist()
        clock.lap("classify")

        logits = np.full((len(texts), len(LABELS)), np.nan)
        texts = [texts[row] for row in rows]
        logits[rows] = self.network_logits(texts, clock)
        blended = bias + network_weight * (logits[:, 1] - logits[:, 0])
        if self._ngrams:
            ngrams = self._ngrams.logits(texts, [languages[row] for row in rows])
            blended[rows] += ngram_weight[rows] * ngrams
        return np.where(unsure, blended, offense), logits

    def _run_network(self, clock: StageClock, texts: list[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch_fast(texts)
        clock.lap("tokenize")
        return worst_piece_logits(encodings, self._backend)


def may_reach(scores: Floats, thresholds: Floats) -> NDArray[np.bool_]:
    """Allows for the rounding of a verdict's scores."""
    return scores >= thresholds - 1e-4


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)
