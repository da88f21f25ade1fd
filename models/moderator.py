"""The one seam under the worker, the server, the command line, evaluation and the benchmarks."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tactful.errors import BundleError, TactfulError, UsageError
from tactful.labels import Status
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import ANY_LANGUAGE
from tactful.models.clock import OnStage, StageClock
from tactful.models.detection.router import Route
from tactful.models.explain import Explanation, find_spans
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import Policy, Rule, action_for
from tactful.models.scoring.classifier import Classifier, Floats
from tactful.models.scoring.loading import open_classifier, open_router
from tactful.models.verdicts import Thresholds, unjudged
from tactful.posts import MAX_POST_CHARACTERS, Post, Span, Verdict

# Longer inputs are judged piece by piece, so that working memory does not grow with them.
_CHUNK_CHARACTERS = 300_000
_POST_OVERHEAD = 30


class Moderator:
    """Labels posts. A verdict depends on its post, the model and the policy alone.

    Threads may share one, and do not wait for each other.
    """

    def __init__(self, options: ModeratorOptions) -> None:
        self._options = options
        policy = Policy.read(options.policy) if options.policy else None
        bundle = Bundle.open(options.model)
        main = open_classifier(bundle, options)
        chosen = _routed_classifiers(main, options)
        self._classifiers = list(dict.fromkeys([main, *chosen.values()]))
        own = {
            code: Rule(model=one.id, threshold=one.manifest.languages[code].threshold)
            for code, one in chosen.items()
        }
        # Each language's model and thresholds, and each category's threshold, as they are in force.
        self.rules = policy.applied_to(own) if policy else own
        self.categories: dict[str, float] = {}
        for classifier in self._classifiers:
            for name, threshold in classifier.manifest.category_thresholds.items():
                self.categories.setdefault(name, threshold)
        self._gives_actions = any(rule.block is not None for rule in self.rules.values())
        self._thresholds = {
            code: Thresholds(
                one, code, self.rules[code].threshold, one.manifest.category_thresholds, options
            )
            for code, one in chosen.items()
        }
        self.model_id = main.id
        self.languages = tuple(code for code in chosen if code != ANY_LANGUAGE)
        self._clean, self._find_routes = open_router(bundle, self.languages)

    @classmethod
    def load(cls, model: str | Path | None = None, **options: Any) -> "Moderator":
        """`model` is a folder or a Hugging Face id; `options` are those of `tactful classify`."""
        return cls(ModeratorOptions(model=None if model is None else str(model), **options))

    @property
    def cache_hits(self) -> int:
        return sum(classifier.cache_hits for classifier in self._classifiers)

    @property
    def cache_misses(self) -> int:
        return sum(classifier.cache_misses for classifier in self._classifiers)

    def gpu_memory_bytes(self) -> int:
        return max(classifier.gpu_memory_bytes() for classifier in self._classifiers)

    def warm_up(self) -> None:
        """Build the tables that the first emoji and the first masked word would wait for."""
        for language, thresholds in self._thresholds.items():
            classifier = thresholds.classifier
            classifier.normalize(classifier.clean("w*rm wоrds 🔥"), language)

    def moderate(
        self, posts: Sequence[str | Post], *, on_stage: OnStage | None = None, spans: bool = False
    ) -> list[Verdict]:
        """A verdict for each post, in order. `spans` is `--include-spans` for this call.

        `on_stage` is told a stage's seconds each time that it ends, which is often in a long call.
        """
        if isinstance(posts, str | Post):
            raise UsageError("moderate takes a list of posts. Wrap a single one: moderate([post]).")
        checked = [_check(number, post) for number, post in enumerate(posts)]
        clock, verdicts = StageClock(on_stage), []
        for chunk in _chunks(checked):
            judged, scored_as = self._judge(chunk, clock)
            self._add_extras(chunk, judged)
            if spans or self._options.include_spans:
                for post, verdict, language in zip(chunk, judged, scored_as, strict=True):
                    is_off = language and verdict.offense == "OFF"
                    verdict.spans = self._spans(post.text, language, clock) if is_off else []
            verdicts += judged
        return verdicts

    def explain(self, post: str | Post) -> Explanation:
        """One post's verdict with its reasons, whether it is OFF or not."""
        post, clock = _check(0, post), StageClock()
        [verdict], [language] = self._judge([post], clock)
        self._add_extras([post], [verdict])
        if verdict.status != "scored":
            return Explanation(verdict, None, None, [])
        classifier = self._thresholds[language].classifier
        normalized = classifier.normalize(classifier.clean(post.text), language)
        spans = self._spans(post.text, language, clock)
        return Explanation(verdict, normalized, self.rules[language], spans)

    def _judge(self, posts: Sequence[Post], clock: StageClock) -> tuple[list[Verdict], list[str]]:
        """The verdicts, and the language that each post was scored as, or "" if it was not."""
        texts = [self._clean(post.text) for post in posts]
        clock.lap("clean")
        routes = self._find_routes(texts, [post.lang for post in posts])
        languages = list(map(self._scored_as, texts, routes))
        waiting: dict[Classifier, list[int]] = {}
        for at, language in enumerate(languages):
            if language:
                waiting.setdefault(self._thresholds[language].classifier, []).append(at)
        clock.lap("detect")

        rows: dict[int, list[float]] = {}
        for classifier, own in waiting.items():
            if classifier.clean is self._clean:
                cleaned = [texts[at] for at in own]
            else:
                cleaned = [classifier.clean(posts[at].text) for at in own]
            scores = self._score(classifier, cleaned, [languages[at] for at in own], clock)
            rows.update(zip(own, scores.round(4).tolist(), strict=True))
        verdicts = [
            self._verdict(post, route, language, rows[at])
            if language
            else self._unjudged(post, route, "unsupported_language" if text else "empty")
            for at, (post, text, route, language) in enumerate(
                zip(posts, texts, routes, languages, strict=True)
            )
        ]
        clock.lap("classify")
        return verdicts, languages

    def _scored_as(self, text: str, route: Route) -> str:
        if not text:
            return ""
        if route.scored_as is None and ANY_LANGUAGE in self._thresholds:
            return ANY_LANGUAGE
        return route.scored_as or ""

    def _score(
        self, classifier: Classifier, texts: list[str], languages: list[str], clock: StageClock
    ) -> Floats:
        targets_from = np.array([self._thresholds[code].targets_from for code in languages])
        scores = classifier.score(texts, languages, targets_from, clock)
        if np.isnan(scores[:, classifier.manifest.scheme.column("OFF")]).any():
            raise TactfulError(f"The model {classifier.id} gave no OFF score.")
        return scores

    def _verdict(self, post: Post, route: Route, language: str, row: list[float]) -> Verdict:
        """When in doubt about the language or the rest of the text, OFF stands but NOT does not."""
        thresholds = self._thresholds[language]
        if (post.truncated or not route.certain) and not thresholds.is_offensive(row):
            return self._unjudged(
                post, route, "truncated" if route.certain else "unsupported_language"
            )
        return thresholds.verdict(post, route.scored_as or route.language, row)

    def _unjudged(self, post: Post, route: Route, status: Status) -> Verdict:
        return unjudged(post, status, None if status == "empty" else route.language, self.model_id)

    def _add_extras(self, posts: Sequence[Post], verdicts: list[Verdict]) -> None:
        for post, verdict in zip(posts, verdicts, strict=True):
            verdict.fields = post.fields
            if self._options.include_text:
                verdict.text = post.text
            if self._gives_actions:
                verdict.action = action_for(verdict, self.rules)

    def _spans(self, text: str, language: str, clock: StageClock) -> list[Span]:
        # The language stays that of the whole post, however little of it is left.
        classifier = self._thresholds[language].classifier
        column = classifier.manifest.scheme.column("OFF")

        def score(variants: list[str]) -> Floats:
            languages, no_targets = [language] * len(variants), np.full(len(variants), math.inf)
            return classifier.score(variants, languages, no_targets, clock)[:, column]

        return find_spans(
            text, score, classifier.clean, lambda words: classifier.salience(words, language)
        )


def _routed_classifiers(main: Classifier, options: ModeratorOptions) -> dict[str, Classifier]:
    """Each language's classifier. A folder is opened once, however many languages it serves."""
    opened = {options.model: main}
    chosen = dict.fromkeys(main.manifest.languages, main)
    for language, model in (route.split("=", 1) for route in options.route):
        if model not in opened:
            opened[model] = open_classifier(Bundle.open(model), options)
        chosen[language] = opened[model]
        if language not in opened[model].manifest.languages:
            raise BundleError(f"--route: {model} was not trained on language {language!r}.")
    return chosen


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
