"""What each preset does with labelled posts: the shares that it allows, reviews and blocks.

python -m benchmarks.presets DATA... [--quick]     # the dev part of each labelled file
"""

import argparse
import random
from collections import Counter, defaultdict
from pathlib import Path

from tactful import Moderator
from tactful.models.datasets.readers import Example, read_dataset
from tactful.models.policy.file import preset_names

ACTIONS = ("allow", "review", "block")


def group_of(row: Example) -> str | None:
    """A post counts under its gravest category."""
    held = {name for name, share in row.categories.items() if share >= 0.5}
    graver_first = ("self_harm", "threat", "hate", "sexual", "insult", "profanity")
    return next((name for name in graver_first if name in held), "NOT" if row.a == "NOT" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--quick", action="store_true", help="150 posts of each kind, not 2,000")
    args = parser.parse_args()
    groups = defaultdict(list)
    for path in args.data:
        for row in read_dataset(path).dev:
            if group := group_of(row):
                groups[group].append(row.text)
    most = 150 if args.quick else 2_000
    print("preset     labelled     posts  allow review  block")
    for preset in preset_names():
        moderator = Moderator.load(policy=preset)
        for group, every in sorted(groups.items()):
            texts = random.Random(0).sample(every, min(most, len(every)))
            counts = Counter(verdict.action for verdict in moderator.moderate(texts))
            shares = "".join(f"{counts[action] / len(texts):>7.0%}" for action in ACTIONS)
            print(f"{preset:<10} {group:<10} {len(texts):>7}{shares}")


if __name__ == "__main__":
    main()
