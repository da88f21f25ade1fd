"""What the large model and `--escalate-to large` gain and cost, on a sample that a CPU can manage.

python -m benchmarks.large DATA [--part dev] [--rows 300]    # DATA is a folder of labelled posts
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from tactful import Moderator
from tactful.models.datasets.readers import read_dataset
from tactful.models.datasets.templates import sentences
from tactful.models.evaluation.scores import answers_of, macro_f1_by_group

SETTINGS = {
    "built-in": {},
    "--escalate-to large": {"escalate_to": "large"},
    "large": {"model": "large"},
}
KINDS = ("harmless_mention", "negated_abuse", "counter_speech", "group_abuse", "threat")


def sample_by(rows, key, count):
    groups, rng = defaultdict(list), random.Random(0)
    for row in rows:
        groups[key(row)].append(row)
    return [row for own in groups.values() for row in rng.sample(own, min(count, len(own)))]


def measure(options, posts, frames):
    moderator = Moderator.load(cache_size=0, threads=1, **options)
    started = time.process_time()
    verdicts = moderator.moderate([row.text for row in posts])
    speed = len(posts) / (time.process_time() - started)
    scores = macro_f1_by_group(posts, list(map(answers_of, verdicts)), ["a"])
    right = defaultdict(list)
    for row, verdict in zip(frames, moderator.moderate([row.text for row in frames]), strict=True):
        right[row.kind].append(verdict.offense == row.a)
    shares = [fmean(scores.values()), *(fmean(right[kind]) for kind in KINDS)]
    return [f"{speed:,.0f}", *(f"{100 * share:.1f}" for share in shares)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--rows", type=int, default=300, help="of each language")
    args = parser.parse_args()
    labelled = [row for row in getattr(read_dataset(args.data), args.part) if row.a]
    posts = sample_by(labelled, lambda row: row.lang, args.rows)
    frames = sample_by(
        (row for row in sentences(args.part) if row.kind in KINDS), lambda row: row.frame, 1
    )
    print(f"{len(posts):,} posts, and {len(frames):,} model-labelled sentences\n")
    print(f"| Model | Posts per CPU second | Mean macro-F1 | {' | '.join(KINDS)} |")
    print("| --- " * (3 + len(KINDS)) + "|")
    for name, options in SETTINGS.items():
        print(f"| {name} | {' | '.join(measure(options, posts, frames))} |", flush=True)


if __name__ == "__main__":
    main()
