"""The batcher, round a model that the test holds and lets go."""

import asyncio
import os
import random
import sys
import threading
from types import SimpleNamespace

import pytest

from tactful.errors import TactfulError
from tactful.posts import Post
from tactful.runtime.batcher import Batcher, Overloaded
from tactful.runtime.health import Health
from tactful.runtime.metrics import ModerationMetrics
from tactful.runtime.model_threads import ModelThreads
from tests.kafka.stand_in import StandInModel


class HeldModel(StandInModel):
    """Notes its batches, and holds any with a post that starts "hold" until `go` is set."""

    def __init__(self):
        super().__init__(SimpleNamespace(include_text=True), fail_on="boom")
        self.batches, self.holding, self.go = [], threading.Event(), threading.Event()

    def moderate(self, posts, **options):
        self.batches.append([post.text for post in posts])
        if any(post.text.startswith("hold") for post in posts):
            self.holding.set()
            assert self.go.wait(60)
        return super().moderate(posts, **options)


class Rig:
    def __init__(self, batch_size=64, **options):
        self.model, self.health = HeldModel(), Health()
        metrics = ModerationMetrics(self.model)
        self.batcher = Batcher(
            self.model, ModelThreads(), metrics, self.health, batch_size=batch_size, **options
        )

    async def send(self, *texts, **options):
        """Start a call, and return its task once its posts are queued."""
        call = self.batcher.moderate([Post(text) for text in texts], **options)
        task = asyncio.create_task(call)
        await asyncio.sleep(0)
        return task

    async def hold(self, text="hold", **options):
        task = await self.send(text, **options)
        assert await asyncio.to_thread(self.model.holding.wait, 60)
        return task


def scenario(test):
    def run():
        asyncio.run(asyncio.wait_for(test(), 120))

    return run


async def texts(task):
    return [verdict.text for verdict in await task]


@scenario
async def test_an_idle_model_takes_a_post_alone_and_those_who_wait_share_a_batch():
    rig = Rig()
    tasks = [await rig.hold(), await rig.send("a"), await rig.send("b", "c")]
    rig.model.go.set()
    assert [await texts(task) for task in tasks] == [["hold"], ["a"], ["b", "c"]]
    assert rig.model.batches == [["hold"], ["a", "b", "c"]]


@scenario
async def test_every_caller_gets_its_own_verdicts_in_order_from_bounded_batches():
    rig, rng = Rig(batch_size=8), random.Random(1)
    lengths = [0, 5, 5, 5, 400, 600, 6000]
    calls = [
        [f"{call} {n}".ljust(rng.choice(lengths)) for n in range(rng.randrange(30))]
        for call in range(40)
    ]
    tasks = [await rig.send(*call) for call in calls]
    assert [await texts(task) for task in tasks] == calls
    for batch in rig.model.batches:
        assert len(batch) <= 8
        assert len(batch) == 1 or sum(map(len, batch)) <= 8 * 256


@scenario
async def test_a_huge_post_holds_up_no_shorter_one_and_its_hang_is_still_seen():
    rig = Rig()
    huge = await rig.hold("hold".ljust(100_000))
    assert len(await (await rig.send("short", "x" * 3000))) == 2
    assert "very long posts" in rig.health.stalled(0)
    rig.model.go.set()
    await huge
    assert rig.health.stalled(0) is None


@scenario
async def test_a_big_call_takes_turns_with_the_others():
    rig = Rig(batch_size=4)
    tasks = [await rig.hold(), await rig.send(*"x" * 40), await rig.send("small")]
    rig.model.go.set()
    await asyncio.gather(*tasks)
    assert "small" in rig.model.batches[2]


@scenario
async def test_a_full_lane_refuses_until_a_caller_gives_up():
    rig = Rig(most_waiting=300)
    held, waiting = await rig.hold(), await rig.send("x" * 400)
    with pytest.raises(Overloaded):
        await (await rig.send("y" * 600, "refused"))
    assert await texts(await rig.send("z" * 600)) == ["z" * 600]
    waiting.cancel()
    await asyncio.sleep(0)
    taken = await rig.send("taken")
    rig.model.go.set()
    await asyncio.gather(held, taken)
    assert rig.model.batches == [["hold"], ["z" * 600], ["taken"]]


@scenario
async def test_a_failure_reaches_only_its_own_caller_and_quotes_no_post():
    rig = Rig()
    _, good, bad = await rig.hold(), await rig.send("fine"), await rig.send("boom")
    rig.model.go.set()
    assert await texts(good) == ["fine"]
    with pytest.raises(TactfulError, match=r"^the model failed: ValueError$"):
        await bad


@scenario
async def test_spans_go_only_to_those_who_ask_and_hold_up_nobody_else():
    rig = Rig()
    asking = await rig.hold(spans=True)
    assert (await (await rig.send("plain")))[0].spans != []
    rig.model.go.set()
    assert (await asking)[0].spans == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a priority for each thread")
@scenario
async def test_background_work_gives_way_and_slows_no_other_thread():
    threads, usual = ModelThreads(), os.nice(0)
    assert await threads.run(lambda: os.nice(0), in_background=True) == min(usual + 5, 19)
    assert await threads.run(lambda: os.nice(0)) == os.nice(0) == usual
