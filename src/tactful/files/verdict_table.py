"""Verdicts as the rows of a table."""

from collections.abc import Iterable, Sequence

from tactful.posts import Scores, Verdict

_LABELS = ("id", "status", "language", "offense", "targeting", "target")


class VerdictTable:
    """`extras` are optional fields of a verdict, and `kept` the keys of its `fields`."""

    def __init__(
        self, categories: Iterable[str] = (), extras: Sequence[str] = (), kept: Sequence[str] = ()
    ) -> None:
        self._categories, self._kept = tuple(categories), kept
        # A bare category name would be taken for a reviewer's label.
        scores = [f"score_{label}" for label in (*Scores.__annotations__, *self._categories)]
        self._others = [*(["flags"] if self._categories else []), "model", *extras]
        self.columns = [*_LABELS, *scores, *self._others, *(f"fields.{name}" for name in kept)]

    def values(self, verdict: Verdict) -> list[object]:
        record = verdict.to_dict()
        record["flags"] = " ".join(verdict.flags or ())
        return [
            *(record[name] for name in _LABELS),
            *(record["scores"][label] for label in Scores.__annotations__),
            *map((verdict.categories or {}).get, self._categories),
            *map(record.get, self._others),
            *map(record.get("fields", {}).get, self._kept),
        ]
