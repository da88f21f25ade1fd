"""`tactful calibrate`: fit thresholds to a user's own labels, and write them as a policy."""

import argparse
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import Field

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.errors import DataError, TactfulError, UsageError
from tactful.models.evaluation.calibration.policy_fitting import Calibration, Targets, fit_policy
from tactful.models.evaluation.judging import RowOptions, judge, read_held_out
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import Policy


class CalibrateOptions(ModeratorOptions, RowOptions, Targets):
    out: Path = Field(
        default=Path("policy.json"), description="the policy to write (default: policy.json)"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a labelled file, or a folder for its dev part"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    unused = ModeratorOptions.model_fields.keys() - {"model", "route", "device", "threads"}
    add_flags(parser, CalibrateOptions, skip=unused)


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, CalibrateOptions)
    _check_destination(options.out, args.data)
    rows, source = read_held_out(args.data, options, folder_part="dev")
    if not (rows := [row for row in rows if row.a]):
        raise DataError(f"{source} has no OFF or NOT labels")
    moderator = reporting.load_moderator(options)
    moderate = partial(reporting.moderate_with_progress, moderator)
    verdicts = judge(moderate, rows, hint=options.language_hint)
    calibration = fit_policy(rows, verdicts, moderator.rules, options)

    if policy := calibration.policy():
        try:
            policy.write(options.out)
        except OSError as error:
            raise TactfulError(f"cannot write {options.out}: {error.strerror}") from None
    if args.json:
        reporting.print_json(_as_json(calibration, options.out if policy else None))
    else:
        reporting.print_tables([f"{moderator.model_id} on {source}"], [calibration.table()])
    if not policy:
        raise TactfulError("the targets could not be met in any language, so no policy was written")
    print(f"Wrote {options.out}. Serve it with --policy {options.out}", file=sys.stderr)
    return 0


def _check_destination(out: Path, data: Path) -> None:
    reporting.check_output("--out", out, data)
    if out.exists():
        try:
            Policy.read(out)
        except UsageError:
            raise UsageError(f"--out: {out} exists, and only a policy is ever replaced") from None


def _as_json(calibration: Calibration, written: Path | None) -> dict[str, object]:
    return {
        "policy": written and str(written),
        "not_judged": calibration.not_judged,
        "copies": calibration.copies,
        "languages": {
            code: asdict(each) | {"rule": each.rule and each.rule.model_dump()}
            for code, each in calibration.languages.items()
        },
        "notes": calibration.table().notes,
    }
