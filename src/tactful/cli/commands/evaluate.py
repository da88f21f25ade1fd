"""`tactful evaluate`: score a model on labelled posts, through the serving path."""

import argparse
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.errors import DataError, TactfulError, UsageError
from tactful.labels import HARMS
from tactful.models.bundles.folder import Bundle
from tactful.models.datasets.readers import Example, read_examples
from tactful.models.evaluation.actions import measure_actions
from tactful.models.evaluation.html_report import render_html
from tactful.models.evaluation.judging import RowOptions, Source, judge, read_source
from tactful.models.evaluation.model_card import model_card, notes_in
from tactful.models.evaluation.report import Report, Results
from tactful.models.evaluation.stress.fairness import measure_fairness
from tactful.models.evaluation.stress.other_languages import measure_other_languages
from tactful.models.evaluation.stress.robustness import measure_robustness
from tactful.models.options import ModeratorOptions
from tactful.posts import Verdict

_Judged = tuple[Sequence[Example], Sequence[Verdict]]


class EvaluateOptions(ModeratorOptions, RowOptions):
    html: Path | None = Field(
        default=None, description="also write a report with pictures and mistakes to this file"
    )
    card: Path | None = Field(
        default=None, description="also write a model card with these results to this Markdown file"
    )
    include_text: bool = Field(default=False, description="add the mistakes' text to --json")
    by: list[str] = Field(default=[], description="break the results down by this column")
    sources: list[Path] = Field(default=[])
    source_rows: int = Field(default=2500, ge=1, description="most rows of each of --sources")
    other_languages: Path | None = Field(
        default=None, description="posts with a lang: how many in unserved languages come out NOT"
    )
    robustness: bool = Field(default=False, description="measure how many posts escape in disguise")
    robustness_rows: int = Field(
        default=200, ge=1, description="most rows of a language to disguise"
    )
    fairness: bool = Field(default=False, description="measure on held-out sentences of each kind")
    seed: int = Field(default=0, ge=0, description="for the bootstrap and the disguises")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help="a labelled file, or a folder for its test part; --fairness alone needs none",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument(
        "--sources",
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="more labelled files, each reported apart",
    )
    unused = ("all_levels", "include_spans", "cache_size")
    add_flags(parser, EvaluateOptions, skip=("sources", *unused))


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, EvaluateOptions, all_levels=True)
    needs_rows = options.robustness or options.sources or options.by
    if args.data is None and (needs_rows or not (options.fairness or options.other_languages)):
        raise UsageError("give DATA: a labelled file or folder")
    inputs = (args.data, options.other_languages, *options.sources)
    if options.html:
        reporting.check_output("--html", options.html, *inputs)
    if options.card:
        if options.route or options.policy:
            raise UsageError(
                "--card describes one model as it is, so it takes no --route or --policy"
            )
        reporting.check_output("--card", options.card, *inputs)
    notes = notes_in(options.card) if options.card else ""
    report = _measure(args.data, options)
    if options.html:
        _write(options.html, render_html(report))
    if options.card:
        _write(options.card, model_card(Bundle.open(options.model), report.tables(), notes))
    if args.json:
        reporting.print_json(report.to_dict(include_text=options.include_text))
    else:
        by_column = report.actions.column_tables() if report.actions else ()
        reporting.print_tables([report.title], [*report.tables(), *by_column])
    return 0


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8")
    except OSError as error:
        raise TactfulError(f"cannot write {path}: {error.strerror}") from None


def _measure(data: Path | None, options: EvaluateOptions) -> Report:
    moderator = reporting.load_moderator(options)
    moderate = partial(reporting.moderate_with_progress, moderator)
    categories, hint, seed = list(moderator.categories), options.language_hint, options.seed
    main, sources = _read(data, options, categories)
    unserved = _read_unserved(options.other_languages, moderator.languages)

    def judged(rows: Sequence[Example]) -> _Judged:
        return rows, judge(moderate, rows, hint=hint)

    def results(rows_and_verdicts: _Judged) -> Results:
        return Results.measure(*rows_and_verdicts, categories, seed)

    own = judged(main.rows)
    others = {name: judged(rows) for name, rows in sources.items()}
    report = Report(
        model=moderator.model_id,
        policy=moderator.policy_id,
        rules=moderator.rules,
        data=main.description or None,
        language_hint=hint,
        seed=seed,
        main=results(own),
        actions=measure_actions(*own, moderator.rules, options.by),
        uncertain=results(judged(main.uncertain)) if main.uncertain else None,
        sources={name: results(each) for name, each in others.items()},
    )
    if options.robustness:
        rows, verdicts = _with_new_languages(own, others.values())
        limit = options.robustness_rows
        report.robustness = measure_robustness(
            moderate, rows, verdicts, limit=limit, seed=seed, hint=hint, unserved=unserved
        )
        if not report.robustness:
            raise TactfulError("--robustness needs rows whose task A label the model gets right")
    if options.fairness:
        languages = [code for code in moderator.languages if options.language in (None, code)]
        part = options.part or "test"
        report.fairness = measure_fairness(moderate, languages, categories, part=part, hint=hint)
        if not report.fairness:
            raise UsageError("--fairness has no sentences in the languages that are being scored")
    if unserved:
        report.other_languages = measure_other_languages(moderate, unserved, hint=hint)
    return report


def _read(
    data: Path | None, options: EvaluateOptions, categories: Iterable[str]
) -> tuple[Source, dict[str, list[Example]]]:
    """DATA, and the first rows of each other source by its name."""
    # The usual categories are read too, so that the report can name those that the model lacks.
    known = tuple(dict.fromkeys([*categories, *HARMS.categories]))
    read = partial(read_source, options=options, folder_part="test", categories=known)
    main = read(data, cells=options.by) if data else Source([], [], "")
    for column in options.by:
        if not any(row.a and column in row.cells for row in main.rows):
            raise UsageError(f"--by: no row labelled OFF or NOT has a column named {column!r}")
    names = [Path(path.name.removesuffix(".gz")).stem for path in options.sources]
    if len(set(names)) < len(names):
        names = list(map(str, options.sources))
    rows = (read(path).rows[: options.source_rows] for path in options.sources)
    return main, dict(zip(names, rows, strict=True))


def _read_unserved(path: Path | None, served: Sequence[str]) -> list[Example]:
    if path is None:
        return []
    rows = read_examples(path, require_labels=False)
    if not (rows := [row for row in rows if row.lang and row.lang not in served]):
        raise DataError(f"--other-languages: no row of {path} names a language that is not served")
    return rows


def _with_new_languages(main: _Judged, others: Iterable[_Judged]) -> _Judged:
    """Other sources add only the languages that DATA lacks, so they change none of its figures."""
    rows, verdicts = list(main[0]), list(main[1])
    covered = {row.lang for row in rows}
    for source in others:
        for row, verdict in zip(*source, strict=True):
            if row.lang and row.lang not in covered:
                rows.append(row)
                verdicts.append(verdict)
    return rows, verdicts
