"""Decides which language a post is scored as, and whether a NOT can be trusted.

A doubtful post is scored all the same, so abuse cannot escape by looking foreign. Only one with
nothing in a served language is not, since the model could only raise a false alarm about it.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tactful.models.detection.evidence import Evidence, Weigher
from tactful.models.detection.scripts import is_partly_unreadable
from tactful.models.detection.second_opinion import ask_cld2
from tactful.models.detection.spec import IN_LATIN, OTHER, DetectionSpec
from tactful.models.detection.table import LanguageTable
from tactful.models.detection.words import Words


class Route(NamedTuple):
    # What to report if the post ends as `unsupported_language`.
    language: str | None
    # The served language to score it as, or None if it is not to be scored.
    scored_as: str | None
    # If not, OFF stands but NOT becomes `unsupported_language`.
    certain: bool


class Router:
    def __init__(self, table: Path, spec: DetectionSpec, served: Collection[str]) -> None:
        self._table, self._spec, self._served = LanguageTable.load(table), spec, served
        self._languages = [column.removesuffix(IN_LATIN) for column in spec.columns]
        self._default = "en" if "en" in served else next(iter(served))
        self._without_column = set(served) - set(self._languages)
        routes = {code: Route(code, code, True) for code in served if code in self._languages}
        # A model with none of the table's languages can only be meant for some of the others.
        routes = routes or {OTHER: Route(None, self._default, False)}
        self._routes = [routes.get(code, Route(code, None, False)) for code in self._languages]
        self._weigher = Weigher(self._table, spec, [code in routes for code in self._languages])

    def route(self, texts: Sequence[str], hints: Sequence[str | None]) -> list[Route]:
        """One route for each cleaned text. A hint is a declared language such as `en-GB`."""
        spec = self._spec
        declared = [hint and hint[:3].lower().rstrip("-_") for hint in hints]
        words = Words.of(texts, self._table.alphabet)
        evidence = self._weigher.weigh(words, self._hinted(declared))
        routes = [self._routes[column] for column in evidence.served.tolist()]

        has_words = words.counts > 0
        for at in np.flatnonzero(~has_words).tolist():
            language = hint if (hint := declared[at]) and hint in self._served else self._default
            routes[at] = Route(language, language, True)

        foreign = self._foreign(texts, words, evidence)
        unreadable = self._unreadable(texts, words)
        doubtful = foreign | unreadable | (evidence.run_margin > spec.doubtful_run)
        mainly_foreign = evidence.post_margin > spec.foreign_margin
        unscored = mainly_foreign & (evidence.served_run_margin < spec.served_run)
        unscored |= unreadable & ~has_words
        for at in np.flatnonzero(doubtful).tolist():
            likeliest = self._languages[evidence.unserved[at]] if mainly_foreign[at] else OTHER
            scored_as = None if unscored[at] else routes[at].scored_as
            routes[at] = Route(self._name(texts[at], likeliest), scored_as, False)

        if self._without_column:
            return list(map(self._reconsider, routes, texts, declared))
        return routes

    def _hinted(self, declared: Sequence[str | None]) -> NDArray[np.bool_]:
        if not any(declared):
            return np.zeros((len(self._languages), len(declared)), np.bool_)
        columns = list(map(self._declared_column, declared))
        hinted: NDArray[np.bool_] = np.array(self._languages)[:, None] == np.array(columns)
        return hinted

    def _declared_column(self, code: str | None) -> str:
        # Feeds also declare longer codes, such as `und` and `zxx`, which name no language.
        if not code or len(code) != 2:
            return ""
        return code if code in self._languages else OTHER

    def _foreign(self, texts: Sequence[str], words: Words, evidence: Evidence) -> NDArray[np.bool_]:
        excess = evidence.post_margin - self._spec.doubtful_margin
        foreign = (excess > 0) & (words.counts > 0)
        close = (abs(excess) < self._spec.second_opinion_within) & (words.counts > 1)
        for at in np.flatnonzero(close).tolist():
            # Where the rival has a column of its own, the table knows better than CLD2.
            if self._languages[evidence.unserved[at]] == OTHER:
                named, sure = ask_cld2(texts[at])
                foreign[at] = named not in self._served if sure else foreign[at]
        return foreign

    def _unreadable(self, texts: Sequence[str], words: Words) -> NDArray[np.bool_]:
        unreadable = np.zeros(len(texts), np.bool_)
        for at in {*words.unreadable, *(at for at, text in enumerate(texts) if "??" in text)}:
            unknown = words.unreadable.get(at, [])
            unreadable[at] = is_partly_unreadable(texts[at], unknown, self._spec)
        return unreadable

    def _name(self, text: str, likeliest: str) -> str | None:
        """The unserved language of a doubtful post, if either detector can tell."""
        named, sure = ask_cld2(text)
        if sure and named not in self._served:
            return named
        return None if likeliest == OTHER else likeliest

    def _reconsider(self, route: Route, text: str, hint: str | None) -> Route:
        """Only CLD2, or a hint, can find a served language that the table has no column for."""
        if not any(map(str.isalpha, text)):
            return route
        named, sure = ask_cld2(text)
        for language in (named if sure or not route.certain else None, None if sure else hint):
            if language in self._without_column:
                return Route(language, language, True)
        return route
