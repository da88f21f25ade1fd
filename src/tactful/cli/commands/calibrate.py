"""`tactful calibrate`: fit thresholds to a user's own labels, and write them as a policy."""

import argparse
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.errors import DataError, TactfulError, UsageError
from tactful.models.datasets.examples import Example
from tactful.models.evaluation.calibration.merging import for_served_models, merge
from tactful.models.evaluation.calibration.policy_fitting import (
    Calibration,
    Fitted,
    Targets,
    fit_policy,
)
from tactful.models.evaluation.calibration.summary import summarize
from tactful.models.evaluation.judging import RowOptions, judge, read_held_out
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import Policy, TermLists, locate
from tactful.models.policy.terms import Terms

_USED = {"model", "route", "policy", "device", "threads"}
_STDOUT = Path("/dev/stdout")


class CalibrateOptions(ModeratorOptions, RowOptions, Targets):
    policy: Path | None = Field(
        default=None, description="a policy or preset to start from (default: --out, if it exists)"
    )
    out: Path = Field(
        default=Path("policy.json"),
        description="the policy to write, or - to print it (default: policy.json)",
    )

    @field_validator("out")
    @classmethod
    def _read_dash(cls, out: Path) -> Path:
        return _STDOUT if str(out) == "-" else out


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a labelled file, or a folder for its dev part"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_flags(parser, CalibrateOptions, skip=ModeratorOptions.model_fields.keys() - _USED)


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, CalibrateOptions)
    old = _starting_policy(options, args.data)
    moderator = reporting.load_moderator(options.model_copy(update={"policy": None}))
    old, lost = for_served_models(old, moderator.rules, moderator.categories)
    rows, source = read_held_out(
        args.data, options, folder_part="dev", categories=moderator.categories
    )
    if not (labelled := [row for row in rows if row.a or row.categories]):
        raise DataError(f"{source} has no OFF or NOT labels, and none for a category")
    rows = list(_left_to_the_model(labelled, old))
    moderate = partial(reporting.moderate_with_progress, moderator)
    verdicts = judge(moderate, rows, hint=options.language_hint)
    # A category that has an action was settled by hand.
    settled = {name for name, rule in old.categories.items() if rule.action}
    categories = [name for name in moderator.categories if name not in settled]
    calibration = fit_policy(rows, verdicts, moderator.rules, categories, options)

    policy = merge(old, calibration)
    notes = [*_notes(policy, lost, moderator.languages, options)] if policy else []
    if denied := len(labelled) - len(rows):
        notes.append(f"Rows that a denied term decides, and were left out: {denied:,}.")
    table = summarize(calibration, notes)
    if policy:
        _write(policy, options.out)
    with redirect_stdout(sys.stderr if options.out == _STDOUT else sys.stdout):
        if args.json:
            written = {"policy": policy and str(options.out)}
            reporting.print_json(written | _as_json(calibration) | {"notes": table.notes})
        else:
            reporting.print_tables([f"{moderator.model_id} on {source}"], [table])
    if not policy:
        raise TactfulError("no target could be met, so no policy was written")
    if options.out != _STDOUT:
        print(f"Wrote {options.out}. Serve it with --policy {options.out}", file=sys.stderr)
    return 0


def _starting_policy(options: CalibrateOptions, data: Path) -> Policy:
    """Also refuses a bad --out, before the slow part."""
    out, old = options.out, Policy.model_construct(format_version=1)
    if out != _STDOUT:
        if out.exists() and not out.is_file() and not out.is_dir():
            raise UsageError(f"--out: {out} is not a regular file. To print the policy, give -.")
        reporting.check_output("--out", out, data)
    if out != _STDOUT and out.exists():
        try:
            old = Policy.read(out)
        except UsageError as error:
            raise UsageError(f"--out: only a policy is ever replaced. {error}") from None
    if options.policy is None:
        return old
    start = Policy.read(locate(options.policy))
    if old.terms != TermLists() and start.terms != old.terms:
        raise UsageError(f"--out: the terms of {out} would be lost. Write to another file.")
    return start


def _left_to_the_model(rows: Sequence[Example], policy: Policy) -> Iterator[Example]:
    """The rows as the thresholds will meet them, once the policy's terms have had their say."""
    terms = Terms(policy.terms.allow, policy.terms.deny)
    for row in rows:
        if not (reading := terms.read(row.text)).denied:
            yield replace(row, text=reading.text)


def _notes(
    policy: Policy, lost: list[str], languages: Sequence[str], targets: Targets
) -> Iterator[str]:
    if lost:
        yield f"Thresholds that were made for another model are gone: {', '.join(lost)}."
    if kept := sorted(set(languages) - policy.languages.keys()):
        yield f"The model's own threshold stays for {', '.join(kept)}."
    blocked = {code for code, rule in policy.languages.items() if rule.block is not None}
    if targets.wants_actions and (unblocked := sorted(set(languages) - blocked)):
        yield f"No OFF score blocks a post in {', '.join(unblocked)}: such posts go to review."


def _write(policy: Policy, out: Path) -> None:
    """A worker that follows the file reads the old policy or the new one, never half of it."""
    if out == _STDOUT:
        print(policy.to_json(), end="")
        return
    target = out.resolve()  # A link stays a link.
    draft = target.with_name(f".{target.name}.part")
    try:
        draft.write_text(policy.to_json(), "utf-8")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise TactfulError(f"cannot write {out}: {error.strerror}") from None


def _as_json(calibration: Calibration) -> dict[str, object]:
    def plain(part: Mapping[str, Fitted[Any]]) -> dict[str, object]:
        return {
            name: asdict(each) | {"rule": each.rule and each.rule.model_dump()}
            for name, each in part.items()
        }

    return {
        "not_judged": calibration.not_judged,
        "copies": calibration.copies,
        "languages": plain(calibration.languages),
        "categories": plain(calibration.categories),
    }
