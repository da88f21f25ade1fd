"""How often served languages are judged and others are cleared, and what the text stages cost.

python -m benchmarks.routing DATA [--quick]     # DATA holds splits/, more/ and extra/
"""

import argparse
import gzip
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from tactful import Moderator, Post
from tactful.models.bundles.folder import Bundle
from tactful.models.detection.router import Router
from tactful.models.detection.spec import TABLE_FILE
from tactful.normalizers.cleaning import clean
from tactful.normalizers.profiles import make_normalizer

SHORT_WORDS = 3
BATCH = 256


def read(path: Path) -> Iterator[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        yield from map(json.loads, lines)


def dev_texts(data: Path, language: str) -> list[str]:
    if (official := data / "splits" / f"{language}.dev.jsonl").exists():
        return [row["text"] for row in read(official)]
    files = sorted((data / "more").glob(f"{language}.*.jsonl.gz"))
    return [row["text"] for path in files for row in read(path) if row["split"] == "dev"]


def shorten(text: str) -> str:
    words = text.split()
    start = max(0, len(words) - SHORT_WORDS) // 2
    return " ".join(words[start : start + SHORT_WORDS])


def percent(outcomes: list[bool]) -> str:
    return f"{100 * sum(outcomes) / len(outcomes):.1f}%"


def report_served(moderator: Moderator, texts: dict[str, list[str]]) -> None:
    print(f"language  scored  as itself  scored when cut to {SHORT_WORDS} words")
    for language, some in texts.items():
        verdicts = moderator.moderate(some)
        scored = percent([verdict.status == "scored" for verdict in verdicts])
        own = percent([verdict.language == language for verdict in verdicts])
        short = [v.status == "scored" for v in moderator.moderate(list(map(shorten, some)))]
        print(f"{language:8}  {scored:>6}  {own:>9}  {percent(short):>6}")


def report_others(moderator: Moderator, rows: list[dict]) -> None:
    for name, cut in (("whole", str), (f"cut to {SHORT_WORDS} words", shorten)):
        verdicts = moderator.moderate([Post(cut(row["text"])) for row in rows])
        cleared = defaultdict(list)
        for row, verdict in zip(rows, verdicts, strict=True):
            cleared[row["lang"]].append(verdict.offense == "NOT")
        shares = {one: percent([v.offense == one for v in verdicts]) for one in ("NOT", "OFF")}
        print(f"other languages, {name}: {shares['NOT']} NOT, {shares['OFF']} OFF")
        print("  NOT:", ", ".join(f"{code} {percent(cleared[code])}" for code in sorted(cleared)))


def report_cost(bundle: Bundle, texts: dict[str, list[str]]) -> None:
    router = Router(bundle.file(TABLE_FILE), bundle.manifest.detection, texts)
    normalizers = {code: make_normalizer("social", code) for code in texts}
    posts = [(code, text) for code, some in texts.items() for text in some[:BATCH]]
    cleaned = [clean(text) for _, text in posts]
    batches = [cleaned[at : at + BATCH] for at in range(0, len(posts), BATCH)]
    stages: dict[str, Callable[[], object]] = {
        "clean": lambda: [clean(text) for _, text in posts],
        "detect": lambda: [router.route(batch, [None] * len(batch)) for batch in batches],
        "normalise": lambda: [normalizers[p[0]](c) for p, c in zip(posts, cleaned, strict=True)],
    }
    for name, stage in stages.items():
        seconds = min(cpu_seconds(stage) for _ in range(5))
        print(f"{name}: {seconds / len(posts) * 1e6:.1f} µs of CPU a post")


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="use a tenth of the rows")
    arguments = parser.parse_args()
    step = 10 if arguments.quick else 1
    moderator = Moderator.load()
    texts = {code: dev_texts(arguments.data, code)[::step] for code in moderator.languages}
    report_served(moderator, texts)
    # The detector learnt from the even rows.
    held_out = list(read(arguments.data / "extra" / "languages.jsonl.gz"))[1::2]
    report_others(moderator, [row for row in held_out if row["lang"] not in texts][::step])
    report_cost(Bundle.open(), texts)


if __name__ == "__main__":
    main()
