"""What a team would see: how many posts are blocked, reviewed and missed, and where."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tactful.labels import Action
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.scores import Flags, is_enough
from tactful.models.evaluation.tables import Table, percent
from tactful.models.policy.file import Rule
from tactful.posts import Verdict

_REVIEW_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_BLOCK_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_MOST_VALUES = 50
_LONGEST_VALUE = 80
_TOO_FEW = " That is too few posts to act on: label more."
_COUNTS = ("Blocked", "Wrongly blocked", "Reviewed", "Harmless in review", "Missed")


@dataclass(frozen=True)
class Tally:
    """`missed` posts are labelled OFF, and neither blocked nor reviewed."""

    posts: int
    offensive: int
    blocked: int
    blocked_harmless: int
    reviewed: int
    reviewed_harmless: int
    missed: int

    @classmethod
    def of(cls, offensive: Flags, blocked: Flags, reviewed: Flags) -> Self:
        missed = offensive & ~blocked & ~reviewed
        each = (offensive, blocked, blocked & ~offensive, reviewed, reviewed & ~offensive, missed)
        return cls(len(offensive), *(int(flags.sum()) for flags in each))

    def cells(self) -> list[str]:
        """Each count with its share: of all posts, or of those that it is a mistake among."""
        counts = (
            (self.blocked, self.posts),
            (self.blocked_harmless, self.blocked),
            (self.reviewed, self.posts),
            (self.reviewed_harmless, self.reviewed),
            (self.missed, self.offensive),
        )
        return [f"{n:,} ({percent(n / of)}%)" if n else "0" for n, of in counts]


@dataclass(frozen=True)
class Actions:
    """The tally as things are, with one threshold moved, and for each value of some columns."""

    now: Tally
    by_review_threshold: dict[float, Tally]
    by_block_threshold: dict[float, Tally]
    by_column: dict[str, dict[str, Tally]]

    def summary(self) -> str:
        now = self.now
        return (
            f"Of {now.posts:,} labelled posts, {now.offensive:,} are offensive. As things are, "
            f"{now.blocked:,} are blocked ({now.blocked_harmless:,} of them wrongly), "
            f"{now.reviewed:,} go to review ({now.reviewed_harmless:,} of them harmless), and "
            f"{now.missed:,} offensive ones are missed."
        ) + ("" if is_enough([now.offensive, now.posts - now.offensive]) else _TOO_FEW)

    def threshold_tables(self) -> Iterator[Table]:
        yield self._moved("Moving the review threshold", "Review from", self.by_review_threshold)
        notes = [
            "Percentages are, in order, of all posts, the blocked, all posts, the reviewed and the "
            "offensive. A post that was not judged is reviewed, and so is an OFF post that no "
            "policy blocks.",
            "A moved threshold is the OFF score's, in every language. It leaves out a policy's "
            "rules for categories. To fit thresholds to a target, run tactful calibrate.",
        ]
        table = self._moved("Moving the block threshold", "Block from", self.by_block_threshold)
        yield table._replace(notes=notes)

    def column_tables(self) -> Iterator[Table]:
        for column, tallies in self.by_column.items():
            rows = [
                [value[:_LONGEST_VALUE], f"{each.posts:,}", f"{each.offensive:,}", *each.cells()]
                for value, each in tallies.items()
            ]
            yield Table(f"By {column}", [column, "Posts", "Offensive", *_COUNTS], rows)

    def _moved(self, title: str, name: str, tallies: Mapping[float, Tally]) -> Table:
        rows = [[f"{threshold:.2f}", *each.cells()] for threshold, each in tallies.items()]
        return Table(title, [name, *_COUNTS], [["as now", *self.now.cells()], *rows])


class _Case(NamedTuple):
    offensive: bool
    action: Action
    # All NaN if the post was not judged.
    score: float
    review_from: float
    block_from: float


def measure_actions(
    rows: Sequence[Example],
    verdicts: Sequence[Verdict],
    rules: Mapping[str, Rule],
    columns: Iterable[str] = (),
) -> Actions | None:
    """On the rows that are labelled OFF or NOT. None if there are none."""
    pairs = [(row, verdict) for row, verdict in zip(rows, verdicts, strict=True) if row.a]
    if not pairs:
        return None
    cases = [_case(row, verdict, rules) for row, verdict in pairs]
    offensive, action, score, review_from, block_from = map(np.array, zip(*cases, strict=True))
    blocked, reviewed = action == "block", action == "review"

    def moved(review: np.ndarray | float, block: np.ndarray | float) -> Tally:
        over = score >= block
        return Tally.of(offensive, over, ~over & ((score >= review) | np.isnan(score)))

    def by_value(column: str) -> dict[str, Tally]:
        groups = _places_by_value([row.cells.get(column, "").strip() for row, _ in pairs])
        return {v: Tally.of(offensive[at], blocked[at], reviewed[at]) for v, at in groups.items()}

    return Actions(
        now=Tally.of(offensive, blocked, reviewed),
        by_review_threshold={each: moved(each, block_from) for each in _REVIEW_THRESHOLDS},
        by_block_threshold={each: moved(review_from, each) for each in _BLOCK_THRESHOLDS},
        by_column={column: by_value(column) for column in columns},
    )


def _case(row: Example, verdict: Verdict, rules: Mapping[str, Rule]) -> _Case:
    action: Action = "allow" if verdict.offense == "NOT" else "review"
    if isinstance(verdict.action, str):
        action = verdict.action
    score, rule = verdict.scores["OFF"], rules.get(verdict.language or "")
    if score is None:
        return _Case(row.a == "OFF", action, np.nan, np.nan, np.nan)
    if rule is None:  # Abuse in a language that the model does not serve.
        return _Case(row.a == "OFF", action, score, score, np.inf)
    block = np.inf if rule.block is None else rule.block
    return _Case(row.a == "OFF", action, score, rule.threshold, block)


def _places_by_value(values: Sequence[str]) -> dict[str, list[int]]:
    """The commonest values first. The rarest are taken together."""
    counts = Counter(values)
    names = {value: value or "(empty)" for value, _ in counts.most_common(_MOST_VALUES)}
    others = f"({len(counts) - len(names):,} other values)"
    places: dict[str, list[int]] = {name: [] for name in names.values()}
    for place, value in enumerate(values):
        places.setdefault(names.get(value, others), []).append(place)
    return places
