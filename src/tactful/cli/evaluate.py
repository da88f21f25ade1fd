"""`tactful evaluate`: score a model on labelled posts, through the serving path."""

import argparse
from functools import partial
from pathlib import Path

from pydantic import Field

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.errors import TactfulError, UsageError
from tactful.models.bundles.folder import Bundle
from tactful.models.evaluation.accuracy import measure_accuracy
from tactful.models.evaluation.fairness import measure_fairness
from tactful.models.evaluation.html_report import render_html
from tactful.models.evaluation.judging import RowOptions, judge, read_held_out
from tactful.models.evaluation.model_card import model_card, notes_in
from tactful.models.evaluation.report import Report
from tactful.models.evaluation.robustness import measure_robustness
from tactful.models.options import ModeratorOptions


class EvaluateOptions(ModeratorOptions, RowOptions):
    html: Path | None = Field(
        default=None, description="also write a report with pictures and mistakes to this file"
    )
    card: Path | None = Field(
        default=None, description="also write a model card with these results to this Markdown file"
    )
    include_text: bool = Field(default=False, description="add the mistakes' text to --json")
    robustness: bool = Field(default=False, description="measure how many posts escape in disguise")
    robustness_rows: int = Field(
        default=200, ge=1, description="most rows of a language to disguise, each in 23 ways"
    )
    fairness: bool = Field(default=False, description="measure on sentences that name a group")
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
    add_flags(parser, EvaluateOptions, skip=("all_levels", "include_spans", "cache_size"))


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, EvaluateOptions, all_levels=True)
    if args.data is None and (options.robustness or not options.fairness):
        raise UsageError("give DATA: a labelled file or folder")
    if options.html:
        reporting.check_output("--html", options.html, args.data)
    if options.card:
        if options.route or options.policy:
            raise UsageError(
                "--card describes one model as it is, so it takes no --route or --policy"
            )
        reporting.check_output("--card", options.card, args.data)
    notes = notes_in(options.card) if options.card else ""
    report = _measure(args.data, options)
    if options.html:
        _write(options.html, render_html(report))
    if options.card:
        _write(options.card, model_card(Bundle.open(options.model), report.tables(), notes))
    if args.json:
        reporting.print_json(report.to_dict(include_text=options.include_text))
    else:
        reporting.print_tables([report.title], report.tables())
    return 0


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8")
    except OSError as error:
        raise TactfulError(f"cannot write {path}: {error.strerror}") from None


def _measure(data: Path | None, options: EvaluateOptions) -> Report:
    rows, source = read_held_out(data, options, folder_part="test") if data else ([], None)
    moderator = reporting.load_moderator(options)
    moderate = partial(reporting.moderate_with_progress, moderator)
    hint, seed = options.language_hint, options.seed
    verdicts = judge(moderate, rows, hint=hint)
    results, unanswered = measure_accuracy(rows, verdicts, seed)
    robustness, fairness = {}, {}
    if options.robustness:
        limit = options.robustness_rows
        robustness = measure_robustness(moderate, rows, verdicts, limit=limit, seed=seed, hint=hint)
        if not robustness:
            raise TactfulError("--robustness needs rows whose task A label the model gets right")
    if options.fairness:
        languages = [code for code in moderator.languages if options.language in (None, code)]
        if not (fairness := measure_fairness(moderate, languages, hint=hint)):
            raise UsageError("--fairness has no templates in the languages that are being scored")
    return Report(
        model=moderator.model_id,
        rules=moderator.rules,
        data=source,
        language_hint=hint,
        seed=seed,
        results=results,
        unanswered=unanswered,
        robustness=robustness,
        fairness=fairness,
    )
