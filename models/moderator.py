"""The one seam under the worker, the server, the command line, evaluation and the benchmarks."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tactful.errors import BundleError, UsageError
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import ANY_LANGUAGE
from tactful.models.clock import OnStage, StageClock
from tactful.models.explain import Explanation
from tactful.models.judge import Judge
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import Rule
from tactful.models.policy.live import LivePolicy
from tactful.models.ruleset import Ruleset
from tactful.models.scoring.classifier import Classifier
from tactful.models.scoring.loading import open_classifier, open_main_classifier, open_router
from tactful.posts import MAX_POST_CHARACTERS, Post, Verdict

# Longer inputs are judged piece by piece, so that working memory does not grow with them.
_CHUNK_CHARACTERS = 300_000
_POST_OVERHEAD = 30


class Moderator:
    """Labels posts. A verdict depends on its post, the model and the policy alone.

    Threads may share one, and do not wait for each other.
    """

    def __init__(self, options: ModeratorOptions) -> None:
        self._options = options
        bundle = Bundle.open(options.model)
        main = open_main_classifier(bundle, options)
        self._by_language = chosen = _routed_classifiers(main, options)
        self._classifiers = list(dict.fromkeys([main, *chosen.values()]))
        self._own_rules = Ruleset(chosen, options)
        self._policy = None
        if options.policy:
            self._policy = LivePolicy(options.policy, partial(Ruleset, chosen, options))
        self.model_id = main.id
        self.languages = tuple(code for code in chosen if code != ANY_LANGUAGE)
        self._judge = Judge(chosen, open_router(bundle, self.languages), main.id, options)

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

    @property
    def rules(self) -> dict[str, Rule]:
        """Each language's model and thresholds, as they are in force."""
        return self._ruleset.languages

    @property
    def categories(self) -> dict[str, float]:
        """The score from which each category is flagged."""
        return self._ruleset.categories

    @property
    def policy_id(self) -> str | None:
        return self._ruleset.policy_id

    @property
    def policy_error(self) -> str | None:
        """Why the policy's file, as last seen, is not the policy in force. It quotes no term."""
        return self._policy.error if self._policy else None

    @property
    def _ruleset(self) -> Ruleset:
        return self._policy.current if self._policy else self._own_rules

    def refresh_policy(self) -> None:
        """Take up the policy's file if it has changed. Calls in progress keep the old policy."""
        if self._policy:
            self._policy.refresh()

    def warm_up(self) -> None:
        """Build the tables that the first emoji and the first masked word would wait for."""
        for language, classifier in self._by_language.items():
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
        ruleset, clock, verdicts = self._ruleset, StageClock(on_stage), []
        for chunk in _chunks(checked):
            judged = self._judge.judge(chunk, ruleset, clock)
            if spans or self._options.include_spans:
                for post, verdict, language, reading in zip(chunk, *judged, strict=True):
                    verdict.spans = []
                    if verdict.offense == "OFF":
                        verdict.spans = self._judge.spans(post, language, reading, clock)
            verdicts += judged.verdicts
        return verdicts

    def explain(self, post: str | Post) -> Explanation:
        """One post's verdict with its reasons, whether it is OFF or not."""
        post, ruleset, clock = _check(0, post), self._ruleset, StageClock()
        [verdict], [language], [reading] = self._judge.judge([post], ruleset, clock)
        spans = self._judge.spans(post, language, reading, clock) if verdict.offense else []
        if not verdict.offense or not language:
            return Explanation(verdict, None, None, spans)
        classifier = self._by_language[language]
        normalized = classifier.normalize(classifier.clean((reading or post).text), language)
        return Explanation(verdict, normalized, ruleset.languages[language], spans)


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
