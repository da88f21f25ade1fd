"""Decides which language a post is scored as, and whether a NOT can be trusted."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tactful.models.detection.ngrams import NgramTable
from tactful.models.detection.spec import DetectionSpec
from tactful.models.format1 import routing


class Route(NamedTuple):
    # What to report if the post ends as `unsupported_language`.
    language: str | None
    # The served language to score it as, or None if it is not to be scored.
    scored_as: str | None
    # If not, OFF stands but NOT becomes `unsupported_language`.
    certain: bool


class Router:
    def __init__(self, table: Path, spec: DetectionSpec, served: Collection[str]) -> None:
        self._router = routing.Router(NgramTable.load(table), served)

    def route(self, texts: Sequence[str], hints: Sequence[str | None]) -> list[Route]:
        """One route for each cleaned text. A hint is a declared language such as `en-GB`."""
        found = self._router.route(texts, hints)
        return [Route(code, code if supported else None, supported) for code, supported in found]
