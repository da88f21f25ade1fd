"""Reads labelled posts: the official OffensEval and OLID files, and a user's own tables."""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tactful.errors import DataError, UsageError
from tactful.files.columns import ID, LABEL_A
from tactful.files.lines import BadRow, Line, format_of, name_of, read_lines
from tactful.files.spreadsheet import from_cell
from tactful.files.tables import Row, read_rows
from tactful.labels import HARMS, TASK_LABELS
from tactful.models.datasets.columns import COLUMNS, Labels, cell_named, labels_in, lists_categories
from tactful.models.datasets.examples import (
    PART_WORDS,
    Example,
    Part,
    is_blank,
    make_example,
    read_language,
)
from tactful.models.datasets.official import Layout, is_label_file, layout_of
from tactful.models.datasets.splits import Dataset, split

__all__ = ["Dataset", "Example", "read_dataset", "read_examples"]

_MAX_PROBLEMS_SHOWN = 10
_Labelled = list[tuple[Row, Labels]]

logger = logging.getLogger(__name__)


class _Wanted(NamedTuple):
    language: str | None
    labels: bool
    categories: Collection[str]
    cells: Collection[str]


def read_examples(
    path: Path,
    *,
    language: str | None = None,
    require_labels: bool = True,
    categories: Collection[str] = HARMS.categories,
    cells: Collection[str] = (),
) -> list[Example]:
    """Read one table or JSON Lines file, gzipped or not, whole and in order.

    `language` drops the rows in other languages and fills in a missing one. `categories` may have
    columns of their own, and `cells` names other columns to keep.
    Raises DataError, with the file and the lines, if any row is bad or none is left.
    """
    layout = layout_of(path)
    if layout and layout.caveat:
        logger.warning("%s: %s", path, layout.caveat)
    wanted = _Wanted(_language_code(language), require_labels, categories, cells)
    if not (examples := _read(path, layout or Layout("train"), wanted)):
        raise _no_rows(path, wanted.language)
    return examples


def read_dataset(
    path: Path,
    *,
    language: str | None = None,
    categories: Collection[str] = HARMS.categories,
    cells: Collection[str] = (),
) -> Dataset:
    """Read a file, or a folder with its subfolders, as train, dev and test rows.

    A row's `split` cell gives its part; else, in a folder, `dev` or `test` in its file's name.
    Missing parts are cut from the rest by a hash of the text. Train and dev rows that are also in
    test are dropped and counted.
    """
    language = _language_code(language)
    given: dict[Part, list[Example]] = {"train": [], "dev": [], "test": []}
    withheld = []
    for file, layout in _files(path):
        if language and layout.language not in (None, language):
            continue
        examples = _read(file, layout, _Wanted(language, True, categories, cells))
        if layout.caveat:
            logger.warning("%s is left out: %s", file, layout.caveat)
            withheld += examples
            continue
        for example in examples:
            given[example.part or layout.part].append(example)
    if not any(given.values()):
        raise _no_rows(path, language)
    dataset = split(given, withheld)
    if dataset.overlap:
        logger.warning(
            "dropped %d training rows whose text is also in a test file", dataset.overlap
        )
    return dataset


def _no_rows(path: Path, language: str | None) -> DataError:
    wanted = f" in language {language!r}" if language else ""
    return DataError(f"{name_of(path)} has no labelled rows{wanted} (.csv, .tsv, .xlsx or .jsonl)")


def _language_code(language: str | None) -> str | None:
    try:
        return read_language(language or "")
    except ValueError as error:
        raise UsageError(str(error)) from None


def _files(path: Path) -> Iterator[tuple[Path, Layout]]:
    if not path.is_dir():
        yield path, layout_of(path) or Layout("train")
        return
    for file in sorted(path.rglob("*")):
        steps = file.relative_to(path).parts
        # Hidden files, Excel's lock files, and .json, which in a folder is rarely a table.
        if any(step.startswith((".", "~$")) for step in steps) or file.suffix.lower() == ".json":
            continue
        if file.is_file() and format_of(file) not in (None, "text") and not is_label_file(file):
            yield file, layout_of(file) or Layout(_part_of(file, steps))


def _part_of(file: Path, steps: tuple[str, ...]) -> Part:
    """The file's name decides, else the nearest folder whose name says."""
    for step in reversed(steps):
        words = re.findall("[a-z]+", step.lower())
        parts = {PART_WORDS[word] for word in words if word in PART_WORDS}
        if len(parts) > 1:
            raise DataError(f"{file} could be {' or '.join(sorted(parts))} data; rename {step!r}")
        if parts:
            return parts.pop()
    return "train"


