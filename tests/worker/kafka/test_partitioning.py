from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.worker.kafka.partitioning import partitions_of

KEYS = st.binary(max_size=40) | st.sampled_from([b"", b"\0", b"a\0\0\0", b"\xff" * 256])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(KEYS, min_size=16, max_size=40), st.integers(1, 1000))
def test_a_batch_is_partitioned_as_its_keys_would_be_one_by_one(keys, count):
    everywhere = list(range(count))
    expected = [DefaultPartitioner()(key, everywhere, everywhere) for key in keys]
    assert partitions_of(keys, count) == expected
    assert partitions_of(keys[:3], count) == expected[:3]
