"""A first-release network, with the n-gram gate before it and the n-grams blended with it."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from tactful.labels import OFFENSEVAL
from tactful.models.backends import open_backend
from tactful.models.backends.batching import Packed
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.clock import StageClock
from tactful.models.format1.manifest import Gate, Manifest
from tactful.models.format1.ngrams import NgramTable
from tactful.models.format1.windows import handicap, windows
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.cache import AnswerCache
from tactful.models.scoring.classifier import (
    Floats,
    cleaner_of,
    load_normalizers,
    may_reach,
    sigmoid,
    softmax,
)

_NO_GATE = Gate(bias=0, low=-np.inf, high=np.inf)


class BlendedClassifier:
    def __init__(self, bundle: Bundle, stored: Manifest, options: ModeratorOptions) -> None:
        self.id, self.manifest = bundle.id, bundle.manifest
        self.clean = cleaner_of(self.manifest)
        self._tasks = stored.tasks
        self._normalizers = load_normalizers(bundle, stored.languages)
        self._gates = {code: own.gate or _NO_GATE for code, own in stored.languages.items()}
        self._blends = {code: own.blend for code, own in stored.languages.items()}
        self._gate_table, self._blend_table = (
            NgramTable.load(bundle.file(name)) if bundle.has(name) else None
            for name in ("gate.safetensors", "ngrams.safetensors")
        )
        self._tokenizer = Tokenizer.from_file(str(bundle.file(TOKENIZER)))
        self._backend = open_backend(bundle, options.device, options.threads)
        self._cache = AnswerCache(options.cache_size, len(OFFENSEVAL.labels))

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

    def salience(self, words: Sequence[str], language: str) -> None:
        """Mean pooling points at no word."""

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
        parts = list(chain.from_iterable(by_text))
        part_languages = [languages[owner] for owner in owners.tolist()]
        clock.lap("normalize")

        offense, unsure = self._ask_gate(parts, part_languages)
        # The gate knows nothing of B and C.
        rows = np.flatnonzero(unsure | may_reach(sigmoid(offense), targets_from[owners])).tolist()
        asked, asked_languages = [parts[row] for row in rows], [part_languages[row] for row in rows]
        logits = np.full((len(parts), len(OFFENSEVAL.labels)), np.nan)
        logits[rows] = self._cache.look_up(asked, partial(self._run_network, clock))
        blended = self._blend(_offense(logits[rows]), asked, asked_languages)
        offense[rows] = np.where(unsure[rows], blended, offense[rows])

        worst = np.lexsort((offense, owners))[counts.cumsum() - 1]
        handicaps = np.array(list(map(handicap, counts.tolist())))
        clock.lap("classify")
        return self._probabilities(offense[worst] - handicaps, logits[worst])

    def _ask_gate(self, texts: list[str], languages: list[str]) -> tuple[Floats, np.ndarray]:
        """Each window's OFF logit by the gate, and whether the gate is unsure of it."""
        gates = [self._gates[language] for language in languages]
        offense = np.array([gate.bias for gate in gates], float)
        if self._gate_table:
            offense += self._gate_table.logits(texts, languages)
        acquitted = offense < [gate.low for gate in gates]
        convicted = offense > [gate.high for gate in gates]
        return offense - acquitted * [gate.discount for gate in gates], ~(acquitted | convicted)

    def _blend(self, network: Floats, texts: list[str], languages: list[str]) -> Floats:
        blends = [self._blends[language] for language in languages]
        offense = network * [blend.network for blend in blends] + [blend.bias for blend in blends]
        if self._blend_table:
            ngrams = self._blend_table.logits(texts, languages)
            offense += ngrams * [blend.ngrams for blend in blends]
        return offense

    def _run_network(self, clock: StageClock, texts: list[str]) -> Floats:
        """Where the tokenizer cut a window up, its most offensive piece decides."""
        encodings = self._tokenizer.encode_batch_fast(texts)
        clock.lap("tokenize")
        sequences = Packed.of([encoding.ids for encoding in encodings])
        logits = self._backend.logits(sequences, partial(clock.lap, "classify"))
        for row, encoding in enumerate(encodings):
            if rest := [piece.ids for piece in encoding.overflowing]:
                pieces = np.vstack([logits[row], self._backend.logits(Packed.of(rest))])
                logits[row] = pieces[_offense(pieces).argmax()]
        return logits.astype(np.float64)

    def _probabilities(self, offense: Floats, logits: Floats) -> Floats:
        scores = np.full(logits.shape, np.nan)
        logits[:, 0], logits[:, 1] = 0, offense
        for head in OFFENSEVAL:
            if head.name in self._tasks:
                scores[:, OFFENSEVAL.columns(head)] = softmax(logits[:, OFFENSEVAL.columns(head)])
        return scores


def _offense(logits: np.ndarray) -> Floats:
    lead: Floats = logits[:, 1] - logits[:, 0]
    return lead
