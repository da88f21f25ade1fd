"""The rows from which one network learns its languages and tasks."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from tactful.labels import OFFENSEVAL, TASK_LABELS, Head, Scheme, Task
from tactful.models.bundles.manifest import Coverage
from tactful.models.datasets.readers import Example


@dataclass(frozen=True)
class TrainingSet:
    coverage: Coverage
    train: list[Example]
    dev: list[Example]
    # The heads of the network. `coverage` names those that are learnt.
    scheme: Scheme = OFFENSEVAL

    @classmethod
    def of(
        cls,
        coverage: Coverage,
        train: Iterable[Example],
        dev: Iterable[Example],
        scheme: Scheme = OFFENSEVAL,
    ) -> "TrainingSet":
        """Keeps only the rows and the labels that `coverage` is about."""
        return cls(coverage, within(train, coverage, scheme), within(dev, coverage, scheme), scheme)

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(task for task in TASK_LABELS if task in self._heads)

    @property
    def categories(self) -> tuple[str, ...]:
        return _categories(self._heads, self.scheme)

    @property
    def _heads(self) -> set[str]:
        return {name for names in self.coverage.values() for name in names}


def only_tasks(row: Example, heads: Collection[str], scheme: Scheme = OFFENSEVAL) -> Example:
    """`row` with the labels of these heads alone."""
    a, b, c = (getattr(row, task) if task in heads else None for task in TASK_LABELS)
    wanted = _categories(heads, scheme) if row.categories else ()
    categories = {name: share for name, share in row.categories.items() if name in wanted}
    return replace(row, a=a, b=b, c=c, categories=categories)


def within(
    rows: Iterable[Example], coverage: Coverage, scheme: Scheme = OFFENSEVAL
) -> list[Example]:
    cut = (only_tasks(row, coverage.get(row.lang or "", ()), scheme) for row in rows)
    return [row for row in cut if row.has_label]


def learnable(
    rows: Collection[Example], heads: Collection[str], fewest: int, scheme: Scheme = OFFENSEVAL
) -> Coverage:
    """In each language, those of `heads` that have two answers with at least `fewest` rows each.

    For a head of categories, that is one category both present and absent.
    """
    coverage: Coverage = {}
    for head in (head for head in scheme if head.name in heads):
        counts = Counter((row.lang, *answer) for row in rows for answer in _answers(row, head))
        answers = Counter((lang, asked) for (lang, asked, _), n in counts.items() if n >= fewest)
        for language in {lang for (lang, _), count in answers.items() if lang and count > 1}:
            coverage[language] = (*coverage.get(language, ()), head.name)
    return dict(sorted(coverage.items()))


def _answers(row: Example, head: Head) -> list[tuple[str, object]]:
    """Each question of the head that `row` answers, with its answer."""
    if head.kind == "any_of":
        return [
            (name, row.categories[name] >= 0.5) for name in head.labels if name in row.categories
        ]
    return [(head.name, label)] if (label := getattr(row, head.name)) else []


def _categories(heads: Collection[str], scheme: Scheme) -> tuple[str, ...]:
    return Scheme(tuple(head for head in scheme if head.name in heads)).categories
