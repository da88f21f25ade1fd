"""The one seam under the worker, the command line, evaluation and the benchmarks."""

import math
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tactful.errors import BundleError, TactfulError, UsageError
from tactful.labels import Status, Target
from tactful.models.bundles.folder import DEFAULT_FOLDER, Bundle
from tactful.models.clock import OnStage, StageClock
from tactful.models.detection.ngrams import NgramTable
from tactful.models.explain import Explanation, find_spans
from tactful.models.format1.routing import TABLE_FILE, Router
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import Policy, Rule, action_for
from tactful.models.scoring.classifier import Classifier, Floats
from tactful.models.scoring.ensemble import open_classifier
from tactful.normalizers.version2 import clean
from tactful.posts import MAX_POST_CHARACTERS, Post, Span, Verdict

# Longer inputs are judged piece by piece, so that working memory does not grow with them.
_CHUNK_CHARACTERS = 300_000
_POST_OVERHEAD = 30
_TARGETS: tuple[Target, ...] = ("IND", "GRP", "OTH")


class _Route(NamedTuple):
    classifier: Classifier
    threshold: float
    # B and C are reported from this OFF score up.
    targets_from: float


class Moderator:
    """Labels posts. A verdict depends on its post and the model alone. Safe to share by threads."""

    def __init__(self, options: ModeratorOptions) -> None:
        self._options = options
        self._lock = threading.Lock()
        policy = Policy.read(options.policy) if options.policy else None
        bundle = Bundle.open(options.model)
        main = open_classifier(bundle, options)
        self._classifiers = {options.model: main}
        chosen = dict.fromkeys(main.thresholds, main)
        for language, model in (route.split("=", 1) for route in options.route):
            if model not in self._classifiers:
                self._classifiers[model] = open_classifier(Bundle.open(model), options)
            chosen[language] = self._classifiers[model]
            if language not in chosen[language].thresholds:
                raise BundleError(f"--route: {model} was not trained on language {language!r}.")
        own = {code: Rule(model=c.id, threshold=c.thresholds[code]) for code, c in chosen.items()}
        # Each language's model and thresholds, as they are in force.
        self.rules = policy.applied_to(own) if policy else own
        self._gives_actions = any(rule.block is not None for rule in self.rules.values())
        self._routes = {code: self._plan(code, classifier) for code, classifier in chosen.items()}
        table = bundle.file(TABLE_FILE) if bundle.has(TABLE_FILE) else DEFAULT_FOLDER / TABLE_FILE
        self._router = Router(NgramTable.load(table), self._routes)
        self.model_id = main.id
        self.languages = tuple(self._routes)

    @classmethod
    def load(cls, model: str | Path | None = None, **options: Any) -> "Moderator":
        """`model` is a folder or a Hugging Face id; `options` are those of `tactful classify`."""
        return cls(ModeratorOptions(model=None if model is None else str(model), **options))

    @property
    def cache_hits(self) -> int:
        return sum(classifier.cache_hits for classifier in self._classifiers.values())

    @property
    def cache_misses(self) -> int:
        return sum(classifier.cache_misses for classifier in self._classifiers.values())

    def gpu_memory_bytes(self) -> int:
        return max(classifier.gpu_memory_bytes() for classifier in self._classifiers.values())

    def warm_up(self) -> None:
        """Build the tables that the first emoji and the first masked word would wait for."""
        for language, route in self._routes.items():
            route.classifier.normalize("w*rm 🔥", language)

    def moderate(
        self, posts: Sequence[str | Post], *, on_stage: OnStage | None = None
    ) -> list[Verdict]:
        """A verdict for each post, in order. `on_stage` is told each stage's seconds."""
        if isinstance(posts, str | Post):
            raise UsageError("moderate takes a list of posts. Wrap a single one: moderate([post]).")
        checked = [_check(number, post) for number, post in enumerate(posts)]
        with self._lock:
            clock = StageClock()
            verdicts = [v for chunk in _chunks(checked) for v in self._moderate(chunk, clock)]
        if on_stage:
            for stage, seconds in clock.seconds.items():
                on_stage(stage, seconds)
        return verdicts

    def explain(self, post: str | Post) -> Explanation:
        """One post's verdict with its reasons, whether it is OFF or not."""
        post = _check(0, post)
        [verdict] = self.moderate([post])
        if verdict.status != "scored" or (language := verdict.language) is None:
            return Explanation(verdict, None, None, [])
        with self._lock:
            normalized = self._routes[language].classifier.normalize(clean(post.text), language)
            spans = self._spans(post.text, language, StageClock())
        return Explanation(verdict, normalized, self.rules[language], spans)

    def _plan(self, language: str, classifier: Classifier) -> _Route:
        threshold = self.rules[language].threshold
        if language != "en" and not self._options.targets_in_all_languages:
            return _Route(classifier, threshold, math.inf)
        return _Route(classifier, threshold, 0 if self._options.all_levels else threshold)

    def _moderate(self, posts: Sequence[Post], clock: StageClock) -> list[Verdict]:
        texts = [clean(post.text) for post in posts]
        clock.lap("clean")
        found = self._router.route(texts, [post.lang for post in posts])
        verdicts = []
        waiting: dict[Classifier, list[tuple[Verdict, str, str]]] = {}
        for post, text, (language, supported) in zip(posts, texts, found, strict=True):
            if not text:
                verdicts.append(self._unjudged(post, "empty", None))
            elif not supported or language is None:
                verdicts.append(self._unjudged(post, "unsupported_language", language))
            else:
                verdicts.append(verdict := self._unjudged(post, "scored", language))
                classifier = self._routes[language].classifier
                waiting.setdefault(classifier, []).append((verdict, text, language))
        clock.lap("detect")

        for classifier, rows in waiting.items():
            pending, own_texts, languages = zip(*rows, strict=True)
            routes = [self._routes[language] for language in languages]
            targets_from = np.array([route.targets_from for route in routes])
            scores = classifier.score(own_texts, languages, targets_from, clock).round(4)
            if np.isnan(scores[:, 0]).any():
                raise TactfulError(f"The model {classifier.id} gave no OFF score.")
            for verdict, route, row in zip(pending, routes, scores.tolist(), strict=True):
                self._label(verdict, route, row)
            clock.lap("classify")

        if self._gives_actions:
            for verdict in verdicts:
                verdict.action = action_for(verdict, self.rules)
        if self._options.include_spans:
            for post, verdict in zip(posts, verdicts, strict=True):
                verdict.spans = []
                if verdict.offense == "OFF" and verdict.language:
                    verdict.spans = self._spans(post.text, verdict.language, clock)
        return verdicts

    def _spans(self, text: str, language: str, clock: StageClock) -> list[Span]:
        def score(variants: list[str]) -> Floats:
            # The language stays that of the whole post, however little of it is left.
            languages, no_levels = [language] * len(variants), np.full(len(variants), math.inf)
            classifier = self._routes[language].classifier
            return classifier.score(variants, languages, no_levels, clock)[:, 0]

        return find_spans(text, score)

    def _unjudged(self, post: Post, status: Status, language: str | None) -> Verdict:
        scores: Any = {"OFF": None, "TIN": None, "IND": None, "GRP": None, "OTH": None}
        verdict = Verdict(1, post.id, status, language, None, None, None, scores, self.model_id)
        verdict.fields = post.fields
        if self._options.include_text:
            verdict.text = post.text
        return verdict

    def _label(self, verdict: Verdict, route: _Route, row: list[float]) -> None:
        offense, targeted, *targets = row
        verdict.model = route.classifier.id
        verdict.offense = "OFF" if offense >= route.threshold else "NOT"
        verdict.scores["OFF"] = offense
        if offense < route.targets_from:
            return
        if not math.isnan(targeted):
            verdict.scores["TIN"] = targeted
            verdict.targeting = "TIN" if targeted >= 0.5 else "UNT"
        if not math.isnan(targets[0]):
            verdict.scores["IND"], verdict.scores["GRP"], verdict.scores["OTH"] = targets
            if verdict.targeting == "TIN" or self._options.all_levels:
                verdict.target = _TARGETS[targets.index(max(targets))]


def _check(number: int, post: str | Post) -> Post:
    if not isinstance(post, Post):
        post = Post(post)
    if not isinstance(post.text, str):
        raise UsageError(f"Post {number} is a {type(post.text).__name__}, not a text or a Post.")
    if len(post.text) > MAX_POST_CHARACTERS:
        raise UsageError(f"Post {number} has over {MAX_POST_CHARACTERS:,} characters.")
    return post


def _chunks(posts: Sequence[Post]) -> Iterator[Sequence[Post]]:
    start = size = 0
    for end, post in enumerate(posts, 1):
        size += len(post.text) + _POST_OVERHEAD
        if size >= _CHUNK_CHARACTERS or end == len(posts):
            yield posts[start:end]
            start, size = end, 0
