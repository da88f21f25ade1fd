"""Counts how the verdicts of two models or policies differ, in flat memory."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from tactful.models.evaluation.tables import Table, percent
from tactful.posts import Verdict

_FIELDS = ("status", "language", "offense", "targeting", "target", "flags", "action")
_LONGEST_QUOTE = 200
# A field, and its label in A and in B.
_Change = tuple[str, str | None, str | None]


@dataclass
class Comparison:
    """Keeps the `show` changed posts whose OFF or category score moved most."""

    show: int
    _languages: dict[str, Counter[str]] = field(default_factory=dict)
    _changes: Counter[_Change] = field(default_factory=Counter)
    _examples: list[tuple[Verdict, Verdict]] = field(default_factory=list)

    def add(self, before: Sequence[Verdict], after: Sequence[Verdict]) -> None:
        """The same posts' verdicts from A and from B."""
        for a, b in zip(before, after, strict=True):
            changes = list(_changes(a, b))
            self._changes.update(changes)
            # What only one side gives is tallied, but does not make a post changed.
            one_sided = {
                "action": UNSET in (a.action, b.action),
                "flags": None in (a.flags, b.flags),
            }
            changed = any(not one_sided.get(name) for name, _, _ in changes)
            counts = self._languages.setdefault(a.language or b.language or "und", Counter())
            counts["posts"] += 1
            counts["changed"] += changed
            counts["off_a"] += a.offense == "OFF"
            counts["off_b"] += b.offense == "OFF"
            if changed:
                self._examples.append((a, b))
        self._examples = heapq.nlargest(self.show, self._examples, key=_movement)

    def to_dict(self) -> dict[str, Any]:
        return {
            "posts": self._total["posts"],
            "changed": self._total["changed"],
            "languages": {code: dict(counts) for code, counts in sorted(self._languages.items())},
            "changes": [
                {"field": name, "a": old, "b": new, "posts": count}
                for (name, old, new), count in self._sorted_changes()
            ],
            "examples": [{"a": a.to_dict(), "b": b.to_dict()} for a, b in self._examples],
        }

    def tables(self) -> Iterator[Table]:
        total = self._total
        rows = [
            [
                code,
                f"{counts['posts']:,}",
                f"{counts['changed']:,}",
                *(percent(counts[key] / counts["posts"]) for key in ("changed", "off_a", "off_b")),
            ]
            for code, counts in [*sorted(self._languages.items()), ("all", total)]
            if counts["posts"]
        ]
        header = ["Language", "Posts", "Changed", "Changed %", "OFF % in A", "OFF % in B"]
        yield Table(f"{total['changed']:,} of {total['posts']:,} posts change", header, rows)
        if self._changes:
            rows = [
                [name, old or "none", new or "none", f"{count:,}"]
                for (name, old, new), count in self._sorted_changes()
            ]
            yield Table("Changes", ["Field", "A", "B", "Posts"], rows, prose=range(3))
        if self._examples:
            rows = [[a.id or "", _summary(a), _summary(b), *_quote(a)] for a, b in self._examples]
            header = ["Id", "A", "B", "Post"][: len(rows[0])]
            yield Table("Changed posts, by how far the score moved", header, rows, prose=range(4))

    @property
    def _total(self) -> Counter[str]:
        return sum(self._languages.values(), Counter())

    def _sorted_changes(self) -> list[tuple[_Change, int]]:
        return sorted(self._changes.most_common(), key=lambda change: _FIELDS.index(change[0][0]))


def _changes(a: Verdict, b: Verdict) -> Iterator[_Change]:
    """Each flag that is lost or gained is a change of its own."""
    for name in _FIELDS:
        if name == "flags":
            before, after = a.flags or [], b.flags or []
            yield from ((name, flag, None) for flag in before if flag not in after)
            yield from ((name, None, flag) for flag in after if flag not in before)
        elif (old := _label(a, name)) != (new := _label(b, name)):
            yield name, old, new


def _label(verdict: Verdict, name: str) -> str | None:
    label = getattr(verdict, name)
    if isinstance(label, list):
        return " ".join(label)
    return label if isinstance(label, str) else None


def _movement(pair: tuple[Verdict, Verdict]) -> float:
    old, new = (verdict.scores["OFF"] for verdict in pair)
    if old is None or new is None:
        return 1
    before, after = (verdict.categories or {} for verdict in pair)
    return max([abs(new - old), *(abs(after[k] - before[k]) for k in before.keys() & after.keys())])


def _summary(verdict: Verdict) -> str:
    score = verdict.scores["OFF"]
    labels = [_label(verdict, name) for name in _FIELDS[1:]]
    return " ".join(filter(None, [*labels, verdict.status if score is None else f"{score:.2f}"]))


def _quote(verdict: Verdict) -> list[str]:
    return [verdict.text[:_LONGEST_QUOTE]] if isinstance(verdict.text, str) else []
