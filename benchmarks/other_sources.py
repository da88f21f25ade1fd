"""Scores on posts from other sources than any labelled training row. The labels are a model's.

python -m benchmarks.other_sources POOL [--model FOLDER]    # POOL is the --unlabelled file
"""

import argparse
import random
from pathlib import Path

from tactful import Moderator
from tactful.models.datasets.disguises import DISGUISES
from tactful.models.datasets.readers import read_examples
from tactful.models.evaluation.accuracy import measure_accuracy
from tactful.models.evaluation.judging import judge
from tactful.models.evaluation.shares import Share
from tactful.models.evaluation.tables import interval, share
from tactful.models.training.recipes.default.teachers import graded


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pool", type=Path)
    parser.add_argument("--model")
    args = parser.parse_args()
    moderate, rng = Moderator.load(args.model).moderate, random.Random(0)
    held_out = graded(read_examples(args.pool, require_labels=False)).test
    print("| Language | Rows | Macro-F1 | Misspelt abuse caught |\n| --- | --- | --- | --- |")
    for language in sorted({row.lang for row in held_out}):
        rows = [row for row in held_out if row.lang == language]
        results, _ = measure_accuracy(rows, judge(moderate, rows))
        misspelt = [DISGUISES["misspelt"](r.text, language, rng) for r in rows if r.a == "OFF"]
        caught = Share.of(verdict.offense == "OFF" for verdict in moderate(misspelt))
        print(f"| {language} | {len(rows)} | {interval(results[0].macro_f1)} | {share(caught)} |")


if __name__ == "__main__":
    main()
