"""`tactful compare`: which labels change between two models or two policies."""

import argparse
from pathlib import Path

from pydantic import Field

from tactful.cli import reporting
from tactful.cli.flags import add_flags, read_flags
from tactful.errors import UsageError
from tactful.events import EventOptions
from tactful.events.batches import for_each_batch
from tactful.files.lines import Format, check_input
from tactful.models.evaluation.comparison import Comparison
from tactful.models.options import ModeratorOptions
from tactful.models.policy.file import preset_names
from tactful.posts import Post


class CompareOptions(EventOptions, ModeratorOptions):
    model: str | None = Field(
        default=None, description="the model of a side that is a policy or `default`"
    )
    policy_a: Path | None = Field(default=None, description="a policy for model A")
    policy_b: Path | None = Field(default=None, description="a policy for model B")
    route_a: list[str] = Field(default=[], description="as --route, for A alone")
    route_b: list[str] = Field(default=[], description="as --route, for B alone")
    format: Format | None = Field(default=None, description="as for `tactful classify`")
    show: int = Field(default=20, ge=0, description="most changed posts to list")


def configure(parser: argparse.ArgumentParser) -> None:
    side = "a model folder, a Hugging Face id, a policy file, a preset or `default`"
    parser.add_argument("a", metavar="A", help=f"what runs now: {side}")
    parser.add_argument("b", metavar="B", help="what would replace it")
    parser.add_argument("file", type=Path, metavar="FILE", help="posts, as for `tactful classify`")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    add_flags(parser, CompareOptions, skip=("policy", "include_spans", "keep_field"))


def run(args: argparse.Namespace) -> int:
    options = read_flags(args, CompareOptions)
    format = check_input(args.file, options.format)
    sides = {
        "a": _side(args, args.a, options.policy_a, [*options.route, *options.route_a]),
        "b": _side(args, args.b, options.policy_b, [*options.route, *options.route_b]),
    }
    a, b = map(reporting.load_moderator, sides.values())
    comparison = Comparison(options.show)

    def add(posts: list[Post]) -> None:
        comparison.add(a.moderate(posts), b.moderate(posts))

    rejected = for_each_batch(args.file, format, options, add)
    names = {"a": _describe(a.model_id, sides["a"]), "b": _describe(b.model_id, sides["b"])}
    if args.json:
        reporting.print_json(names | comparison.to_dict())
    else:
        reporting.print_tables([f"A: {names['a']}", f"B: {names['b']}"], comparison.tables())
    return 1 if rejected else 0


def _side(
    args: argparse.Namespace, given: str, policy: Path | None, routes: list[str]
) -> ModeratorOptions:
    model = {}
    is_preset = given in preset_names() and not Path(given).is_dir()
    if is_preset or Path(given).is_file() or given.endswith(".json"):
        if policy:
            raise UsageError(f"{given} is a policy, so its side cannot take {policy} too")
        policy = Path(given)
    elif given != "default":
        model = {"model": given}
    return read_flags(args, ModeratorOptions, policy=policy, route=routes, **model)


def _describe(model_id: str, side: ModeratorOptions) -> str:
    return ", ".join([model_id, *side.route, *([f"policy {side.policy}"] if side.policy else [])])
