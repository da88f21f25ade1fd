"""Which cells of a row are people's labels. In a file of verdicts, the model's never are."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, Final, NamedTuple

from tactful.files.columns import ID, LABEL_A, LABEL_B, LABEL_C, LANGUAGE, TEXT, Column, fold
from tactful.files.tables import Row

SPLIT: Final = Column("split", (("split",),))
DRAWN: Final = Column("drawn", (("drawn",),))
DECISION: Final = Column("decision", (("decision",),))
# A label column's later names, such as `offense` and `target`, are also a verdict's fields.
_REVIEWERS: Final = {
    column.key: Column(f"reviewer's {column.key}", column.names[:1])
    for column in (LABEL_A, LABEL_B, LABEL_C)
}
COLUMNS: Final = (
    *(TEXT, ID, LANGUAGE, LABEL_A, LABEL_B, LABEL_C, SPLIT, DRAWN, DECISION),
    *_REVIEWERS.values(),
)

_OFF_SCORE = frozenset({"score_off", "scores.off", "scores_off"})
# With `offense`, any of these shows that it is a model's, even if the scores were deleted.
_BESIDE_A_VERDICT = frozenset({"status", "model", "scores", "drawn", "label", "decision"})
_CATEGORIES = "categories"


class Labels(NamedTuple):
    """A row's labels as they are written, by task and by category. Only its own columns count."""

    tasks: dict[str, str]
    categories: dict[str, str]
    # A reviewer's answer to task A, under another name.
    decision: str | None
    beside_verdict: bool

    @property
    def has_column(self) -> bool:
        return bool(self.tasks or self.categories) or self.decision is not None


def labels_in(row: Row, categories: Collection[str]) -> Labels:
    """A column is a category's if it has the name of one of `categories`, or `categories.NAME`."""
    is_verdict, columns = _layout(tuple(row.record), tuple(categories))
    written = {category: as_text(row.record[name]) for name, category in columns}
    if is_verdict:
        tasks = {task: row.cells[c.key] for task, c in _REVIEWERS.items() if c.key in row.cells}
        return Labels(tasks, written, row.cells.get(DECISION.key), beside_verdict=True)
    if isinstance(nested := row.record.get(_CATEGORIES), Mapping):
        written |= {fold(name): as_text(value) for name, value in nested.items()}
    tasks = {task: row.cells[task] for task in _REVIEWERS if task in row.cells}
    decision = None if LABEL_A.key in tasks else row.cells.get(DECISION.key)
    return Labels(tasks, written, decision, beside_verdict=False)


def lists_categories(record: Mapping[str, Any]) -> bool:
    """A list of names does not say which categories were ruled out, so it gives no labels."""
    listed = record.get(_CATEGORIES)
    return bool(listed) and not isinstance(listed, Mapping) and not holds_verdict(record)


def holds_verdict(record: Mapping[str, Any]) -> bool:
    return _layout(tuple(record), ())[0]


def cell_named(record: Mapping[str, Any], name: str) -> str | None:
    """Any column's cell, or in JSON the value at a dotted path. None if there is none."""
    wanted = fold(name)
    for key, value in record.items():
        if (folded := fold(key)) == wanted:
            return as_text(value)
        if isinstance(value, Mapping) and wanted.startswith(f"{folded}."):
            return cell_named(value, wanted.removeprefix(f"{folded}."))
    return None


def as_text(value: object) -> str:
    return "" if value is None else str(value)


@lru_cache(maxsize=64)
def _layout(
    names: tuple[str, ...], categories: tuple[str, ...]
) -> tuple[bool, tuple[tuple[str, str], ...]]:
    """Whether these are a verdict's columns, and those that people give categories in."""
    folded = {fold(name): name for name in names}
    is_verdict = bool(
        _OFF_SCORE & folded.keys() or ("offense" in folded and _BESIDE_A_VERDICT & folded.keys())
    )
    columns = [(folded[fold(each)], each) for each in categories if fold(each) in folded]
    if not is_verdict:
        prefix = f"{_CATEGORIES}."
        columns += [(folded[k], k.removeprefix(prefix)) for k in folded if k.startswith(prefix)]
    return is_verdict, tuple(columns)
