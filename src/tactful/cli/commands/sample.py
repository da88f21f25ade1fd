"""`tactful sample`: draw posts for people to label, from a file or the verdict topic."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.errors import DataError, UsageError
from tactful.events import EventOptions
from tactful.events.batches import for_each_batch
from tactful.files.columns import ID, TEXT, Column
from tactful.files.lines import STDIN, BadRow, Format, check_input
from tactful.files.spreadsheet import from_cell, write_table
from tactful.files.tables import Row, read_rows
from tactful.labels import HARMS, OFFENSE
from tactful.models.datasets.columns import holds_verdict
from tactful.models.datasets.sampling import Candidate, Sampler, score_in, sheet
from tactful.models.options import ModeratorOptions
from tactful.posts import Post
from tactful.worker.repair.offset_ranges import TimeRange
from tactful.worker.security.connection import ConnectionSettings
from tactful.worker.settings import WorkerSettings

_TOPIC_FLAGS = {
    *ConnectionSettings.model_fields,
    *(name for name in WorkerSettings.model_fields if name.startswith("schema_registry")),
    "connect_timeout",
}
_SCORING_FLAGS = ("model", "route", "policy")
# The first finds a table's header, whether it holds verdicts with no text or posts with no verdict.
_VERDICT_COLUMNS = (
    Column("header", (("offense",), *TEXT.names)),
    TEXT._replace(required=False),
    ID,
)


class SampleOptions(EventOptions, ModeratorOptions, TimeRange):
    topic: str | None = Field(default=None, description="draw from this topic of verdicts")
    out: Path = Field(
        default=Path("reviews.xlsx"), description="a new .xlsx or .csv file (default: reviews.xlsx)"
    )
    rows: int = Field(default=400, ge=1, le=100_000, description="posts to draw")
    random_share: float = Field(
        default=0.5, ge=0, le=1, description="share drawn at random; only these give estimates"
    )
    categories: bool = Field(default=False, description="add an empty column for each category")
    format: Format | None = Field(default=None, description="as for `tactful classify`")
    seed: int = Field(default=0, ge=0, description="another one draws other random posts")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="posts, or verdicts with their text"
    )
    add_flags(parser, SampleOptions, skip=("include_text", "include_spans", "all_levels"))
    add_flags(parser, WorkerSettings, skip=WorkerSettings.model_fields.keys() - _TOPIC_FLAGS)


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, SampleOptions)
    _check(args.file, options)
    sampler = Sampler(options.rows, options.random_share, options.seed)
    if options.topic:
        from tactful.cli.sample_topic import VerdictTopic  # Not for --help: it loads aiokafka.

        _refuse_unused(options, {*_SCORING_FLAGS, "keep_field"})
        topic = VerdictTopic(read_flags(args, WorkerSettings), options.topic)
        unreadable = topic.add_to(sampler, options)
        picks = sampler.picks()
        topic.fetch_texts([pick.candidate for pick in picks])
    else:
        unreadable = _add_file(sampler, args.file, options)
        picks = sampler.picks()
    if not picks:
        raise DataError(f"{options.topic or args.file} has no posts to draw from")
    if lost := sum(not pick.candidate.text for pick in picks):
        picks = [pick for pick in picks if pick.candidate.text]
        problem = (
            f"the text of {lost:,} drawn posts was not found. If they have expired, give a later "
            "--since. Give the same --text-field as the worker, if it has one."
        )
        if not picks:
            raise DataError(problem)
        print(problem, file=sys.stderr)

    categories = _categories([pick.candidate for pick in picks]) if options.categories else []
    choices = {"label": OFFENSE.labels} | dict.fromkeys(categories, ("0", "1"))
    write_table(options.out, *sheet(picks, categories), choices)
    drawn = Counter(pick.drawn for pick in picks)
    print(
        f"Wrote {options.out}: {drawn['random']:,} random and {drawn['uncertain']:,} uncertain "
        f"posts, of {sampler.seen:,}. Fill `label` with OFF or NOT from the top down, then run "
        f"`tactful evaluate {options.out}`.",
        file=sys.stderr,
    )
    return 1 if unreadable else 0


def _check(file: Path | None, options: SampleOptions) -> None:
    if (file is None) == (options.topic is None):
        raise UsageError("give either a FILE or --topic")
    if file and (options.since or options.until):
        raise UsageError("--since and --until go with --topic")
    if options.out.suffix.lower() not in (".csv", ".xlsx"):
        raise UsageError(f"--out: {options.out} must end in .xlsx or .csv")
    reporting.check_output("--out", options.out)
    if options.out.exists():
        raise UsageError(f"--out: {options.out} exists, and may hold reviews. Name another file.")


def _refuse_unused(options: SampleOptions, names: set[str]) -> None:
    if given := names & options.model_fields_set:
        flag = "--" + min(given).replace("_", "-")
        raise UsageError(f"{flag} is for a file of posts: verdicts are drawn as they stand")


def _categories(candidates: Sequence[Candidate]) -> list[str]:
    """Those of the model that gave the verdicts, where they name them."""
    named = (each.record.get("categories") for each in candidates)
    return list(next((each for each in named if each and isinstance(each, dict)), HARMS.categories))


def _add_file(sampler: Sampler, path: Path, options: SampleOptions) -> int:
    """Verdicts are taken as they are, and posts are scored. Returns the number of bad rows."""
    format = check_input(path, options.format)
    if _holds_verdicts(path, format):
        _refuse_unused(options, {*_SCORING_FLAGS, *EventOptions.model_fields})
        return _add_verdict_file(sampler, path, format)
    moderator = reporting.load_moderator(options)

    def add(posts: list[Post]) -> None:
        for post, verdict in zip(posts, moderator.moderate(posts), strict=True):
            sampler.add(Candidate(verdict.to_dict(), post.id, post.text, verdict.scores["OFF"]))

    return for_each_batch(path, format, options, add)


def _holds_verdicts(path: Path, format: Format) -> bool:
    if format == "text" or not path.is_file() or path == STDIN:  # A pipe cannot be read twice.
        return False
    try:
        rows = read_rows(path, _VERDICT_COLUMNS, format)
        first = next((row for row in rows if isinstance(row, Row)), None)
    except DataError:  # Its text may be in a column that --text-field names.
        return False
    return first is not None and holds_verdict(first.record)


def _add_verdict_file(sampler: Sampler, path: Path, format: Format) -> int:
    bad = 0
    for row in read_rows(path, _VERDICT_COLUMNS, format):
        try:
            if isinstance(row, BadRow):
                raise ValueError(row.problem)
            score = score_in(row.record)
        except ValueError as error:
            print(f"{path}: line {row.number}: {error}", file=sys.stderr)
            bad += 1
            continue
        if TEXT.key not in row.cells:
            raise DataError(
                f"{path} holds verdicts without their text. Draw from the posts themselves, "
                "or make the verdicts with --include-text."
            )
        post_id, text = row.cells.get(ID.key) or str(row.number), row.cells[TEXT.key]
        if format != "jsonl":
            post_id, text = from_cell(post_id), from_cell(text)
        sampler.add(Candidate(row.record, post_id, text, score))
    return bad
