"""The GPU figures, without Kafka: the classifier against transformers, and the whole path.

    python -m benchmarks.gpu DATA [--processes 16]

`--device cpu --posts 200` only checks that the script works.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from tokenizers import Tokenizer

from benchmarks.inputs import Inputs
from benchmarks.local import TACTFUL
from tactful.models.backends.batching import pad
from tactful.models.backends.pytorch import TorchBackend
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.cpus import available_cpus

PEER_BATCH = 256


def rate(work, count):
    work()
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def classifier(texts, device):
    bundle = Bundle.open()
    tokenizer = Tokenizer.from_file(str(bundle.file(TOKENIZER)))
    tokens = [one.ids[:128] for one in tokenizer.encode_batch([text.lower() for text in texts])]
    backend = TorchBackend(bundle, device, 1)

    @torch.inference_mode()
    def plain_transformers():
        ordered = sorted(tokens, key=len)
        for start in range(0, len(ordered), PEER_BATCH):
            arrays = pad(ordered[start : start + PEER_BATCH])
            backend.network(*(torch.from_numpy(array).to(device) for array in arrays)).cpu()

    ours, theirs = (
        rate(lambda: backend.logits(tokens), len(tokens)),
        rate(plain_transformers, len(tokens)),
    )
    print(f"classifier: {ours:,.0f} posts/s, {ours / theirs:.2f} times transformers")


def whole_path(path, count, device, processes):
    command = [TACTFUL, "classify", path, "--cache-size=0", "--threads=1", f"--device={device}"]
    started = time.perf_counter()
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(processes)]
    assert [process.wait() for process in running] == [0] * processes
    speed = count * processes / (time.perf_counter() - started)
    print(f"whole path, {processes} processes, start-up included: {speed:,.0f} posts/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--posts", type=int, default=500_000, help="for each process")
    parser.add_argument("--processes", type=int, default=available_cpus())
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(args.data, Path(folder))
        classifier(inputs.texts[: args.posts], args.device)
        whole_path(inputs.file(args.posts), args.posts, args.device, args.processes)


if __name__ == "__main__":
    main()
