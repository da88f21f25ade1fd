"""The GPU figures, without Kafka or Faust: the classifier against transformers, and the whole path.

    python -m benchmarks.gpu DATA [--model large] [--processes 16]

`--device cpu --posts 200` only checks that the script works.
"""

import argparse
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import torch
from transformers import BertConfig, BertModel

from benchmarks.inputs import Inputs
from benchmarks.local import TACTFUL
from tactful.models.backends import open_backend
from tactful.models.backends.batching import Packed, pad
from tactful.models.backends.sharing import shared_gpu
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.cpus import available_cpus
from tactful.models.networks.encoder import EncoderNetwork
from tactful.models.scoring.windows import WindowCutter

CALL_SIZES = (1, 32, 512, 16_384)
MOST_CALLS = 200
PEER_BATCH = 256


def rate(work, calls):
    """Posts a second, the second time through."""
    for _ in range(2):
        started = time.perf_counter()
        for call in calls:
            work(call)
    return sum(map(len, calls)) / (time.perf_counter() - started)


def plain_transformers(config, device):
    """A network of the same shape, in sorted batches. Its weights do not change its speed."""
    shape = BertConfig(**config, num_hidden_layers=config["exits"][-1])
    precision = torch.float16 if device == "cuda" else torch.float32
    network = EncoderNetwork(BertModel(shape)).to(device, precision).eval()

    @torch.inference_mode()
    def logits(sequences):
        ordered = sorted(sequences, key=len)
        batches = (pad(ordered[at : at + PEER_BATCH]) for at in range(0, len(ordered), PEER_BATCH))
        results = [network(*(torch.from_numpy(a).to(device) for a in batch)) for batch in batches]
        return torch.cat(results).cpu()

    return logits


def classifier(texts, model, device, most):
    bundle = Bundle.open(model)
    cutter = WindowCutter(bundle.file(TOKENIZER), bundle.manifest.windows)
    windows = cutter.cut(cutter.tokenize([text.lower() for text in texts]))[0].sequences()
    backend = open_backend(bundle, device, 1)
    peer = plain_transformers(bundle.manifest.network.config, device)
    print(f"| Posts in a call | {type(backend).__name__}, posts/s | transformers | Ratio |")
    print("| --- " * 4 + "|")
    for size in (size for size in CALL_SIZES if size <= most):
        supply = cycle(windows)
        calls = [list(islice(supply, size)) for _ in range(min(MOST_CALLS, most // size))]
        ours, theirs = rate(backend.logits, list(map(Packed.of, calls))), rate(peer, calls)
        print(f"| {size:,} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} |")


def whole_path(inputs, args):
    """`classify` processes that share the GPU's owner. A run of one post gives their start-up."""
    flags = ["--cache-size=0", "--threads=1", f"--device={args.device}"]
    flags += ["--model", args.model] if args.model else []

    def seconds(count):
        command, started = [TACTFUL, "classify", inputs.file(count), *flags], time.perf_counter()
        running = [
            subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(args.processes)
        ]
        assert [process.wait() for process in running] == [0] * args.processes
        return time.perf_counter() - started

    inputs.file(args.posts)
    with shared_gpu(args.device):
        cold, start_up, whole = seconds(1), seconds(1), seconds(args.posts)
    speed = args.posts * args.processes / (whole - start_up)
    print(f"\nWhole path, {args.processes} processes: {speed:,.0f} posts/s after {cold:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--posts", type=int, default=200_000, help="for each process")
    parser.add_argument("--processes", type=int, default=available_cpus())
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(args.data, Path(folder))
        classifier(inputs.texts, args.model, args.device, args.posts)
        whole_path(inputs, args)


if __name__ == "__main__":
    main()
