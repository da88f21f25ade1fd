"""All that `tactful evaluate` found, as JSON and as tables for the terminal, page and card."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Final, Self

from tactful.models.datasets.examples import Example
from tactful.models.evaluation.accuracy import TaskResult, measure_accuracy
from tactful.models.evaluation.actions import Actions
from tactful.models.evaluation.categories import CategoryResult, measure_categories
from tactful.models.evaluation.scores import FEWEST_ROWS
from tactful.models.evaluation.stress.fairness import Fairness, fairness_table
from tactful.models.evaluation.stress.other_languages import Cleared, other_languages_table
from tactful.models.evaluation.stress.robustness import Robustness, robustness_table
from tactful.models.evaluation.tables import Table, decimal, interval, percent
from tactful.models.policy.file import Rule
from tactful.posts import Verdict

FORMAT_VERSION: Final = 2
_TASK_COLUMNS = ("Rows", "Macro-F1 (95%)", "Accuracy", "ECE", "Own route", "Judged", "Not judged")
_CATEGORY_COLUMNS = (
    *("Rows", "Positive", "Precision", "Recall"),
    *("Average precision", "ECE", "Not judged"),
)


@dataclass(frozen=True)
class Results:
    """Of one set of rows. `unanswered` names the labelled tasks and categories that got none."""

    tasks: list[TaskResult]
    categories: list[CategoryResult]
    unanswered: list[str]

    @classmethod
    def measure(
        cls,
        rows: Sequence[Example],
        verdicts: Sequence[Verdict],
        categories: Collection[str],
        seed: int,
    ) -> Self:
        tasks, tasks_unanswered = measure_accuracy(rows, verdicts, seed)
        by_category, lacking = measure_categories(rows, verdicts, categories)
        return cls(tasks, by_category, tasks_unanswered + lacking)

    def to_dict(self, *, include_text: bool) -> dict[str, Any]:
        results = {each.name: asdict(each) for each in self.tasks}
        if not include_text:
            for result in results.values():
                for mistake in result["mistakes"]:
                    del mistake["text"]
        categories = {each.name: asdict(each) for each in self.categories}
        return {"results": results, "categories": categories, "unanswered": self.unanswered}


@dataclass
class Report:
    """A section that was not asked for is empty."""

    model: str
    policy: str | None
    rules: Mapping[str, Rule]
    data: str | None
    language_hint: bool
    seed: int
    main: Results
    actions: Actions | None
    # Of the posts that `tactful sample` drew for being uncertain. They are in no other figure.
    uncertain: Results | None = None
    sources: dict[str, Results] = field(default_factory=dict)
    robustness: dict[str, Robustness] = field(default_factory=dict)
    fairness: dict[str, Fairness] = field(default_factory=dict)
    other_languages: dict[str, Cleared] = field(default_factory=dict)

    def to_dict(self, *, include_text: bool) -> dict[str, Any]:
        def each_of(results: Mapping[str, Any]) -> dict[str, Any]:
            return {key: asdict(result) for key, result in results.items()}

        return {
            "format_version": FORMAT_VERSION,
            "model": self.model,
            "policy": self.policy,
            "rules": {language: rule.model_dump() for language, rule in self.rules.items()},
            "data": self.data,
            "language_hint": self.language_hint,
            "seed": self.seed,
            **self.main.to_dict(include_text=include_text),
            "actions": self.actions and asdict(self.actions),
            "uncertain": self.uncertain and self.uncertain.to_dict(include_text=include_text),
            "sources": {k: v.to_dict(include_text=include_text) for k, v in self.sources.items()},
            "robustness": each_of(self.robustness),
            "fairness": each_of(self.fairness),
            "other_languages": each_of(self.other_languages),
        }

    @property
    def title(self) -> str:
        models = dict.fromkeys([self.model, *(rule.model for rule in self.rules.values())])
        policy = f" with policy {self.policy}" if self.policy else ""
        return ", ".join(models) + policy + (f" on {self.data}" if self.data else "")

    def tables(self) -> Iterator[Table]:
        """What they say of the model. `actions` has tables of its own."""
        if self.main.tasks or self.main.unanswered:
            yield self._summary()
        if self.main.tasks:
            yield self._classes()
        if self.main.categories:
            rows = [[each.name, *_category_cells(each)] for each in self.main.categories]
            yield Table("Categories, in percent", ["Category", *_CATEGORY_COLUMNS], rows)
        if self.uncertain:
            yield _uncertain_table(self.uncertain)
        yield from (table for table in self._source_tables() if table.rows)
        if self.robustness:
            yield robustness_table(self.robustness)
        if self.fairness:
            yield fairness_table(self.fairness)
        if self.other_languages:
            yield other_languages_table(self.other_languages)

    def _summary(self) -> Table:
        rows = [[each.name, *_task_cells(each)] for each in self.main.tasks]
        notes = ["A post that was not judged counts as wrong. ECE is expected calibration error."]
        if any(each.macro_f1.low is None for each in self.main.tasks):
            notes.append(
                f"A score with no interval has fewer than {FEWEST_ROWS} rows of a label, "
                "and says little."
            )
        if self.language_hint:
            notes.append("Each row's language was passed to the detector as a hint.")
        if self.main.unanswered:
            notes.append(f"The model gives no labels for {', '.join(self.main.unanswered)}.")
        return Table("Scores, in percent", ["Task", *_TASK_COLUMNS], rows, notes)

    def _classes(self) -> Table:
        rows = [
            [
                f"{each.name} {label}",
                f"{own.rows:,}",
                *map(percent, (own.precision, own.recall, own.f1)),
                percent(each.baselines[label], digits=2),
            ]
            for each in self.main.tasks
            for label, own in each.classes.items()
        ]
        header = ["Class", "Rows", "Precision", "Recall", "F1", "Baseline"]
        notes = ["The baseline is the macro-F1 of giving every post this label."]
        return Table("By class", header, rows, notes)

    def _source_tables(self) -> Iterator[Table]:
        sources = self.sources.items()
        rows = [[name, r.name, *_task_cells(r)] for name, own in sources for r in own.tasks]
        header = ["Source", "Task", *_TASK_COLUMNS]
        yield Table("Other sources, in percent", header, rows, prose=(0, 1))
        rows = [[n, r.name, *_category_cells(r)] for n, own in sources for r in own.categories]
        header = ["Source", "Category", *_CATEGORY_COLUMNS]
        yield Table("Categories on other sources, in percent", header, rows, prose=(0, 1))


def _task_cells(result: TaskResult) -> list[str]:
    # With one label in the truth, macro-F1 would only be that label's recall in another guise.
    has_two_labels = sum(each.rows > 0 for each in result.classes.values()) > 1
    return [
        f"{result.rows:,}",
        interval(result.macro_f1) if has_two_labels else "-",
        percent(result.accuracy),
        decimal(result.calibration_error),
        percent(result.own_route.value),
        percent(1 - result.not_judged / result.rows),
        f"{result.not_judged:,}",
    ]


def _category_cells(result: CategoryResult) -> list[str]:
    return [
        f"{result.rows:,}",
        f"{result.positives:,}",
        percent(result.precision),
        percent(result.recall),
        percent(result.curve.average_precision if result.curve else None),
        decimal(result.calibration_error),
        f"{result.not_judged:,}",
    ]


def _uncertain_table(results: Results) -> Table:
    rows = [[each.name, f"{each.rows:,}", percent(each.accuracy)] for each in results.tasks]
    notes = ["They were drawn for being hard, so every other figure is of the random rows alone."]
    return Table("The least certain posts, in percent", ["Task", "Rows", "Accuracy"], rows, notes)
