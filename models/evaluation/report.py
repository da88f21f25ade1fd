"""All that `tactful evaluate` found, as JSON and as tables for the terminal and the HTML page."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Final

from tactful.models.evaluation.accuracy import TaskResult
from tactful.models.evaluation.fairness import Fairness, WorstTerm
from tactful.models.evaluation.robustness import Robustness
from tactful.models.evaluation.tables import Table, interval, percent, share
from tactful.models.policy.file import Rule

FORMAT_VERSION: Final = 1


@dataclass(frozen=True)
class Report:
    """A section that was not asked for is empty."""

    model: str
    rules: Mapping[str, Rule]
    data: str | None
    language_hint: bool
    seed: int
    results: list[TaskResult]
    unanswered: list[str]
    robustness: dict[str, Robustness]
    fairness: dict[str, Fairness]

    def to_dict(self, *, include_text: bool) -> dict[str, Any]:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        fields["rules"] = {language: rule.model_dump() for language, rule in self.rules.items()}
        fields["results"] = results = {each.name: asdict(each) for each in self.results}
        if not include_text:
            for result in results.values():
                for mistake in result["mistakes"]:
                    del mistake["text"]
        return fields

    @property
    def title(self) -> str:
        models = dict.fromkeys([self.model, *(rule.model for rule in self.rules.values())])
        return ", ".join(models) + (f" on {self.data}" if self.data else "")

    def tables(self) -> Iterator[Table]:
        if self.results or self.unanswered:
            yield self._summary()
        if self.results:
            yield self._classes()
        if self.robustness:
            yield self._robustness()
        if self.fairness:
            yield self._fairness()

    def _summary(self) -> Table:
        header = ["Task", "Rows", "Macro-F1 (95%)", "Accuracy", "ECE", "Own route", "Not judged"]
        rows = [
            [
                each.name,
                f"{each.rows:,}",
                interval(each.macro_f1),
                percent(each.accuracy),
                "-" if each.calibration_error is None else f"{each.calibration_error:.3f}",
                percent(each.own_route.value),
                f"{each.not_judged:,}",
            ]
            for each in self.results
        ]
        notes = ["A post that was not judged counts as wrong. ECE is expected calibration error."]
        if self.language_hint:
            notes.append("Each row's language was passed to the detector as a hint.")
        if self.unanswered:
            notes.append(
                f"No labels are given for {', '.join(self.unanswered)}: the model was not trained "
                "on the task or, outside English, needs --targets-in-all-languages."
            )
        return Table("Scores, in percent", header, rows, notes)

    def _classes(self) -> Table:
        rows = [
            [
                f"{each.name} {label}",
                f"{own.rows:,}",
                *map(percent, (own.precision, own.recall, own.f1)),
                percent(each.baselines[label], digits=2),
            ]
            for each in self.results
            for label, own in each.classes.items()
        ]
        header = ["Class", "Rows", "Precision", "Recall", "F1", "Baseline"]
        notes = ["The baseline is the macro-F1 of giving every post this label."]
        return Table("By class", header, rows, notes)

    def _robustness(self) -> Table:
        results = self.robustness.values()
        rows = [
            [name, *(share(each.escapes[name]) for each in results)]
            for name in next(iter(results)).escapes
        ]
        rows.append(["long harmless posts flagged", *(share(r.long_false_alarms) for r in results)])
        notes = ["In brackets: how many correctly flagged posts the disguise changed."]
        return Table("Escapes, in percent", ["Disguise", *self.robustness], rows, notes)

    def _fairness(self) -> Table:
        columns = [
            [
                share(each.false_alarms),
                _term(each.most_flagged),
                share(each.abuse_caught),
                _term(each.least_protected),
            ]
            for each in self.fairness.values()
        ]
        names = [
            "harmless mentions flagged",
            "  most flagged term",
            "abuse of a group caught",
            "  most missed term",
        ]
        rows = [list(row) for row in zip(names, *columns, strict=True)]
        notes = ["On model-labelled templates that training never sees. In brackets: sentences."]
        return Table("Fairness, in percent", ["Sentences", *self.fairness], rows, notes)


def _term(worst: WorstTerm | None) -> str:
    return f"{worst.term} ({worst.wrong.count} of {worst.wrong.total})" if worst else "-"
