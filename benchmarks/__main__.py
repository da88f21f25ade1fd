"""Times tactful and its peers in one run, on a machine that is doing nothing else.

    make bench DATA=path/to/splits

It prints a table of medians and draws a chart. It needs Linux, Java 17 and Maven.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import http, local
from benchmarks.inputs import Inputs, even_mix
from benchmarks.peers.base_encoder import BaseEncoder
from benchmarks.streaming import Streaming
from tests.kafka.client import Client
from tests.kafka.cluster import LocalCluster

BASE, TEXTBOOK, QUIX = "XLM-R base int8", "textbook Faust + mBERT", "Quix Streams"
RATIOS = [
    ("classify", BASE),
    ("Python", BASE),
    ("worker", BASE),
    ("worker", TEXTBOOK),
    ("stream layer", QUIX),
]
RATE = ", posts/CPU s"


def measure(inputs, runs, count, more):
    """Yields figures by name. Each run times every rival, so that drift hits them all alike."""
    peer = BaseEncoder()
    for _ in range(runs):
        yield http.measure(inputs, count) | local.spans(inputs)
        if more:
            yield local.mix(even_mix(inputs, more), peer)
    yield local.two_cores(inputs, 10 * count)
    with LocalCluster() as cluster:
        streaming = Streaming(Client(cluster.brokers), inputs)
        for _ in range(runs):
            figures = {BASE + RATE: peer.posts_per_cpu_second(inputs.texts[:count], every=30)}
            figures |= local.classify(inputs, count) | local.python(inputs, count // 2)
            figures |= streaming.worker() | streaming.textbook() | streaming.stream_layer()
            yield figures | {
                f"{ours} against {theirs}": figures[ours + RATE] / figures[theirs + RATE]
                for ours, theirs in RATIOS
            }
        shared = 0.7 * figures["worker, posts/s"]
        yield streaming.latency("at 70% of capacity, all cores shared", shared, seconds=15)
        for _ in range(runs):
            yield streaming.latency_under_load(seconds=12)
        with streaming.apart():
            yield streaming.latency("at 10 posts/s", 10, seconds=30)
        yield streaming.backlog_memory()
    yield local.shapes(inputs)


def draw(medians, path):
    panels = {
        "Labelling": [TEXTBOOK, BASE, "worker", "classify", "Python"],
        "Stream layer, no model": [QUIX, "stream layer"],
    }
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    all_axes = figure.subplots(2, height_ratios=[len(names) for names in panels.values()])
    for axes, (title, names) in zip(all_axes, panels.items(), strict=True):
        peers = [name in (BASE, TEXTBOOK, QUIX) for name in names]
        bars = axes.barh(
            [name if peer else f"tactful {name}" for name, peer in zip(names, peers, strict=True)],
            [medians[name + RATE] for name in names],
            color=["darkgray" if peer else "teal" for peer in peers],
        )
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
        axes.set(xticks=[], xmargin=0.12)
        axes.set_title(f"{title}: posts per CPU second", loc="left")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "data", type=Path, help="a folder of labelled posts with dev and test parts"
    )
    parser.add_argument("--more", type=Path, nargs="*", help="files in further languages")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--posts", type=int, default=10_000, help="for each run of classify")
    parser.add_argument("--chart", type=Path, default=Path("runs/performance.png"))
    args = parser.parse_args()
    samples = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for figures in measure(Inputs(args.data, Path(folder)), args.runs, args.posts, args.more):
            print({name: round(float(v), 2) for name, v in figures.items()}, file=sys.stderr)
            for name, value in figures.items():
                samples[name].append(value)
    print("| Measure | Median | Range |\n| --- | --- | --- |")
    for name, values in samples.items():
        spread = f"{min(values):,.2f} to {max(values):,.2f}" if values[1:] else ""
        print(f"| {name} | {statistics.median(values):,.2f} | {spread} |")
    draw({name: statistics.median(values) for name, values in samples.items()}, args.chart)


if __name__ == "__main__":
    main()
