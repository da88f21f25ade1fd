from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.worker.kafka.ledger import Ledger
from tactful.worker.kafka.records import Chunk


def chunk_of(offsets, position=None, timestamp=1):
    records = [SimpleNamespace(offset=offset, timestamp=timestamp) for offset in offsets]
    return Chunk({0: records}, {0: position or offsets[-1] + 1}, len(records), 10 * len(records))


@settings(derandomize=True, deadline=None)
@given(st.permutations(range(6)))
def test_never_commits_past_an_unfinished_chunk(order):
    ledger, chunks = Ledger({0: 0}), [chunk_of(range(10 * n, 10 * n + 10)) for n in range(6)]
    for chunk in chunks:
        ledger.add(chunk)
    for step, number in enumerate(order, start=1):
        ledger.finish(chunks[number])
        first_unfinished = min(order[step:], default=6)
        assert ledger.finished[0] == 10 * first_unfinished
    assert ledger.is_settled
    assert (ledger.open_records, ledger.open_bytes) == (0, 0)


def test_a_released_chunk_makes_room_but_holds_back_the_commit():
    ledger, chunk = Ledger({0: 3}), chunk_of([3, 7], position=12)
    ledger.add(chunk)
    ledger.release(chunk)
    assert (ledger.open_records, ledger.is_settled, ledger.finished) == (0, False, {0: 3})
    ledger.finish(chunk)
    assert (ledger.open_records, ledger.is_settled, ledger.finished) == (0, True, {0: 12})


def test_oldest_timestamp_ignores_records_without_one():
    ledger = Ledger({0: 0})
    for offset, timestamp in enumerate([None, 900, -5, 700]):
        ledger.add(chunk_of([offset], timestamp=timestamp))
    assert ledger.oldest_timestamp() == 700
