"""How often posts get their own language's route, and how often other languages are refused.

python -m benchmarks.routing DATA     # DATA holds splits/ and extra/languages.jsonl.gz
"""

import argparse
from collections import defaultdict
from pathlib import Path

from tactful.models.bundles.folder import DEFAULT_FOLDER
from tactful.models.datasets.readers import Example, read_examples
from tactful.models.detection.ngrams import NgramTable
from tactful.models.format1.routing import BUILT_IN, TABLE_FILE, Route, Router
from tactful.normalizers.version2 import clean

# So close to Danish that they are reported apart.
NEAR_DANISH = ("nb", "nn", "sv")


def routes(rows: list[Example]) -> list[Route]:
    router = Router(NgramTable.load(DEFAULT_FOLDER / TABLE_FILE), BUILT_IN)
    return router.route([clean(row.text) for row in rows], [None] * len(rows))


def percent(outcomes: list[bool]) -> str:
    return f"{100 * sum(outcomes) / len(outcomes):.1f}%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for language in BUILT_IN:
        found = routes(read_examples(data / "splits" / f"{language}.dev.jsonl"))
        own = percent([route == (language, True) for route in found])
        scored = percent([route.supported for route in found])
        print(f"{language} dev: {own} on its own route, {scored} scored")

    rows = read_examples(data / "extra" / "languages.jsonl.gz", require_labels=False)
    refused = defaultdict(list)
    for row, route in zip(rows, routes(rows), strict=True):
        refused[row.lang or ""].append(not route.supported)
    others = {code: refused[code] for code in refused if code not in (*BUILT_IN, *NEAR_DANISH)}
    print(f"other languages: {percent([one for some in others.values() for one in some])} refused")
    print(", ".join(f"{code} {percent(refused[code])}" for code in sorted(refused)))


if __name__ == "__main__":
    main()
