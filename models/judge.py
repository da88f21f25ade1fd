"""The steps from a chunk of posts to its verdicts: terms, cleaning, routing, scoring and labels."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tactful.errors import TactfulError
from tactful.models.bundles.manifest import ANY_LANGUAGE
from tactful.models.clock import StageClock
from tactful.models.detection.router import Route
from tactful.models.explain import find_spans
from tactful.models.options import ModeratorOptions
from tactful.models.policy.terms import Reading, locate_denied
from tactful.models.ruleset import Ruleset
from tactful.models.scoring.classifier import Classifier, Clean, Floats
from tactful.models.scoring.loading import FindRoutes
from tactful.models.second_look import Input, Row, look_again
from tactful.models.verdicts import unjudged
from tactful.posts import Post, Span, Verdict


class Judged(NamedTuple):
    """For each post: the language that it was scored as, or "", and what the terms made of it."""

    verdicts: list[Verdict]
    languages: list[str]
    readings: Sequence[Reading | None]


class Judge:
    def __init__(
        self,
        classifiers: Mapping[str, Classifier],
        router: tuple[Clean, FindRoutes],
        model_id: str,
        options: ModeratorOptions,
    ) -> None:
        """`classifiers` has one for each language. Posts that none scores get `model_id`."""
        self._classifiers, self._model_id = classifiers, model_id
        self._clean, self._find_routes = router
        self._include_text = options.include_text

    def judge(self, posts: Sequence[Post], ruleset: Ruleset, clock: StageClock) -> Judged:
        readings: Sequence[Reading | None] = [None] * len(posts)
        if ruleset.terms:
            readings = [ruleset.terms.read(post.text) for post in posts]
        texts = [self._clean(post.text) for post in posts]
        clock.lap("clean")
        # Allowed terms are still there, since they may be all that shows the language.
        routes = self._find_routes(texts, [post.lang for post in posts])
        languages = list(map(self._scored_as, texts, routes))
        clock.lap("detect")
        inputs = self._model_inputs(posts, texts, readings, languages)
        score = partial(self._score, ruleset, clock)
        rows = dict(zip(inputs, score(list(inputs.values())), strict=True))
        uncleared = look_again(inputs, rows, ruleset.thresholds, score) if ruleset.allows else ()

        verdicts, thresholds = [], ruleset.thresholds
        for at, (post, route, language) in enumerate(zip(posts, routes, languages, strict=True)):
            reading, read_whole = readings[at], route.certain and not post.truncated
            # When in doubt about the language or the rest of the text, OFF stands but NOT does not.
            if language and (
                read_whole
                or thresholds[language].is_offensive(rows[at])
                or (reading and reading.denied)
            ):
                verdict = thresholds[language].verdict(post, route, rows[at])
            else:
                verdict = unjudged(post, route, self._model_id, is_empty=not texts[at])
            verdict.fields = post.fields
            if self._include_text:
                verdict.text = post.text
            if ruleset.policy_id:
                may_allow = read_whole and at not in uncleared
                ruleset.finish(verdict, language, reading, may_allow=may_allow)
            verdicts.append(verdict)
        clock.lap("classify")
        return Judged(verdicts, languages, readings)

    def spans(
        self, post: Post, language: str, reading: Reading | None, clock: StageClock
    ) -> list[Span]:
        if reading and reading.denied:
            return [locate_denied(post.text, reading)]
        # The language stays that of the whole post, however little of it is left.
        classifier = self._classifiers[language]
        column = classifier.manifest.scheme.column("OFF")

        def score(variants: list[str]) -> Floats:
            languages, no_targets = [language] * len(variants), np.full(len(variants), math.inf)
            return classifier.score(variants, languages, no_targets, clock)[:, column]

        text = (reading or post).text
        return find_spans(
            text, score, classifier.clean, lambda words: classifier.salience(words, language)
        )

    def _scored_as(self, text: str, route: Route) -> str:
        if not text:
            return ""
        if route.scored_as is None and ANY_LANGUAGE in self._classifiers:
            return ANY_LANGUAGE
        return route.scored_as or ""

    def _model_inputs(
        self,
        posts: Sequence[Post],
        texts: list[str],
        readings: Sequence[Reading | None],
        languages: list[str],
    ) -> dict[int, Input]:
        """For each post that is to be scored, by its place in the chunk."""
        inputs = {}
        for at, language in enumerate(languages):
            if language:
                clean, reading = self._classifiers[language].clean, readings[at]
                is_ready = clean is self._clean and not (reading and reading.allowed)
                text = texts[at] if is_ready else clean((reading or posts[at]).text)
                inputs[at] = (text, language)
        return inputs

    def _score(self, ruleset: Ruleset, clock: StageClock, inputs: list[Input]) -> list[Row]:
        waiting: dict[Classifier, list[int]] = {}
        for at, (_, language) in enumerate(inputs):
            waiting.setdefault(self._classifiers[language], []).append(at)
        rows: dict[int, Row] = {}
        for classifier, own in waiting.items():
            texts, languages = zip(*map(inputs.__getitem__, own), strict=True)
            targets_from = np.array([ruleset.thresholds[code].targets_from for code in languages])
            scores = classifier.score(texts, languages, targets_from, clock)
            if np.isnan(scores[:, classifier.manifest.scheme.column("OFF")]).any():
                raise TactfulError(f"The model {classifier.id} gave no OFF score.")
            rows.update(zip(own, scores.round(4).tolist(), strict=True))
        return [rows[at] for at in range(len(inputs))]
