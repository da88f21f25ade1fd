"""Turns SOLID's machine-made confidences into labels, as in section 3 of the Attn-BiLSTM paper."""

import logging
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from tactful.errors import DataError
from tactful.files.columns import TEXT, named
from tactful.files.lines import BadRow
from tactful.files.tables import read_rows
from tactful.labels import TASK_LABELS, Task
from tactful.models.datasets.readers import Example
from tactful.models.datasets.splits import split_key
from tactful.models.training.settings import WEAK_PENALTY, WeakSettings
from tactful.models.training.training_set import only_tasks

log = logging.getLogger(__name__)
Row = TypeVar("Row")

# Rows on which SOLID's models disagree this much are dropped.
MAX_STD = 0.3
# In task A `average` is the confidence in OFF, and in task B in UNT.
_THRESHOLDS = {"a": 0.5, "b": 0.42}


def weak_examples(settings: WeakSettings, held_out: Collection[Example]) -> list[Example]:
    """A sample of each SOLID file in `settings`, each row labelled for that file's task alone."""
    keys = {split_key(row.text) for row in held_out}
    examples = []
    for task, path in settings.weak_files.items():
        rows = read_weak(path, task, settings.weak_penalty, settings.weak_threshold)
        fair = (only_tasks(row, [task]) for row in rows if split_key(row.text) not in keys)
        kept = sample(fair, settings.weak_rows, random.Random(settings.seed))
        log.info("%s: %d weakly labelled rows for task %s", path.name, len(kept), task.upper())
        examples += kept
    return examples


def read_weak(
    path: Path, task: Task, penalty: float = WEAK_PENALTY, threshold: float | None = None
) -> Iterator[Example]:
    """Stream a SOLID file. A confidence counts as `average - penalty * std`.

    In tasks A and B it must reach `threshold`, and in task C the highest one wins.
    """
    suffixes = [f"_{label.lower()}" for label in TASK_LABELS["c"]] if task == "c" else [""]
    names = [kind + suffix for kind in ("average", "std") for suffix in suffixes]
    for text, numbers in _read_numbers(path, names):
        averages, stds = numbers[: len(suffixes)], numbers[len(suffixes) :]
        confidences = [mean - penalty * std for mean, std in zip(averages, stds, strict=True)]
        best = confidences.index(max(confidences))
        if stds[best] >= MAX_STD:
            continue
        if task == "c":
            yield Example(text, "en", "OFF", "TIN", TASK_LABELS["c"][best])
            continue
        reached = confidences[best] >= (threshold or _THRESHOLDS[task])
        if task == "a":
            yield Example(text, "en", "OFF" if reached else "NOT", None, None)
        else:
            yield Example(text, "en", "OFF", "UNT" if reached else "TIN", None)


def _read_numbers(path: Path, names: Sequence[str]) -> Iterator[tuple[str, list[float]]]:
    for row in read_rows(path, [TEXT, *(named(name, name) for name in names)]):
        if isinstance(row, BadRow):
            raise DataError(f"{path}: line {row.number}: {row.problem}")
        try:
            numbers = [float(row.cells[name]) for name in names]
        except (KeyError, ValueError):
            numbers = [-1]
        if not all(0 <= number <= 1 for number in numbers):
            problem = f"{' and '.join(names)} must be numbers from 0 to 1"
            raise DataError(f"{path}: line {row.number}: {problem}")
        yield row.cells[TEXT.key], numbers


def sample(rows: Iterable[Row], size: int, rng: random.Random) -> list[Row]:
    """A uniform sample of a stream, in memory that does not grow with the stream."""
    kept: list[Row] = []
    for seen, row in enumerate(rows):
        if seen < size:
            kept.append(row)
        elif (slot := rng.randrange(seen + 1)) < size:
            kept[slot] = row
    return kept
