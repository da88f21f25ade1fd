"""Lets concurrent callers share the model's batches.

Posts are sorted into lanes by length, and by whether spans are wanted. Each lane has its own queue
and runs one batch at a time on its own thread, so a costly post never waits in front of a cheap
one. The longest posts also get a lower priority, or they would take half of a busy core.
"""

import asyncio
import logging
import time
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from typing import Final

from tactful.errors import TactfulError
from tactful.posts import Post, Verdict
from tactful.runtime.health import Health
from tactful.runtime.lane import Job, Lane, Slice
from tactful.runtime.loading import ServedModerator
from tactful.runtime.logs import describe
from tactful.runtime.metrics import MODEL_STAGES, ModerationMetrics
from tactful.runtime.model_threads import ModelThreads

log = logging.getLogger(__name__)

# The most characters of a post in each lane but the last.
LANE_LIMITS: Final = (500, 5_000)
_LANE_WAITS: Final = ("the model", "the model, on long posts", "the model, on very long posts")
# After a batch with this many callers, their next calls are worth a few turns of the event loop.
_MANY_CALLERS: Final = 4


class Overloaded(TactfulError):
    """The queue is full. Nothing of the call was taken, so it can be made again later."""


class ModelError(TactfulError):
    """The model failed on the posts of this call."""


def lane_of(post: Post) -> int:
    return bisect_left(LANE_LIMITS, len(post.text))


class Batcher:
    """Use it from one event loop.

    A lane whose queue holds `most_waiting` characters refuses more. With None, the caller has to
    bound what it sends.
    """

    def __init__(
        self,
        moderator: ServedModerator,
        threads: ModelThreads,
        metrics: ModerationMetrics,
        health: Health,
        *,
        batch_size: int,
        most_waiting: int | None = None,
    ) -> None:
        self._moderator, self._threads = moderator, threads
        self._metrics, self._health = metrics, health
        self._most_waiting = most_waiting
        self._lanes = {
            (number, spans): Lane(
                f"{wait}, for spans" if spans else wait,
                batch_size,
                spans=spans,
                in_background=number == len(LANE_LIMITS),
            )
            for number, wait in enumerate(_LANE_WAITS)
            for spans in (False, True)
        }

    async def moderate(self, posts: Sequence[Post], spans: bool = False) -> list[Verdict]:
        """A verdict for each post, in order. Cancelling it takes its posts off the queue.

        Raises `Overloaded` at once if the queue is full, or `ModelError` if the model fails on
        these posts. Other callers in the same batch still get their verdicts.
        """
        verdicts, _ = await self.moderate_timed(posts, spans)
        return verdicts

    async def moderate_timed(
        self, posts: Sequence[Post], spans: bool = False
    ) -> tuple[list[Verdict], float]:
        """The same, with these posts' share of the model's time, in seconds."""
        if not posts:
            return [], 0
        if max([len(post.text) for post in posts]) <= LANE_LIMITS[0]:
            await self._run({self._lanes[0, spans]: (only := Job(posts))})
            return only.verdicts, only.seconds
        numbers = [lane_of(post) for post in posts]
        jobs = {
            number: Job([p for p, own in zip(posts, numbers, strict=True) if own == number])
            for number in set(numbers)
        }
        await self._run({self._lanes[number, spans]: job for number, job in jobs.items()})
        by_lane = {number: iter(job.verdicts) for number, job in jobs.items()}
        verdicts = [next(by_lane[number]) for number in numbers]
        return verdicts, sum(job.seconds for job in jobs.values())

    async def _run(self, jobs: dict[Lane, Job]) -> None:
        if self._most_waiting and any(lane.waiting >= self._most_waiting for lane in jobs):
            raise Overloaded("too many posts are waiting for the model")
        for lane, job in jobs.items():
            lane.add(job)
            if lane.task is None or lane.task.done():
                lane.task = asyncio.create_task(self._drain(lane))
        try:
            for job in jobs.values():
                await job.ended.wait()
                if job.error:
                    raise job.error
        finally:
            for lane, job in jobs.items():
                lane.remove(job)

    async def _drain(self, lane: Lane) -> None:
        """Give the model whatever is waiting as soon as it is free."""
        while batch := lane.take():
            self._metrics.stage.observe(time.perf_counter() - batch[0].job.queued_at, "queue")
            await self._answer(lane, batch)
            if len(batch) >= _MANY_CALLERS:
                await _let_callers_in(lane)

    async def _answer(self, lane: Lane, batch: list[Slice]) -> None:
        try:
            verdicts = iter(await self._call_model(lane, batch))
        except ModelError as error:
            if len(batch) == 1:
                lane.remove(batch[0].job)
                batch[0].job.fail(error)
            else:  # Only the caller whose post is at fault should see the failure.
                for alone in batch:
                    await self._answer(lane, [alone])
        else:
            for job, posts, _ in batch:
                job.receive(islice(verdicts, len(posts)))

    async def _call_model(self, lane: Lane, batch: list[Slice]) -> list[Verdict]:
        posts = list(chain.from_iterable(piece.posts for piece in batch))
        stages = dict.fromkeys(MODEL_STAGES, 0.0)

        def on_stage(stage: str, seconds: float) -> None:
            stages[stage] += seconds
            self._health.progress(lane.wait)

        call = partial(self._moderator.moderate, posts, on_stage=on_stage, spans=lane.spans)
        started = time.perf_counter()
        with self._health.waiting_for(lane.wait):
            try:
                verdicts = await self._threads.run(call, in_background=lane.in_background)
            except Exception as error:
                log.exception("the model failed on a batch of %d posts", len(posts))
                raise ModelError(f"the model failed: {describe(error)}") from None
        if len(verdicts) != len(posts):
            raise ModelError(f"the model gave {len(verdicts)} verdicts for {len(posts)} posts")
        cost, seconds = sum(piece.cost for piece in batch), time.perf_counter() - started
        lane.limit.adapt(len(posts), cost, seconds)
        for piece in batch:
            piece.job.seconds += seconds * piece.cost / cost
        self._metrics.count_batch(len(posts), stages)
        return verdicts


async def _let_callers_in(lane: Lane) -> None:
    """Let the loop send a batch's answers and read the requests that are already there.

    It needs the interpreter for that in any case, and they join the next batch. Nothing sleeps.
    """
    for _ in range(8):
        before = lane.waiting
        for _ in range(4):  # A request takes three turns of the loop from its socket to the queue.
            await asyncio.sleep(0)
        if lane.waiting == before:
            return
