"""The rows from which one network learns its languages and tasks."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from tactful.labels import TASK_LABELS, Task
from tactful.models.bundles.manifest import Coverage
from tactful.models.datasets.readers import Example


@dataclass(frozen=True)
class TrainingSet:
    coverage: Coverage
    train: list[Example]
    dev: list[Example]

    @classmethod
    def of(
        cls, coverage: Coverage, train: Iterable[Example], dev: Iterable[Example]
    ) -> "TrainingSet":
        """Keeps only the rows and the labels that `coverage` are about."""
        return cls(coverage, within(train, coverage), within(dev, coverage))

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(sorted({task for tasks in self.coverage.values() for task in tasks}))


def only_tasks(row: Example, tasks: Collection[Task]) -> Example:
    a, b, c = (getattr(row, task) if task in tasks else None for task in TASK_LABELS)
    return replace(row, a=a, b=b, c=c)


def within(rows: Iterable[Example], coverage: Coverage) -> list[Example]:
    cut = (only_tasks(row, coverage[row.lang]) for row in rows if row.lang and row.lang in coverage)
    return [row for row in cut if row.a or row.b or row.c]


def learnable(rows: Collection[Example], tasks: Collection[Task], fewest: int) -> Coverage:
    """In each language, those of `tasks` that have two labels with at least `fewest` rows each."""
    coverage: Coverage = {}
    for task in sorted(set(tasks)):
        counts = Counter((row.lang, label) for row in rows if (label := getattr(row, task)))
        labels = Counter(language for (language, _), count in counts.items() if count >= fewest)
        for language, count in labels.items():
            if language and count > 1:
                coverage[language] = (*coverage.get(language, ()), task)
    return dict(sorted(coverage.items()))
