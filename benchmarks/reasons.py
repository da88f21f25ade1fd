"""Whether removing a verdict's top span lowers its score more than removing a random word.

    python -m benchmarks.reasons LABELS [--part dev] [--rows 300] [--model FOLDER]

Each shortened post goes through `Moderator.moderate` anew, with detection. The random word may be
the top span itself. Exit 1 unless the top span wins in every language, at 95% confidence.
"""

import argparse
import random
import re
import sys
from pathlib import Path

import numpy as np

from tactful import Moderator
from tactful.models.evaluation.judging import RowOptions, read_held_out


def removals(moderator, text, rng):
    """The OFF score, then the same without the top span and without a random word."""
    explanation = moderator.explain(text)
    top = next(((span["start"], span["end"]) for span in explanation.spans), (0, 0))
    any_word = rng.choice(list(re.finditer(r"\S+", text))).span()
    shortened = moderator.moderate([text[:start] + text[end:] for start, end in (top, any_word)])
    verdicts = [explanation.verdict, *shortened]
    return [(verdict.scores["OFF"] or 0, verdict.offense == "OFF") for verdict in verdicts]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path, help="a labelled file, or a folder for its test part")
    parser.add_argument("--part", choices=["dev", "test"])
    parser.add_argument("--rows", type=int, default=300, help="most OFF rows of each language")
    parser.add_argument("--model")
    args = parser.parse_args()
    rows, source = read_held_out(args.labels, RowOptions(part=args.part), folder_part="test")
    moderator, rng = Moderator.load(args.model), random.Random(0)

    print(f"{moderator.model_id} on {source}\n")
    print(
        "| Language | Posts | Fall without the top span | Without a random word"
        " | Difference (95%) | No longer OFF: top span | Random word |"
    )
    print("| --- " * 7 + "|")
    wins = []
    for language in sorted({row.lang for row in rows}, key=str):
        texts = [row.text for row in rows if row.lang == language and row.a == "OFF"]
        texts = rng.sample(texts, min(args.rows, len(texts)))
        verdicts = moderator.moderate(texts)
        caught = [text for text, v in zip(texts, verdicts, strict=True) if v.offense == "OFF"]
        if len(caught) < 2:
            continue
        scores, flagged = np.array([removals(moderator, text, rng) for text in caught]).T
        top, chance = scores[0] - scores[1:]
        gain = top - chance
        margin = 1.96 * gain.std(ddof=1) / np.sqrt(len(gain))
        wins.append(gain.mean() > margin)
        print(
            f"| {language or 'any'} | {len(caught)} | {top.mean():.2f} | {chance.mean():.2f}"
            f" | {gain.mean():.2f} ± {margin:.2f}"
            f" | {1 - flagged[1].mean():.0%} | {1 - flagged[2].mean():.0%} |"
        )
    return 0 if wins and all(wins) else 1


if __name__ == "__main__":
    sys.exit(main())
