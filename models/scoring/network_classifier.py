"""One network at work: normalise, cut into windows, run, calibrate, and take the worst part."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tactful.labels import OFFENSE
from tactful.models.backends import open_backend
from tactful.models.backends.batching import Integers
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.bundles.manifest import Rescaling
from tactful.models.clock import StageClock
from tactful.models.options import ModeratorOptions
from tactful.models.scoring.cache import AnswerCache
from tactful.models.scoring.classifier import (
    Floats,
    cleaner_of,
    load_normalizers,
    sigmoid,
    softmax,
)
from tactful.models.scoring.windows import WindowCutter, by_stretch

_MANY_WINDOWS = 100


class NetworkClassifier:
    def __init__(self, bundle: Bundle, options: ModeratorOptions) -> None:
        self.id, self.manifest = bundle.id, bundle.manifest
        self.clean = cleaner_of(self.manifest)
        self._scheme = scheme = self.manifest.scheme
        self._normalizers = load_normalizers(bundle, self.manifest.languages)
        self._cutter = WindowCutter(bundle.file(TOKENIZER), self.manifest.windows)
        self._backend = open_backend(bundle, options.device, options.threads)
        self._cache = AnswerCache(options.cache_size, len(scheme.labels))

        # These three tables have a row for each language and a column for each label.
        languages = self.manifest.languages.values()
        self._language_rows = {code: at for at, code in enumerate(self.manifest.languages)}
        rescalings = [
            [language.calibration.get(label, Rescaling()) for label in scheme.labels]
            for language in languages
        ]
        self._scales = np.array([[one.scale for one in row] for row in rescalings])
        self._biases = np.array([[one.bias for one in row] for row in rescalings])
        self._is_answered = np.array(
            [[scheme.head_of(label).name in x.heads for label in scheme.labels] for x in languages]
        )
        # What a long post's number of stretches makes likelier by chance alone.
        alarms = {"OFF", *(c for c in scheme.categories if not scheme.head_of(c).parent)}
        self._is_alarm = np.array([label in alarms for label in scheme.labels])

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
        normalizers = self._normalizers
        posts = [
            (normalizers[code](text), code) for text, code in zip(texts, languages, strict=True)
        ]
        clock.lap("normalize")
        return self._cache.look_up(posts, partial(self._score_anew, clock))

    def salience(self, words: Sequence[str], language: str) -> Floats | None:
        tokens = self._cutter.tokenize([self.normalize(word, language) for word in words])
        if not len(tokens.ids) or not (whole := self._cutter.whole(tokens)):
            return None
        window, inside = whole
        if (by_token := self._backend.salience(window)) is None:
            return None
        owners = np.arange(len(words)).repeat(tokens.lengths)
        return np.bincount(owners, by_token[inside], len(words)).astype(np.float64)

    def _score_anew(self, clock: StageClock, posts: list[tuple[str, str]]) -> Floats:
        texts, languages = zip(*posts, strict=True)
        windows, counts = self._cutter.cut(self._cutter.tokenize(texts))
        clock.lap("tokenize")
        rows = np.fromiter(map(self._language_rows.__getitem__, languages), np.int64, len(posts))
        # A flood of one phrase has thousands of windows, but few different ones.
        distinct, places = (
            windows.distinct() if counts.max() > _MANY_WINDOWS else (windows, slice(None))
        )
        raw = self._backend.logits(distinct, partial(clock.lap, "classify"))[places]
        raw, counts = by_stretch(raw, counts)
        logits = self._calibrated(raw, rows, counts)
        scores = self._of_worst_stretch(self._probabilities(logits), counts)
        clock.lap("classify")
        return np.where(self._is_answered[rows], scores, np.nan)

    def _calibrated(self, logits: np.ndarray, language_rows: Integers, counts: Integers) -> Floats:
        handicaps = self.manifest.windows.handicap * np.log(counts)[:, None] * self._is_alarm
        biases = self._biases[language_rows] - handicaps
        calibrated: Floats = logits * self._scales[language_rows.repeat(counts)]
        calibrated += biases.repeat(counts, axis=0)
        return calibrated

    def _probabilities(self, logits: Floats) -> Floats:
        scores = sigmoid(logits)
        for head in self._scheme:
            columns = self._scheme.columns(head)
            if head.kind == "one_of":
                scores[:, columns] = softmax(logits[:, columns])
            elif head.parent:
                scores[:, columns] *= scores[:, [self._scheme.column(head.parent)]]
        return scores

    def _of_worst_stretch(self, scores: Floats, counts: Integers) -> Floats:
        """The labels of each post's most offensive stretch, and each category's highest score."""
        if len(scores) == len(counts):
            return scores
        ends, scheme = counts.cumsum(), self._scheme
        highest: Floats = np.maximum.reduceat(scores, ends - counts)
        if OFFENSE in scheme:
            owners = np.arange(len(counts)).repeat(counts)
            worst = np.lexsort((scores[:, scheme.column("OFF")], owners))[ends - 1]
            is_category = np.isin(scheme.labels, scheme.categories)
            return np.where(is_category, highest, scores[worst])
        return highest
