"""Posts through three brokers and several workers while things break, audited by id.

    python -m benchmarks.chaos [--posts 500000] [--seed 1] [--quick]

The seed fixes the order and the length of the faults, and each happens at least once. Exit 1 if a
post is lost and not reported, a worker exits by itself, or a take-over is too slow. It needs
Java 17 and Maven, like the tests.
"""

import argparse
import random
import re
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.faults import EXACTLY_ONCE, PARTITIONS, Faults
from tests.kafka.client import Client, post
from tests.kafka.cluster import LocalCluster
from tests.kafka.waiting import wait_for
from tests.kafka.workers import WorkerProcess

TAKE_OVER_LIMIT = 15
# Shuffled for each post, so that the model's cache cannot answer for it.
WORDS = "an ordinary post of usual length about the awful weather and these stupid late trains"


class Fleet:
    """Workers that are restarted when they exit, as a real supervisor would do it.

    The first is never killed, so that its memory can be followed through the whole run.
    """

    def __init__(self, kafka, topics, size, logs, stand_in):
        self._options = {"brokers": kafka.brokers, "stand_in": stand_in, **topics.settings()}
        self._log_paths = (logs / f"worker-{number}.log" for number in count())
        self.workers = [self.start() for _ in range(size)]
        self.own_exits = []

    def start(self):
        return WorkerProcess(next(self._log_paths), **self._options)

    def restart_exited(self):
        for index, worker in enumerate(self.workers):
            if worker.process.poll() is not None:
                self.own_exits.append(worker.log.splitlines()[-1])
                self.workers[index] = self.start()

    def settle(self):
        def all_hold_partitions():
            self.restart_exited()
            held = [worker.metric("tactful_assigned_partitions") for worker in self.workers]
            return all(held) and sum(held) == PARTITIONS

        wait_for(all_hold_partitions, "the group to settle", timeout=300, interval=0.5)

    def kill(self):
        for worker in self.workers:
            worker.kill()


class Feed:
    """Sends posts whose ids count up from 0, at a steady rate, from a thread of `threads`."""

    def __init__(self, kafka, topic, rate, threads):
        self._kafka, self._topic, self._rate, self._threads = kafka, topic, rate, threads
        self._random, self._stopped = random.Random(0), threading.Event()
        self.sent = 0
        self._start()

    def stop(self):
        """Return when all that was sent is confirmed."""
        self._stopped.set()
        self._sending.result()

    @contextmanager
    def held(self):
        self.stop()
        yield
        self._start()

    def _start(self):
        self._stopped.clear()
        send = self._kafka.send
        self._sending = self._threads.submit(send, self._topic, self._paced(), **EXACTLY_ONCE)

    def _paced(self):
        started, words = time.monotonic(), WORDS.split()
        for number in count():
            due = started + number / self._rate
            if number % 20 == 0 and self._stopped.wait(due - time.monotonic()):
                return
            self._random.shuffle(words)
            yield post(str(self.sent), " ".join(words))
            self.sent += 1


def watch_memory(fleet, samples, stopped):
    """Note the first worker's megabytes every few seconds."""
    while not stopped.wait(5):
        if size := fleet.workers[0].metric("tactful_process_resident_memory_bytes"):
            samples.append(size / 1e6)


def run(args, logs):
    with LocalCluster(3) as cluster:
        kafka = Client(cluster.brokers)
        topics = kafka.create_topics(PARTITIONS)
        fleet = Fleet(kafka, topics, args.workers, logs, {} if args.no_op_model else None)
        memory, stopped, threads = [], threading.Event(), ThreadPoolExecutor()
        feed = Feed(kafka, topics.input_topic, args.rate, threads)
        try:
            started = time.monotonic()
            threads.submit(watch_memory, fleet, memory, stopped)
            faults = Faults(cluster, kafka, topics, fleet, feed, args.seed, args.costly_posts)
            faults.run_until(lambda: feed.sent >= args.posts)
            feed.stop()
            faults.wait_for_commits()
            seconds = time.monotonic() - started
        finally:
            stopped.set()
            fleet.kill()
            feed.stop()
        sent = [*map(str, range(feed.sent)), *faults.added_ids]
        return len(sent), kafka.audit(topics, sent), faults, fleet.own_exits, memory, seconds


def count_reported(logs):
    """The records that the workers' warnings call expired. A killed worker's metrics are gone."""
    text = "".join(path.read_text() for path in logs.iterdir())
    return sum(map(int, re.findall(r"lost (\d+) records before they were read", text)))


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--posts", type=int, default=500_000, help="least posts to send")
    parser.add_argument("--rate", type=int, default=1000, help="posts sent a second")
    parser.add_argument("--workers", type=int, default=3, choices=range(2, PARTITIONS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--costly-posts", type=int, default=40, help="in each burst of them")
    parser.add_argument("--no-op-model", action="store_true", help="default: the built-in model")
    parser.add_argument("--quick", action="store_true", help="each fault once, on a trickle")
    if parser.parse_args().quick:
        parser.set_defaults(posts=0, rate=40, workers=2, costly_posts=1)
    return parser.parse_args()


def main():
    args, logs = read_arguments(), Path(tempfile.mkdtemp(prefix="tactful-chaos-"))
    print(f"worker logs are in {logs}", file=sys.stderr)

    sent, audit, faults, own_exits, memory, seconds = run(args, logs)
    expired, reported = audit.lost & faults.deleted_ids, count_reported(logs)
    lost = audit.lost - expired
    print(f"posts: {sent} in {seconds:.0f} s, seed {args.seed}")
    print("faults:", ", ".join(f"{name} {times}" for name, times in sorted(faults.done.items())))
    print(f"lost: {len(lost)}; unexpected: {len(audit.unexpected)}")
    print(f"deleted before they were read: {len(expired)}; the workers reported {reported}")
    print(f"duplicates: {audit.duplicates} ({audit.duplicates / sent:.2%})")
    print(f"workers that exited by themselves: {len(own_exits)}", *own_exits, sep="\n  ")
    times = faults.take_overs
    print(f"take-over: median {statistics.median(times):.1f} s, worst {max(times):.1f} s")
    step = max(1, -(-len(memory) // 5))
    peaks = (max(memory[start : start + step]) for start in range(0, len(memory), step))
    print("first worker's peak MB in each fifth of the run:", *(f"{peak:.0f}" for peak in peaks))
    is_silent = lost or audit.unexpected or reported < len(expired)
    return 1 if is_silent or own_exits or max(times) > TAKE_OVER_LIMIT else 0


if __name__ == "__main__":
    sys.exit(main())
