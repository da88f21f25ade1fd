"""`tactful train`."""

import argparse
import logging

from tactful.cli.flags import add_flags, read_flags
from tactful.errors import UsageError
from tactful.models.training.recipes.registry import RECIPES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list", action="store_true", help="name the recipes and exit")
    recipes = parser.add_subparsers(title="recipes", metavar="RECIPE", dest="recipe")
    for name, recipe in RECIPES.items():
        flags = recipes.add_parser(name, help=recipe.summary, description=recipe.summary)
        # The `recipe` setting is the name that chose this parser.
        add_flags(flags, recipe.settings, skip=["recipe"], presets=recipe.presets)


def run(args: argparse.Namespace) -> int:
    if args.list:
        for name, recipe in RECIPES.items():
            print(f"{name:<20}{recipe.summary}")
        return 0
    if args.recipe is None:
        raise UsageError("Name a recipe. `tactful train --list` shows them.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tactful").setLevel(logging.INFO)
    recipe = RECIPES[args.recipe]
    recipe.train(read_flags(args, recipe.settings))
    return 0
