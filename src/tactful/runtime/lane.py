"""One queue of the batcher: whose posts wait, and which of them make the next batch."""

import asyncio
import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Final, NamedTuple

from tactful.errors import TactfulError
from tactful.posts import Post, Verdict
from tactful.runtime.batch_limit import BatchLimit

# A caller may find one batch in front of it, so this is the wait that a busy lane adds.
_BATCH_SECONDS: Final = 0.2
# Costs are in characters. A post has its own and an overhead, and a batch may cost this much for
# each post of its limit, so that longer posts make smaller batches.
_POST_OVERHEAD: Final = 30
_COST_PER_POST: Final = 256


class Job:
    """The posts of one call in one lane. They may go to the model in several slices."""

    def __init__(self, posts: Sequence[Post]) -> None:
        self.queued_at = time.perf_counter()
        self.verdicts: list[Verdict] = []
        self.seconds = 0.0
        self.error: TactfulError | None = None
        self.ended = asyncio.Event()
        self._posts = posts
        self._cost_before = [0, *accumulate([len(post.text) + _POST_OVERHEAD for post in posts])]
        self._taken = 0

    @property
    def cost_left(self) -> int:
        return self._cost_before[-1] - self._cost_before[self._taken]

    def take(self, most_posts: int, most_cost: int, *, at_least: int) -> "Slice":
        start, spent = self._taken, self._cost_before[self._taken]
        affordable = bisect_right(self._cost_before, spent + most_cost) - 1
        self._taken = end = max(start + at_least, min(start + most_posts, affordable))
        return Slice(self, self._posts[start:end], self._cost_before[end] - spent)

    def receive(self, verdicts: Iterable[Verdict]) -> None:
        self.verdicts += verdicts
        if len(self.verdicts) == len(self._posts):
            self.ended.set()

    def fail(self, error: TactfulError) -> None:
        self.error = error
        self.ended.set()


class Slice(NamedTuple):
    job: Job
    posts: Sequence[Post]
    cost: int


class Lane:
    """`wait` names it in health reports, and `waiting` is the cost of its queue."""

    def __init__(self, wait: str, batch_size: int, *, spans: bool, in_background: bool) -> None:
        self.wait, self.waiting = wait, 0
        self.spans, self.in_background = spans, in_background
        self.limit = BatchLimit(batch_size, seconds=_BATCH_SECONDS, bytes_per_record=_COST_PER_POST)
        self.task: asyncio.Task[None] | None = None
        self._jobs: OrderedDict[Job, None] = OrderedDict()

    def add(self, job: Job) -> None:
        self._jobs[job] = None
        self.waiting += job.cost_left

    def remove(self, job: Job) -> None:
        if job in self._jobs:
            del self._jobs[job]
            self.waiting -= job.cost_left

    def take(self) -> list[Slice]:
        """The next batch. A job that does not fit goes to the back, so it delays nobody twice."""
        batch: list[Slice] = []
        posts_left, cost_left = self.limit.records, self.limit.bytes
        for job in self._jobs:
            piece = job.take(posts_left, cost_left, at_least=0 if batch else 1)
            if not piece.posts:
                break
            batch.append(piece)
            posts_left, cost_left = posts_left - len(piece.posts), cost_left - piece.cost
        for job, _, cost in batch:
            self.waiting -= cost
            if job.cost_left:
                self._jobs.move_to_end(job)
            else:
                del self._jobs[job]
        return batch
