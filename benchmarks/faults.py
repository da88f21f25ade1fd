"""What the chaos run does to its workers, its brokers and its input."""

import json
import random
import signal
import sys
import time
from collections import Counter
from contextlib import contextmanager

from tests.kafka.client import post
from tests.kafka.waiting import wait_for

PARTITIONS = 12
# So that every duplicate in the output is the workers' own.
EXACTLY_ONCE = {"enable.idempotence": True, "max.in.flight": 5}
_NO_POST = b'{"delete": {"status": {"id": 1}}}'
_LONGEST_POST = 100_000
_PAGE_POSTS = 9
_RUDE_WORDS = ("idiot", "moron", "fool", "clown", "loser", "liar", "stupid", "pathetic", "useless")


class Faults:
    """Each method in `NAMES` is one fault, and returns when the fault has been repaired."""

    NAMES = (
        *("kill_worker", "pause_worker", "rebalance", "kill_broker", "restart_broker"),
        *("recreate_topic", "expire_records", "costly_records"),
    )

    def __init__(self, cluster, kafka, topics, fleet, feed, seed, costly_posts):
        self._cluster, self._kafka, self._topics = cluster, kafka, topics
        self._fleet, self._feed, self._input = fleet, feed, topics.input_topic
        self._random, self._costly_posts = random.Random(seed), costly_posts
        self.done, self.take_overs = Counter(), []
        # Posts sent besides the feed's, and posts that were deleted before they were committed.
        self.added_ids, self.deleted_ids = [], set()

    def run_until(self, is_enough):
        while True:
            for name in self._random.sample(self.NAMES, len(self.NAMES)):
                self._fleet.settle()
                self.wait_for_commits()
                time.sleep(self._random.uniform(1, 4))
                if len(self.done) == len(self.NAMES) and is_enough():
                    return
                print(f"{time.strftime('%X')} {name}", file=sys.stderr)
                getattr(self, name)()
                self.done[name] += 1

    def wait_for_commits(self, beyond=0):
        """Until every partition is committed up to where it ends now, and `beyond` that."""
        ends = self._end_offsets()

        def is_committed():
            self._fleet.restart_exited()
            committed = self._kafka.committed(self._topics)
            return all(committed.get(key, 0) >= end + beyond for key, end in ends.items())

        wait_for(is_committed, "the commits", timeout=1800, interval=0.25)

    def kill_worker(self):
        index = self._victim()
        self._fleet.workers.pop(index).kill()
        killed_at = time.monotonic()
        # No partition can be committed past its end until the dead worker's share has a new owner.
        self.wait_for_commits(beyond=1)
        self.take_overs.append(time.monotonic() - killed_at)
        self._fleet.workers.append(self._fleet.start())

    def pause_worker(self):
        """Sometimes for longer than the session, so that it wakes up without its partitions."""
        with _paused([self._fleet.workers[self._victim()]]):
            time.sleep(self._random.uniform(5, 20))

    def rebalance(self):
        index = self._victim()
        leaving, self._fleet.workers[index] = self._fleet.workers[index], self._fleet.start()
        try:
            self._fleet.workers[index].wait_until_ready()
        finally:
            if leaving.stop():
                self._fleet.own_exits.append(leaving.log.splitlines()[-1])

    def kill_broker(self):
        self._bounce_broker(signal.SIGKILL)

    def restart_broker(self):
        self._bounce_broker(signal.SIGTERM)

    def recreate_topic(self):
        """The posts that were not committed are sent again, at offsets below the workers' own.

        The new topic is then filled to the old one's length, so that no fetch is out of range.
        """
        with _paused(self._fleet.workers):
            time.sleep(1)
            with self._feed.held():
                ends, unfinished = self._end_offsets(), self._uncommitted()
                self._kafka.delete_topic(self._input)
                self._kafka.create_topic(self._input, PARTITIONS)
                self._kafka.send(self._input, unfinished, **EXACTLY_ONCE)
                filling = (
                    {"value": _NO_POST, "partition": partition}
                    for partition, end in ends.items()
                    for _ in range(end)
                )
                self._kafka.send(self._input, filling, **EXACTLY_ONCE)

    def expire_records(self):
        with _paused(self._fleet.workers):
            time.sleep(2)
            with self._feed.held():
                self.deleted_ids |= {json.loads(value)["id"] for value in self._uncommitted()}
                self._kafka.delete_records(self._input, self._end_offsets())

    def costly_records(self):
        """A page of the longest posts that are allowed, then a burst of them one by one."""
        first = len(self.added_ids)
        ids = [f"costly{first + number}" for number in range(_PAGE_POSTS + self._costly_posts)]
        page = [{"id": id, "text": self._rude_text()} for id in ids[:_PAGE_POSTS]]
        burst = [post(id, self._rude_text()) for id in ids[_PAGE_POSTS:]]
        records = [json.dumps({"data": page}).encode(), *burst]
        self._kafka.send(self._input, records, **EXACTLY_ONCE, **{"batch.num.messages": 1})
        self.added_ids += ids

    def _rude_text(self):
        pairs = (self._random.sample(_RUDE_WORDS, 2) for _ in range(_LONGEST_POST // 10))
        return " ".join(f"You {one} {other}." for one, other in pairs)[:_LONGEST_POST]

    def _uncommitted(self):
        committed = wait_for(lambda: self._kafka.committed(self._topics), "the commits")
        return [record.value() for record in self._kafka.stream(self._input, committed)]

    def _end_offsets(self):
        return wait_for(lambda: self._kafka.end_offsets(self._input), "the offsets")

    def _bounce_broker(self, how):
        node = self._random.choice(self._cluster.nodes)
        self._cluster.stop(node, how=how)
        time.sleep(self._random.uniform(1, 12))
        self._cluster.start(node)
        # Losing a second broker before the first has caught up would be another experiment.
        wait_for(self._is_replicated, "the replicas to catch up", timeout=300, interval=1)

    def _is_replicated(self):
        topics = self._kafka.admin.list_topics(timeout=60).topics.values()
        return all(len(one.isrs) == 3 for topic in topics for one in topic.partitions.values())

    def _victim(self):
        return self._random.randrange(1, len(self._fleet.workers))


@contextmanager
def _paused(workers):
    for worker in workers:
        worker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for worker in workers:
            worker.process.send_signal(signal.SIGCONT)
