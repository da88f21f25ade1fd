"""Records that take long, and records that end the process."""

import asyncio
import json
import random
import signal
from collections import defaultdict
from types import SimpleNamespace

import pytest

from tactful.errors import TactfulError
from tactful.posts import Post
from tactful.runtime.batcher import ModelError
from tactful.worker.crash_guard import FATAL_CRASHES, SUSPICIOUS_STARTS, CrashGuard
from tactful.worker.kafka.records import Chunk
from tactful.worker.overtaking import Overtaking
from tactful.worker.parsed_chunk import ParsedChunk
from tests.kafka.client import Audit, post

FAILED_STARTS = SUSPICIOUS_STARTS - 1 + FATAL_CRASHES


def test_a_page_that_takes_longer_than_the_stall_timeout_is_labelled(kafka, topics, start_worker):
    page = {"data": [{"id": str(n), "text": "you idiot " * 10_000} for n in range(9)]}
    kafka.send(topics.input_topic, [json.dumps(page).encode()])
    worker = start_worker(kafka, topics, stand_in={"seconds_per_character": 1e-5}, stall_timeout=6)
    kafka.wait_until_caught_up(topics, worker)
    assert kafka.audit(topics, map(str, range(9))) == Audit(set(), set(), 0)


def test_short_posts_pass_a_long_one_but_its_key_and_the_commit_wait(kafka, start_worker, tmp_path):
    topics, gate = kafka.create_topics(partitions=1), tmp_path / "gate"
    records = [post("long", "slow " * 20_000), post("same-key")]
    kafka.send(topics.input_topic, [{"key": "k", "value": value} for value in records])
    others = kafka.send_posts(topics.input_topic, 10_000)
    model = {"gate": str(gate), "gate_on": "slow"}
    worker = start_worker(kafka, topics, stand_in=model, stall_timeout=600)
    worker.wait_until(lambda: kafka.count(topics.output_topic) >= len(others), "the short posts")
    assert sum(kafka.committed(topics).values()) == 0

    gate.touch()
    kafka.wait_until_caught_up(topics, worker)
    assert [verdict["id"] for verdict in kafka.verdicts(topics)] == [*others, "long", "same-key"]


@pytest.mark.parametrize("seed", range(20))
def test_each_key_keeps_its_order_whichever_part_the_model_finishes_first(seed):
    rng, overtaking, written = random.Random(seed), Overtaking(), defaultdict(list)

    def chunk(start):
        posts = [Post("x" * rng.choice([9] * 8 + [900, 9000]), start + n) for n in range(10)]
        keys = [b"%d" % rng.randrange(25) for _ in posts]
        records = [SimpleNamespace(value=b"")] * 10
        return ParsedChunk("t", posts=posts, keys=keys, records=records, partitions=[0] * 10)

    async def finish(part):
        for _ in range(rng.randrange(12)):
            await asyncio.sleep(0)
        await overtaking.let_through(part)
        for key, one in zip(part.parsed.keys, part.parsed.posts, strict=True):
            written[key].append(one.id)

    async def run():
        async with asyncio.TaskGroup() as tasks:
            for start in range(0, 300, 10):
                for part in overtaking.split(chunk(start)):
                    tasks.create_task(finish(part))
                for _ in range(rng.randrange(8)):
                    await asyncio.sleep(0)

    asyncio.run(run())
    assert sorted(number for numbers in written.values() for number in numbers) == [*range(300)]
    assert all(numbers == sorted(numbers) for numbers in written.values())


def test_a_record_that_kills_every_worker_ends_as_a_dead_letter(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    ids = kafka.send_posts(topics.input_topic, 20)
    kafka.send(topics.input_topic, [fatal := post("fatal", "deadly")])
    ids += kafka.send_posts(topics.input_topic, 20, "after")
    options = {"stand_in": {"die_on": "deadly"}, "session_timeout": 6}
    # An exception counts like a death, and does not make the next worker wait for a session.
    for _ in range(FAILED_STARTS - 1):
        assert start_worker(kafka, topics, stand_in={"fail_on": "deadly"}).wait() == 1
    assert start_worker(kafka, topics, **options).wait() == -signal.SIGKILL
    worker = start_worker(kafka, topics, **options)
    kafka.wait_until_caught_up(topics, worker)

    kafka.audit(topics, ids).check()
    (letter,) = kafka.read(topics.dead_letter_topic)
    assert (letter.value(), dict(letter.headers())["tactful.reason"]) == (fatal, b"crashes_worker")


class Group:
    """The notes of a consumer group, of which only the committed ones outlive a worker."""

    def __init__(self, errors):
        self.errors, self.committed = errors, {}

    async def commit(self):
        self.committed = dict(self.notes)

    async def handle(self, chunk):
        for partition, records in chunk.records.items():
            if error := self.errors.get((partition, records[0].offset)):
                raise error

    def start_worker(self, first_offset=0):
        """The records that it gives up on; None if it did not screen them, or failed."""
        records = [SimpleNamespace(offset=first_offset + n) for n in range(10)]
        self.notes = dict(self.committed)
        chunk, guard = Chunk({0: records, 1: records}), CrashGuard(self)

        async def run():
            if await guard.suspects(chunk):
                return await guard.screen(chunk, self.handle)

        try:
            return asyncio.run(run())
        except MemoryError:
            return None  # Killed, with no time to commit.
        except TactfulError:
            return asyncio.run(self.commit())


def test_several_fatal_records_are_all_found_and_no_other():
    group = Group({(0, 3): MemoryError(), (0, 7): ModelError(), (1, 0): MemoryError()})
    outcomes = [group.start_worker() for _ in range(FAILED_STARTS + 2 * FATAL_CRASHES + 1)]
    assert outcomes == [None] * (len(outcomes) - 1) + [set(group.errors)]


def test_a_service_that_is_down_gets_no_record_blamed():
    group = Group({(0, 3): TactfulError("the schema registry does not answer")})
    assert [group.start_worker() for _ in range(20)] == [None] * 20
    group.errors.clear()
    assert group.start_worker() == set()


def test_restarts_that_make_progress_and_foreign_notes_start_no_search():
    group = Group({})
    group.committed = {0: "someone else's", 1: '{"offset": "x"}'}
    assert [group.start_worker(offset) for offset in range(10)] == [None] * 10


def test_a_model_that_fails_on_everything_gets_no_record_blamed(kafka, start_worker):
    topics = kafka.create_topics(partitions=1)
    ids = kafka.send_posts(topics.input_topic, 5)
    for _ in range(FAILED_STARTS):
        assert start_worker(kafka, topics, stand_in={"fail_on": " "}).wait() == 1
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))
    assert kafka.audit(topics, ids) == Audit(set(), set(), 0)
