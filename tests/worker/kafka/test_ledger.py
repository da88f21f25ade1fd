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
    ledger, chunks = Ledger(), [chunk_of(range(10 * n, 10 * n + 10)) for n in range(6)]
    for chunk in chunks:
        ledger.add(chunk)
    for step, number in enumerate(order, start=1):
        ledger.finish(chunks[number])
        first_unfinished = min(order[step:], default=6)
        assert ledger.committable().get(0, 0) == 10 * first_unfinished
    assert ledger.is_settled
    assert (ledger.open_records, ledger.open_bytes) == (0, 0)


def test_an_offset_is_offered_until_its_commit_succeeds():
    ledger, chunk = Ledger(), chunk_of([3, 7], position=12)
    ledger.add(chunk)
    ledger.finish(chunk)
    assert ledger.committable() == ledger.committable() == {0: 12}
    ledger.committed.update({0: 12})
    assert ledger.committable() == {}


def test_oldest_timestamp_ignores_records_without_one():
    ledger = Ledger()
    for offset, timestamp in enumerate([None, 900, -5, 700]):
        ledger.add(chunk_of([offset], timestamp=timestamp))
    assert ledger.oldest_timestamp() == 700
