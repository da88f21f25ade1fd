import re
import time
from datetime import UTC, datetime

import pytest

from tests.kafka.client import post
from tests.kafka.waiting import PATIENCE, wait_for


@pytest.fixture
def settings(kafka, topics):
    return {"brokers": kafka.brokers, "connect_timeout": PATIENCE, **topics.settings()}


def fill(kafka, topics, offsets, partitions=3, first_second=None):
    """Posts whose ids are PARTITION:OFFSET, a second apart if the first second is given."""
    records = [
        {"value": post(f"{partition}:{offset}"), "partition": partition}
        | ({"timestamp": (first_second + offset) * 1000} if first_second else {})
        for partition in range(partitions)
        for offset in offsets
    ]
    kafka.send(topics.input_topic, records)


def ids(**ranges):
    return [f"{name[1:]}:{offset}" for name, offsets in ranges.items() for offset in offsets]


def test_a_time_range_is_labelled_once_and_leaves_the_live_group_alone(
    kafka, topics, settings, start_command, tactful
):
    start = int(time.time()) - 600
    fill(kafka, topics, range(100), partitions=2, first_second=start)
    since, until = (datetime.fromtimestamp(start + n, UTC).replace(tzinfo=None) for n in (20, 70))
    result = start_command("backfill", since=since, until=until, **settings).finish()
    assert (result.code, result.out.split()[:2]) == (0, ["backfilled", "100"])
    assert kafka.audit(topics, ids(p0=range(20, 70), p1=range(20, 70))).check().duplicates == 0
    assert kafka.committed(topics) == {}

    again = tactful("backfill", since=since, until=until, **settings)
    assert (again.code, "done before" in again.out) == (0, True)
    assert kafka.count(topics.output_topic) == 100
    assert start_command("backfill", since=since, until=until, run=2, **settings).finish().code == 0
    assert kafka.count(topics.output_topic) == 200


def test_an_offset_range_ends_at_what_exists_with_several_processes(
    kafka, topics, settings, start_command
):
    fill(kafka, topics, range(50))
    flags = {"partition": [0, 2], "start_offset": [10, "2:45"], "end_offset": ["0:30", 10**9]}
    assert start_command("backfill", processes=2, **flags, **settings).finish().code == 0
    assert kafka.audit(topics, ids(p0=range(10, 30), p2=range(45, 50))).check().duplicates == 0


def test_a_backfill_shows_progress_and_resumes(kafka, topics, settings, start_command):
    fill(kafka, topics, range(1000), partitions=2)
    flags = {"start_offset": [100, "2:5"], "batch_size": 10, **settings}
    first = start_command("backfill", stand_in={"seconds_per_post": 0.1}, **flags)
    wait_for(
        lambda: re.search(r" [1-9][\d,]* of 1,800 records \(\d+%\), about", first.log), "progress"
    )
    first.process.terminate()
    stopped = first.finish()
    assert stopped.code == 1
    assert "The same command resumes" in stopped.err
    assert 0 < kafka.count(topics.output_topic) < 1800

    # This partition had nothing in the range at first.
    kafka.send(topics.input_topic, [{"value": post(f"2:{n}"), "partition": 2} for n in range(8)])
    assert start_command("backfill", **flags).finish().code == 0
    wanted = ids(p0=range(100, 1000), p1=range(100, 1000), p2=range(5, 8))
    assert kafka.audit(topics, wanted).check().duplicates == 0


def test_a_backfill_says_what_is_gone_of_its_range(kafka, topics, settings, start_command, tactful):
    start = int(time.time()) - 600
    fill(kafka, topics, range(100), partitions=2, first_second=start)
    kafka.delete_records(topics.input_topic, {0: 40})
    result = start_command("backfill", start_offset=10, end_offset=50, **settings).finish()
    assert (result.code, result.out.splitlines()[1:]) == (
        0,
        ["30 records of the range are gone: Kafka has deleted offsets 10 to 39 of partition 0"],
    )
    kafka.audit(topics, ids(p0=range(40, 50), p1=range(10, 50))).check()
    assert "gone" not in tactful("backfill", start_offset=10, end_offset=50, **settings).err

    since, until = (datetime.fromtimestamp(start + n, UTC) for n in (20, 30))
    result = tactful("backfill", since=since, until=until, partition=0, **settings)
    assert "may be gone: Kafka has deleted partition 0 up to offset 40" in result.err


def test_a_range_that_ends_in_an_aborted_transaction_ends(kafka, topics, settings, start_command):
    producer = kafka.producer(**{"transactional.id": topics.group})
    producer.init_transactions(PATIENCE)
    for id, end in (("kept", producer.commit_transaction), ("gone", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(topics.input_topic, post(id), partition=0)
        producer.flush(PATIENCE)
        end(PATIENCE)
    wait_for(lambda: kafka.count(topics.input_topic) == 4, "the transactions' markers")
    assert start_command("backfill", **settings).finish().code == 0
    kafka.audit(topics, ["kept"]).check()


@pytest.mark.parametrize(
    ("flags", "code", "named"),
    [
        ({"since": "2999-01-01"}, 0, "no records in this range"),
        ({"input_topic": "absent"}, 1, "missing topic"),
        ({"start_offset": "3:0"}, 2, "no partition 3"),
        ({"start_offset": 9, "end_offset": "1:5"}, 2, "past --end-offset"),
        ({"since": "2026-03-01", "start_offset": 1}, 2, "not as both"),
    ],
)
def test_a_range_with_nothing_in_it_starts_no_worker(flags, code, named, settings, tactful):
    result = tactful("backfill", **settings | flags)
    assert result.code == code
    assert named in result.out + result.err
