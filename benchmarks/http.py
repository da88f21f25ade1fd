"""`tactful serve` against `classify`, and against a FastAPI endpoint round Detoxify.

python -m benchmarks.http DATA [--quick]    # a folder of labelled posts with dev and test parts
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.inputs import Inputs
from benchmarks.local import TACTFUL, timed
from benchmarks.serving.load import request, send
from tests.kafka.waiting import free_port, wait_for
from tests.server.process import ANALYZE, MODERATE, OPENAI, ServerProcess, body_for

CONNECTIONS = 64
SERVE, DETOXIFY = "serve, posts/CPU s", "FastAPI + Detoxify, posts/CPU s"


def measure(inputs, posts=10_000):
    """Figures by name. A server's CPU time is all of its threads', from after it has warmed up."""
    texts = inputs.texts[:posts]
    figures = {"classify after its start, posts/CPU s": _classify(inputs, posts)}
    with _serve(inputs, threads=1) as server:
        rate = figures[SERVE] = _posts_per_cpu_second(server.process, server.port, texts)
        for name, path in (("Perspective", ANALYZE), ("OpenAI", OPENAI)):
            own = _posts_per_cpu_second(server.process, server.port, texts, path)
            figures[f"serve as {name}, posts/CPU s"] = own
        figures |= _latency("one client", server.port, _requests(texts[: posts // 5]))
        with _huge_posts(server.port, inputs):
            beside = _requests(texts[: posts // 10])
            figures |= _latency("one client beside huge posts", server.port, beside)
        figures["serve, MB"] = psutil.Process(server.process.pid).memory_info().rss / 1e6
    with _detoxify() as (process, port):
        # English only: its vocabulary cuts other scripts into letters, which would slow it.
        english = [row.text for row in inputs.rows if row.lang == "en"][: posts // 25]
        figures[DETOXIFY] = _posts_per_cpu_second(process, port, english)
    return figures | {
        "serve, % of classify": 100 * rate / figures["classify after its start, posts/CPU s"],
        "serve against FastAPI + Detoxify": rate / figures[DETOXIFY],
    }


def scaling(inputs, posts=10_000):
    """Posts a second by `--processes`, with a core for each. The load shares the cores."""
    cores, figures = sorted(os.sched_getaffinity(0)), {}
    for processes in (1, 2)[: len(cores)]:
        with _serve(inputs, processes=processes, threads=processes) as server:
            parent = psutil.Process(server.process.pid)
            for process in (parent, *parent.children()):
                for thread in process.threads():
                    os.sched_setaffinity(thread.id, cores[:processes])
            requests = _requests(inputs.texts[:posts])
            send(server.port, requests[:500], CONNECTIONS)
            started = time.perf_counter()
            send(server.port, requests, CONNECTIONS)
            rate = len(requests) / (time.perf_counter() - started)
            figures[f"serve --processes {processes}, posts/s"] = rate
    return figures


def _classify(inputs, posts):
    """Less the time that it takes to start, which the server's figure leaves out too."""
    few = 64
    starting, whole = (
        timed(TACTFUL, "classify", inputs.file(size), "--cache-size=0", "--device=cpu", cores=1)[1]
        for size in (few, posts + few)
    )
    return posts / (whole - starting)


def _requests(texts, path=MODERATE):
    return [request(path, body_for(path, text)) for text in texts]


def _posts_per_cpu_second(process, port, texts, path=MODERATE):
    requests, cpu_times = _requests(texts, path), psutil.Process(process.pid).cpu_times
    # These two APIs give 400 for a post that was scored, but whose language is in doubt.
    accept = (200,) if path == MODERATE else (200, 400)
    send(port, requests[: len(requests) // 20], CONNECTIONS, accept)
    before = sum(cpu_times()[:2])
    send(port, requests, CONNECTIONS, accept)
    return len(requests) / (sum(cpu_times()[:2]) - before)


def _latency(name, port, requests):
    p50, p99 = 1000 * np.percentile(send(port, requests, connections=1), [50, 99])
    return {f"{name}, p50 ms": p50, f"{name}, p99 ms": p99}


@contextmanager
def _huge_posts(port, inputs):
    """Another client sends one post of 100,000 characters after another."""
    done = threading.Event()
    [huge] = _requests([" ".join(inputs.texts[-3000:])[:100_000]])
    requests = iter(lambda: None if done.is_set() else huge, None)
    thread = threading.Thread(target=send, args=(port, requests, 1))
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _serve(inputs, **flags):
    with ServerProcess(inputs.folder / "serve.log", cache_size=0, device="cpu", **flags) as server:
        yield server.wait_until_ready()


@contextmanager
def _detoxify():
    def is_listening():
        assert process.poll() is None, "the Detoxify endpoint exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    command = [sys.executable, "-m", "benchmarks.serving.detoxify_endpoint", str(port)]
    with subprocess.Popen(command) as process:
        try:
            wait_for(is_listening, "the Detoxify endpoint", timeout=900)
            yield process, port
        finally:
            process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="a fifth of the posts")
    args = parser.parse_args()
    posts = 2_000 if args.quick else 10_000
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(args.data, Path(folder))
        figures = measure(inputs, posts) | scaling(inputs, posts)
    print("| Measure | Value |\n| --- | --- |")
    for name, value in figures.items():
        print(f"| {name} | {value:,.1f} |")


if __name__ == "__main__":
    main()
