"""CPU seconds of the other commands and back ends, at one size and at ten times it.

python -m benchmarks.commands DATA    # a folder of labelled posts with train, dev and test parts
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.local import TACTFUL, timed
from tactful.models.datasets.readers import read_dataset

SIZES = (500, 5000)


def commands(inputs, train, size):
    labels, bilstm, both, tuned = (
        inputs.folder / f"{name}-{size}" for name in ("a", "bilstm", "both", "tuned")
    )
    labels = labels.with_suffix(".jsonl")
    labels.write_text(
        "".join(
            json.dumps({key: getattr(row, key) for key in ("text", "lang", *"abc")}) + "\n"
            for row in train[:size]
        )
    )
    classify = ("classify", inputs.file(size), "--cache-size=0")
    return {
        "train uml-bilstm, 1 epoch": (
            *("train", "uml-bilstm", "--epochs=1"),
            *("--data", labels, "--out", bilstm),
        ),
        "train ensemble": (
            "train",
            "ensemble",
            "--member=default",
            "--member",
            bilstm,
            "--out",
            both,
        ),
        "train finetune, 1 epoch": (
            "train",
            "finetune",
            "--epochs=1",
            "--data",
            labels,
            "--out",
            tuned,
        ),
        "evaluate": ("evaluate", labels),
        "classify": classify,
        "classify with that BiLSTM": (*classify, "--model", bilstm),
        "classify with the ensemble of both": (*classify, "--model", both),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    train = random.Random(0).sample(read_dataset(data).train, max(SIZES))
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(data, Path(folder))
        for size in SIZES:
            for name, words in commands(inputs, train, size).items():
                seconds.setdefault(name, []).append(f"{timed(TACTFUL, *words, cores=1)[1]:.1f}")
    rows = [["CPU seconds", *(f"{size:,} posts" for size in SIZES)], ["---"] * 3]
    for row in rows + [[name, *each] for name, each in seconds.items()]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
