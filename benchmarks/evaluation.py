"""CPU seconds of `tactful evaluate` as its file grows, and how many of them are not the model's.

python -m benchmarks.evaluation DATA [--quick]    # DATA holds splits/
"""

import argparse
import contextlib
import io
import itertools
import tempfile
import time
from pathlib import Path
from unittest import mock

from tactful import Moderator
from tactful.cli.main import main as tactful
from tactful.files.spreadsheet import write_table
from tactful.models.datasets.readers import read_dataset


def seconds(path: Path) -> tuple[float, float]:
    """In all, and inside `Moderator.moderate`."""
    moderate, inside = Moderator.moderate, []

    def timed(*args):
        start = time.process_time()
        verdicts = moderate(*args)
        inside.append(time.process_time() - start)
        return verdicts

    flags = ["--threads", "1", "--by", "forum", "--html", str(path.with_suffix(".html"))]
    with mock.patch.object(Moderator, "moderate", timed), contextlib.redirect_stdout(io.StringIO()):
        start = time.process_time()
        if code := tactful(["evaluate", str(path), *flags]):
            raise SystemExit(code)
        return time.process_time() - start, sum(inside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    examples = read_dataset(args.data / "splits").train
    print("| Rows | CPU seconds | Outside the model |\n| --- | --- | --- |")
    for size in (500, 5_000) if args.quick else (500, 5_000, 50_000):
        spread = itertools.islice(examples, 0, None, max(1, len(examples) // size))
        rows = [
            (row.text, row.lang, row.a, row.b, row.c, int(row.b == "UNT"), f"forum {at // 5}")
            for at, row in zip(range(size), spread, strict=False)
        ]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "labels.csv")
            write_table(path, ["text", "lang", "label", "b", "c", "profanity", "forum"], rows)
            total, model = seconds(path)
        print(f"| {len(rows):,} | {total:.1f} | {total - model:.1f} |")


if __name__ == "__main__":
    main()
