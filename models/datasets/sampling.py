"""Draws posts for review from a stream of verdicts, in memory that does not grow with it.

The random share is drawn first and from every post, so it stands for the feed with no weights,
however far the reviewers get. The least certain posts fill the rest, and only training uses them.
"""

import hashlib
import heapq
import math
import random
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tactful.files.columns import fold
from tactful.models.datasets.columns import DRAWN, cell_named
from tactful.models.datasets.examples import Drawn
from tactful.models.datasets.splits import split_key

# The verdict's fields that a reviewer's sheet repeats, where some row has them.
_SHOWN = ("status", "language", "offense", "targeting", "target", "flags", "action", "model")
_KEPT_PREFIX = "fields."


@dataclass(eq=False)
class Candidate:
    """A verdict as JSON has it, or as a table's row. Its `text` may have to be fetched."""

    record: Mapping[str, Any]
    id: str | None
    text: str | None
    score: float | None


class Pick(NamedTuple):
    candidate: Candidate
    drawn: Drawn


def score_in(record: Mapping[str, Any]) -> float | None:
    """A verdict's OFF score. Raises ValueError if it is not a probability."""
    scores = record.get("scores")
    if isinstance(scores, Mapping):
        written = scores.get("OFF")
    else:
        written = cell_named(record, "score_OFF") or cell_named(record, "scores.OFF")
    if written in (None, ""):
        return None
    try:
        score = float(str(written).replace(",", "."))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise ValueError("the OFF score is not a number from 0 to 1")
    return score


class _Lowest:
    """The `size` candidates of lowest rank, no two with the same key."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, tuple[float, Candidate]] = {}
        # Nothing from this rank up can be among them any more.
        self.bound = math.inf

    def add(self, rank: float, key: Hashable, candidate: Candidate) -> None:
        self._kept.setdefault(key, (rank, candidate))
        if len(self._kept) >= 2 * self._size:
            lowest = heapq.nsmallest(self._size, self._kept.items(), key=lambda item: item[1][0])
            self._kept, self.bound = dict(lowest), lowest[-1][1][0]

    def ranked(self) -> list[Candidate]:
        ordered = sorted(self._kept.values(), key=lambda each: each[0])
        return [candidate for _, candidate in ordered[: self._size]]


class Sampler:
    def __init__(self, rows: int, random_share: float, seed: int) -> None:
        self._rows, self._random_rows, self._seed = rows, round(rows * random_share), seed
        self._random = _Lowest(rows + 1)  # The one more tells whether there was a choice at all.
        self._uncertain = _Lowest(rows)
        self.seen = 0

    def add(self, candidate: Candidate) -> None:
        """A verdict that Kafka delivered twice counts once. An empty post has nothing to review."""
        if candidate.record.get("status") == "empty":
            return
        self.seen += 1
        identity = repr((self._seed, candidate.id, candidate.record.get("source"), candidate.text))
        digest = hashlib.blake2b(identity.encode(), digest_size=8).digest()
        if (rank := int.from_bytes(digest)) < self._random.bound:
            self._random.add(rank, digest, candidate)
        if candidate.score is not None:
            doubt_rank = abs(candidate.score - 0.5)
            if doubt_rank < self._uncertain.bound:
                self._uncertain.add(doubt_rank, _copy_key(candidate), candidate)

    def picks(self) -> list[Pick]:
        """Shuffled, so that the top of a sheet is a fair part of it."""
        at_random = self._random.ranked()
        if len(at_random) <= self._rows:
            return [Pick(candidate, "random") for candidate in at_random]
        picks = [Pick(candidate, "random") for candidate in at_random[: self._random_rows]]
        taken = {_copy_key(pick.candidate) for pick in picks}
        uncertain = [each for each in self._uncertain.ranked() if _copy_key(each) not in taken]
        picks += [Pick(each, "uncertain") for each in uncertain[: self._rows - len(picks)]]
        random.Random(self._seed).shuffle(picks)
        return picks


def _copy_key(candidate: Candidate) -> Hashable:
    """A wave of one post must not fill the sheet. Without text, equal scores give copies away."""
    if candidate.text is not None:
        return split_key(candidate.text)
    return repr([candidate.record.get(name) for name in ("language", "scores", "categories")])


def sheet(picks: Sequence[Pick], categories: Iterable[str]) -> tuple[list[str], list[list[object]]]:
    """The header and rows for reviewers, with `label` and each of `categories` left empty."""
    empty = ["label", *categories]
    shown = [_shown_cells(pick.candidate) for pick in picks]
    filled = dict.fromkeys(name for cells in shown for name, cell in cells.items() if cell)
    others = [name for name in _SHOWN if name in filled]
    others += [name for name in filled if name not in _SHOWN]
    rows: list[list[object]] = [
        [each.id, each.text, *[None] * len(empty), drawn, each.score, *map(cells.get, others)]
        for (each, drawn), cells in zip(picks, shown, strict=True)
    ]
    return ["id", "text", *empty, DRAWN.key, "score_OFF", *others], rows


def _shown_cells(candidate: Candidate) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in candidate.record.items():
        if fold(name) in _SHOWN:
            cells[fold(name)] = " ".join(map(str, value)) if isinstance(value, list) else value
        elif name.startswith(_KEPT_PREFIX):
            cells[name] = value
        elif name == "fields" and isinstance(value, Mapping):
            cells |= {_KEPT_PREFIX + key: kept for key, kept in value.items()}
    return {name: cell if cell is None else _as_cell(cell) for name, cell in cells.items()}


def _as_cell(value: object) -> object:
    """As text, a kept 0 or false is not taken for an empty cell."""
    return value if isinstance(value, dict | list) else str(value)