def _read(path: Path, layout: Layout, wanted: _Wanted) -> list[Example]:
    rows = list(read_rows(path, COLUMNS))
    if layout.language == "da" and rows and _is_deleted_post(path, rows[-1]):
        logger.warning("%s: line %d has no post and is skipped", path, rows.pop().number)
    problems = [row for row in rows if isinstance(row, BadRow)]
    labelled = [(row, labels_in(row, wanted.categories)) for row in rows if isinstance(row, Row)]
    if wanted.labels and labelled:
        if any(lists_categories(row.record) for row, _ in labelled):
            logger.warning("%s: `categories` is ignored; give each one a column or a key", path)
        _attach_labels(path, layout, labelled)
        labelled = _reviewed_so_far(path, labelled)
    examples = []
    is_table = format_of(path) != "jsonl"
    for row, labels in labelled:
        if is_table and labels.beside_verdict:  # Its cells were guarded against formulas.
            row.cells.update({key: from_cell(cell) for key, cell in row.cells.items()})
        try:
            example = _example(row, labels, layout, wanted)
        except ValueError as error:
            problems.append(BadRow(row.number, str(error)))
            continue
        if wanted.language in (None, example.lang):
            examples.append(example)
    if problems:
        raise DataError(_describe(path, sorted(problems)))
    return examples


def _example(row: Row, labels: Labels, layout: Layout, wanted: _Wanted) -> Example:
    example = make_example(row.cells, layout.language or wanted.language, labels)
    if layout.task:  # The English test sets for B and C hold only OFF posts, which would skew A.
        a, b, c = (getattr(example, task) if task == layout.task else None for task in TASK_LABELS)
        example = replace(example, a=a, b=b, c=c)
    if wanted.labels and not example.has_label:
        raise ValueError("the row has no label")
    if wanted.cells:
        found = {name: cell_named(row.record, name) for name in wanted.cells}
        example = replace(example, cells={k: v for k, v in found.items() if v is not None})
    return example


def _reviewed_so_far(path: Path, rows: _Labelled) -> _Labelled:
    """Reviewers may stop half way, so a verdict without a label is no mistake."""
    done = [
        (row, labels) for row, labels in rows if not labels.beside_verdict or not is_blank(labels)
    ]
    if not done:
        raise DataError(
            f"{name_of(path)} has no labels yet: fill its `label` column with OFF or NOT"
        )
    if waiting := len(rows) - len(done):
        logger.warning("%s: %d of %d rows have no label and are left out", path, waiting, len(rows))
    return done


def _is_deleted_post(path: Path, row: Row | BadRow) -> bool:
    """The Danish training file ends in a row that has spaces for tabs and `[deleted]` for text."""
    return isinstance(row, BadRow) and any(
        line.number == row.number and line.text.split()[1:2] == ["[deleted]"]
        for line in read_lines(path)
        if isinstance(line, Line)
    )


def _attach_labels(path: Path, layout: Layout, rows: _Labelled) -> None:
    """Make sure that the rows have a label column, if need be from the official label file."""
    if any(labels.has_column for _, labels in rows):
        return
    if any(labels.beside_verdict for _, labels in rows):
        raise DataError(
            f"{name_of(path)} holds a model's verdicts, which are not labels. "
            "Add a column named 'label' or 'decision' with a reviewer's OFF or NOT."
        )
    if layout.labels is None or layout.task is None:
        raise DataError(f"{name_of(path)} has no column named {LABEL_A.describe()}")
    if not layout.labels.is_file():
        raise DataError(f"{path} has no labels; put {layout.labels.name} beside it")
    by_id = _read_label_file(layout.labels)
    for row, labels in rows:
        labels.tasks[layout.task] = by_id.pop(row.cells.get(ID.key, ""), "")
    if by_id:
        raise DataError(f"{layout.labels} has {len(by_id)} ids that are not in {path.name}")


def _read_label_file(path: Path) -> dict[str, str]:
    """These have no header, and commas whatever their extension."""
    labels = {}
    for line in read_lines(path):
        cells = [] if isinstance(line, BadRow) else line.text.strip().split(",")
        if cells == [""]:
            continue
        if len(cells) != 2 or cells[0] in labels:
            raise DataError(f"{path}: line {line.number}: expected `id,label`, with each id once")
        labels[cells[0]] = cells[1]
    return labels


def _describe(path: Path, problems: list[BadRow]) -> str:
    shown = problems[:_MAX_PROBLEMS_SHOWN]
    lines = [f"{name_of(path)}: line {row.number}: {row.problem}" for row in shown]
    if len(problems) > len(shown):
        lines.append(f"and {len(problems) - len(shown):,} more bad rows")
    return "\n".join(lines)
