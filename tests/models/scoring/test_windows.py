import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.models.backends.batching import Packed
from tactful.models.bundles.manifest import Windows
from tactful.models.scoring.windows import WindowCutter, by_stretch
from tests.models.networks import word_tokenizer

SPEC = Windows(longest_whole=30, width=12)


@pytest.fixture(scope="module")
def cutter(tmp_path_factory):
    word_tokenizer().save(str(path := tmp_path_factory.mktemp("windows") / "tokenizer.json"))
    return WindowCutter(path, SPEC)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=5))
def test_windows_fit_and_read_every_token_of_a_long_text_twice(cutter, lengths):
    texts = [list(range(1000 * at + 10, 1000 * at + 10 + n)) for at, n in enumerate(lengths)]
    windows, counts = cutter.cut(Packed.of(texts))
    remaining = iter(windows.sequences())
    for text, count in zip(texts, counts, strict=True):
        own = [next(remaining) for _ in range(count)]
        if len(text) <= SPEC.longest_whole:
            assert own == [[0, *text, 2]]
            continue
        assert all(w == [0, *range(w[1], w[-2] + 1), 2] and len(w) <= SPEC.width + 2 for w in own)
        assert sorted(token for window in own for token in window[1:-1]) == sorted(text * 2)
        for first, last in zip(text, text[SPEC.width // 2 - 1 :], strict=False):
            assert any(first in window and last in window for window in own)


def test_a_stretch_takes_the_mean_of_its_own_two_windows():
    logits = np.array([[9], [0], [2], [6], [7], [1], [3], [5], [9]], np.float32)
    means, counts = by_stretch(logits, np.array([1, 3, 1, 4]))
    assert (means.ravel().tolist(), counts.tolist()) == ([9, 1, 4, 7, 2, 4, 7], [1, 2, 1, 3])
