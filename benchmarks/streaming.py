"""Measurements through real Kafka: the worker, and its peers on the same topics.

    python -m benchmarks.streaming DATA [--quick] [layer] [latency]

`make bench` runs them all. This runs only the stream layer against Quix Streams, or the latency.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from confluent_kafka import TopicPartition

from benchmarks.inputs import CACHE, Inputs, event
from tactful.models.evaluation.scores import macro_f1_by_group
from tactful.posts import MAX_POST_CHARACTERS
from tests.kafka.client import Client
from tests.kafka.cluster import LocalCluster
from tests.kafka.waiting import wait_for
from tests.kafka.workers import WorkerProcess

PARTITIONS = 6
BACKLOG = 1_000_000
QUIX = "quixstreams==3.28.1"
PEERS = Path(__file__).with_name("peers")


class Streaming:
    def __init__(self, kafka, inputs, backlog=BACKLOG):
        self._kafka, self._inputs, self._backlog = kafka, inputs, backlog
        self._worker_cores = os.sched_getaffinity(0)
        self._test_topic = self._filled(event(row.id, row.text) for row in inputs.test)
        self._backlog_topic = self._filled(inputs.events(backlog))

    def worker(self):
        """Every test tweet through the worker. Accuracy comes from the output topic."""
        rows, topics = self._inputs.test, self._reading(self._test_topic)
        with self._worker(topics) as process:
            per_cpu, per_second, megabytes = self._steady(process, topics, len(rows))
            self._kafka.wait_until_caught_up(topics)
        self._kafka.audit(topics, (row.id for row in rows)).check()
        labels = {verdict["id"]: verdict["offense"] for verdict in self._kafka.verdicts(topics)}
        scores = macro_f1_by_group(rows, [(labels[row.id], None, None) for row in rows], ["a"])
        return {
            "worker, posts/CPU s": per_cpu,
            "worker, posts/s": per_second,
            "worker, peak MB": megabytes,
            **{f"worker, macro-F1 {name}": 100 * score for name, score in scores.items()},
        }

    @contextmanager
    def apart(self):
        """Workers get one core, and the broker and the clients the others, as on two machines."""
        every = self._worker_cores
        self._worker_cores = {min(every)}
        _pin(every - self._worker_cores or every)
        try:
            yield
        finally:
            self._worker_cores = every
            _pin(every)

    def backlog_memory(self):
        topics = self._reading(self._backlog_topic)
        with self._worker(topics, cache_size=None) as process:
            early, late = (
                self._steady(process, topics, self._backlog, seconds=15)[2] for _ in range(2)
            )
        return {"backlog, peak MB, first 15 s": early, "backlog, peak MB, next 15 s": late}

    def stream_layer(self):
        topics = self._reading(self._backlog_topic)
        with self._worker(topics, stand_in={}) as process:
            ours = self._steady(process, topics, self._backlog)[0]
        topics = self._reading(self._backlog_topic)
        with self._peer(_quix_python(), "quix_streams.py", topics) as process:
            theirs = self._steady(process, topics, self._backlog, seconds=8)[0]
        return {"stream layer, posts/CPU s": ours, "Quix Streams, posts/CPU s": theirs}

    def textbook(self):
        topics = self._reading(self._test_topic)
        with self._peer(sys.executable, "textbook_faust.py", topics, self._inputs.folder) as peer:
            return {
                "textbook Faust + mBERT, posts/CPU s": self._steady(
                    peer, topics, self._backlog, 12
                )[0]
            }

    def latency(self, name, rate, seconds, texts=None):
        """From just before a post is produced until a consumer has its verdict."""
        topics = self._kafka.create_topics(PARTITIONS)
        events = list(self._inputs.events(int(rate * seconds), texts or self._inputs.tweets))
        with self._worker(topics), ThreadPoolExecutor() as threads:
            self._kafka.send_posts(topics.input_topic, 50, prefix="warm")
            self._kafka.wait_until_caught_up(topics)
            arrivals = threads.submit(self._arrivals, topics.output_topic, 50 + len(events))
            producer, sent = self._kafka.producer(**{"linger.ms": 0, "max.in.flight": 5}), []
            producer.list_topics(topics.input_topic)
            started = time.perf_counter() + 1
            for number, value in enumerate(events):
                time.sleep(max(0, started + number / rate - time.perf_counter()))
                sent.append(time.perf_counter())
                producer.produce(topics.input_topic, value, key=str(number))
            producer.flush()
            waits = [arrivals.result()[str(number)] - at for number, at in enumerate(sent)]
        p50, p99 = np.percentile(waits, [50, 99]) * 1000
        return {f"latency {name}, p50 ms": p50, f"latency {name}, p99 ms": p99}

    def latency_under_load(self, seconds):
        """At 70% of one core's capacity: tweets, then with forum comments, then with huge posts."""
        texts = self._inputs.texts
        with self.apart():
            rate = 0.7 * self.worker()["worker, posts/s"]
            figures = self.latency("at 70% of capacity", rate, seconds)
            figures |= self.latency("with forum comments", rate, seconds, texts)
            # One every six seconds, and no two alike.
            mixed = [texts[n % len(texts)] for n in range(int(rate * seconds))]
            for n in range(int(rate), len(mixed), int(6 * rate)):
                mixed[n] = " ".join(mixed[n : n + 3000] + texts[:3000])[:MAX_POST_CHARACTERS]
            return figures | self.latency("with 100,000-character posts", rate, seconds, mixed)

    def _arrivals(self, topic, count):
        arrived = {}
        with closing(self._kafka.consumer(**{"fetch.wait.max.ms": 500})) as consumer:
            consumer.assign([TopicPartition(topic, number, -2) for number in range(PARTITIONS)])
            while len(arrived) < count:
                record = wait_for(lambda: consumer.poll(1), "a verdict", interval=0)
                arrived.setdefault(json.loads(record.value())["id"], time.perf_counter())
        return arrived

    def _steady(self, process, topics, total, seconds=600):
        """Posts per CPU second and per second, and peak MB, between the first output and 90%."""

        def sample():
            assert process.status() != psutil.STATUS_ZOMBIE, "the process under test exited"
            written = self._kafka.count(topics.output_topic)
            return written, sum(process.cpu_times()[:2]), time.monotonic()

        def next_write(after):
            # Sampling just after a write keeps a half-done batch out of the figures.
            return wait_for(lambda: (now := sample())[0] > after and now, "output", interval=0.03)

        first = last = next_write(sample()[0])
        peak = 0
        while last[0] < 0.9 * total and last[2] - first[2] < seconds:
            time.sleep(0.2)
            peak = max(peak, process.memory_info().rss / 1e6)
            last = next_write(min(sample()[0], total - 1))
        posts, cpu, wall = np.subtract(last, first)
        return posts / cpu, posts / wall, peak

    def _filled(self, events):
        topic = self._kafka.create_topics(PARTITIONS).input_topic
        self._kafka.send(topic, events)
        return topic

    def _reading(self, input_topic):
        return replace(self._kafka.create_topics(PARTITIONS), input_topic=input_topic)

    @contextmanager
    def _worker(self, topics, **options):
        options = {"brokers": self._kafka.brokers, "cache_size": 0, "device": "cpu"} | options
        own_cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, self._worker_cores)  # The worker inherits them.
        worker = WorkerProcess(self._inputs.folder / "worker.log", **options, **topics.settings())
        os.sched_setaffinity(0, own_cores)
        try:
            yield psutil.Process(worker.wait_until_ready().process.pid)
        finally:
            worker.kill()

    @contextmanager
    def _peer(self, python, script, topics, *arguments):
        names = (self._kafka.brokers, topics.input_topic, topics.output_topic, topics.group)
        command = ["env", "OMP_NUM_THREADS=1", python, PEERS / script, *names, *arguments]
        with (self._inputs.folder / "peer.log").open("w") as log:
            process = psutil.Popen(command, stdout=log, stderr=log, cwd=self._inputs.folder)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def _pin(cores):
    """Every thread of this process and of its children, the broker among them."""
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        for thread in process.threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)


def _quix_python():
    """Quix Streams pins older versions of libraries that tactful uses too."""
    home, uv = CACHE / "quix", [sys.executable, "-m", "uv", "-q"]
    if not home.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, home], check=True)
    subprocess.run([*uv, "pip", "install", "--python", home, QUIX], check=True)
    return home / "bin" / "python"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="a folder of labelled posts")
    parser.add_argument("measures", nargs="*", help="layer, latency, or by default both")
    parser.add_argument("--quick", action="store_true", help="smaller and rougher")
    args = parser.parse_intermixed_args()
    measures = set(args.measures or ["layer", "latency"])
    if measures - {"layer", "latency"}:
        parser.error("the measures are layer and latency")
    backlog = 0 if "layer" not in measures else BACKLOG // 3 if args.quick else BACKLOG
    with tempfile.TemporaryDirectory() as folder, LocalCluster() as cluster:
        streaming = Streaming(Client(cluster.brokers), Inputs(args.data, Path(folder)), backlog)
        figures = streaming.stream_layer() if "layer" in measures else {}
        if "latency" in measures:
            figures |= streaming.latency_under_load(4 if args.quick else 12)
    for name, value in figures.items():
        print(f"{name}: {value:,.1f}")


if __name__ == "__main__":
    main()
