import pytest

from tactful.runtime.batch_limit import TARGET_SECONDS, BatchLimit


def settle(limit, posts_per_second):
    for _ in range(20):
        limit.adapt(limit.records, 200 * limit.records, limit.records / posts_per_second)
    return limit.records


@pytest.mark.parametrize("rate", [10, 100, 1000])
def test_a_batch_takes_about_the_target_time(rate):
    assert settle(BatchLimit(1024), rate) == pytest.approx(rate * TARGET_SECONDS, abs=1)


def test_a_fast_model_reaches_the_ceiling_and_single_posts_do_not_lower_it():
    limit = BatchLimit(1024)
    assert settle(limit, 100_000) == 1024
    limit.adapt(1, 200, 0.01)
    assert limit.records == 1024


def test_a_very_slow_model_still_gets_one_record():
    assert settle(BatchLimit(1024), 0.1) == 1


def test_long_posts_lower_the_bytes_in_a_batch():
    limit = BatchLimit(1024)
    settle(limit, 100_000)
    before = limit.bytes
    limit.adapt(20, before, 10 * TARGET_SECONDS)
    assert limit.bytes == pytest.approx(before / 10, rel=0.02)
