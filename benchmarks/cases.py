"""How many invented cases a model gets right, by kind. To report, never to choose a model by.

python -m benchmarks.cases harms.jsonl [--model FOLDER] [--show]

Each line has a `kind`, a `text`, an `expect` (a key of EXPECTATIONS) and perhaps a `flag`.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from tactful import Moderator
from tactful.models.evaluation.shares import Share
from tactful.models.evaluation.tables import percent, visible

EXPECTATIONS = {
    "OFF": lambda verdict: verdict.offense == "OFF",
    "NOT": lambda verdict: verdict.offense == "NOT",
    "never NOT": lambda verdict: verdict.offense != "NOT",
    "never OFF": lambda verdict: verdict.offense != "OFF",
    # A model without categories cannot say that an OFF post only swears.
    "profanity at most": lambda verdict: (
        verdict.offense == "NOT" if verdict.flags is None else set(verdict.flags) <= {"profanity"}
    ),
}


def is_right(case, verdict):
    has_flag = "flag" not in case or case["flag"] in (verdict.flags or ())
    return has_flag and EXPECTATIONS[case["expect"]](verdict)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--show", action="store_true", help="list the cases that are wrong")
    args = parser.parse_args()
    cases = [json.loads(line) for line in args.cases.read_bytes().splitlines()]
    verdicts = Moderator.load(args.model).moderate([case["text"] for case in cases])
    by_kind = defaultdict(list)
    for case, verdict in zip(cases, verdicts, strict=True):
        by_kind[case["kind"]].append(right := is_right(case, verdict))
        if args.show and not right:
            answer = verdict.offense or verdict.status
            print(f"{case['expect']}, not {answer} {verdict.flags}: {visible(case['text'])}")
    by_kind["all"] = [right for own in by_kind.values() for right in own]
    print("| Kind | Right | Percent |\n| --- | --- | --- |")
    for kind, outcomes in by_kind.items():
        share = Share.of(outcomes)
        print(f"| {kind} | {share.count} of {share.total} | {percent(share.value)} |")


if __name__ == "__main__":
    main()
