"""Reads labelled posts: the official OffensEval and OLID files, and a user's own tables."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tactful.errors import DataError, UsageError
from tactful.files.columns import ID, LABEL_A, LABEL_B, LABEL_C, LANGUAGE, TEXT
from tactful.files.lines import BadRow, Line, format_of, name_of, read_lines
from tactful.files.tables import Row, read_rows
from tactful.labels import TASK_LABELS
from tactful.models.datasets.examples import Example, make_example, read_language
from tactful.models.datasets.official import Layout, is_label_file, layout_of
from tactful.models.datasets.splits import Dataset, Part, split

__all__ = ["Dataset", "Example", "read_dataset", "read_examples"]

_COLUMNS = (TEXT, ID, LANGUAGE, LABEL_A, LABEL_B, LABEL_C)
_PART_WORDS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
_MAX_PROBLEMS_SHOWN = 10

logger = logging.getLogger(__name__)


def read_examples(
    path: Path, *, language: str | None = None, require_labels: bool = True
) -> list[Example]:
    """Read one CSV, TSV or JSON Lines file, gzipped or not, whole and in order.

    `language` drops the rows in other languages and fills in a missing one.
    Raises DataError, with the file and the lines, if any row is bad or none is left.
    """
    layout = layout_of(path)
    if layout and layout.caveat:
        logger.warning("%s: %s", path, layout.caveat)
    language = _language_code(language)
    if not (examples := _read(path, layout or Layout("train"), language, require_labels)):
        raise _no_rows(path, language)
    return examples


def read_dataset(path: Path, *, language: str | None = None) -> Dataset:
    """Read a file, or a folder with its subfolders, as train, dev and test rows.

    In a folder, `dev` or `test` in a file's name gives its part. Missing parts are cut from the
    rest by a hash of the text. Train and dev rows that are also in test are dropped and counted.
    """
    language = _language_code(language)
    given: dict[Part, list[Example]] = {"train": [], "dev": [], "test": []}
    withheld = []
    for file, layout in _files(path):
        if language and layout.language not in (None, language):
            continue
        examples = _read(file, layout, language, require_labels=True)
        if layout.caveat:
            logger.warning("%s is left out: %s", file, layout.caveat)
            withheld += examples
        else:
            given[layout.part] += examples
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
    return DataError(f"{name_of(path)} has no labelled rows{wanted} (.csv, .tsv or .jsonl)")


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
        parts = {_PART_WORDS[word] for word in words if word in _PART_WORDS}
        if len(parts) > 1:
            raise DataError(f"{file} could be {' or '.join(sorted(parts))} data; rename {step!r}")
        if parts:
            return parts.pop()
    return "train"


def _read(path: Path, layout: Layout, language: str | None, require_labels: bool) -> list[Example]:
    rows = list(read_rows(path, _COLUMNS))
    if layout.language == "da" and rows and _is_deleted_post(path, rows[-1]):
        logger.warning("%s: line %d has no post and is skipped", path, rows.pop().number)
    if require_labels:
        _attach_labels(path, layout, [row for row in rows if isinstance(row, Row)])
    examples, problems = [], []
    for row in rows:
        if isinstance(row, BadRow):
            problems.append(row)
            continue
        try:
            example = _example(row, layout, layout.language or language, require_labels)
        except ValueError as error:
            problems.append(BadRow(row.number, str(error)))
            continue
        if language in (None, example.lang):
            examples.append(example)
    if problems:
        raise DataError(_describe(path, problems))
    return examples


def _example(row: Row, layout: Layout, language: str | None, require_labels: bool) -> Example:
    example = make_example(row.cells, language)
    if layout.task:  # The English test sets for B and C hold only OFF posts, which would skew A.
        a, b, c = (getattr(example, task) if task == layout.task else None for task in TASK_LABELS)
        example = replace(example, a=a, b=b, c=c)
    if require_labels and not (example.a or example.b or example.c):
        raise ValueError("the row has no label")
    return example


def _is_deleted_post(path: Path, row: Row | BadRow) -> bool:
    """The Danish training file ends in a row that has spaces for tabs and `[deleted]` for text."""
    return isinstance(row, BadRow) and any(
        line.number == row.number and line.text.split()[1:2] == ["[deleted]"]
        for line in read_lines(path)
        if isinstance(line, Line)
    )


def _attach_labels(path: Path, layout: Layout, rows: list[Row]) -> None:
    """Make sure that the rows have a label column, if need be from the official label file."""
    if not rows or any(task in row.cells for row in rows for task in TASK_LABELS):
        return
    if layout.labels is None or layout.task is None:
        raise DataError(f"{name_of(path)} has no column named {LABEL_A.describe()}")
    if not layout.labels.is_file():
        raise DataError(f"{path} has no labels; put {layout.labels.name} beside it")
    labels = _read_label_file(layout.labels)
    for row in rows:
        row.cells[layout.task] = labels.pop(row.cells.get(ID.key, ""), "")
    if labels:
        raise DataError(f"{layout.labels} has {len(labels)} ids that are not in {path.name}")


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
