import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.models.backends.batching import Packed
from tactful.models.bundles.manifest import Windows
from tactful.models.scoring.windows import WindowCutter
from tests.models.networks import word_tokenizer

SPEC = Windows(longest_whole=30, width=12, overlap=4)


@pytest.fixture(scope="module")
def cutter(tmp_path_factory):
    word_tokenizer().save(str(path := tmp_path_factory.mktemp("windows") / "tokenizer.json"))
    return WindowCutter(path, SPEC)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=5))
def test_windows_fit_and_keep_every_short_run_of_tokens_together(cutter, lengths):
    texts = [list(range(1000 * at + 10, 1000 * at + 10 + n)) for at, n in enumerate(lengths)]
    windows, counts = cutter.cut(Packed.of(texts))
    remaining = iter(windows.sequences())
    for text, count in zip(texts, counts, strict=True):
        own = [next(remaining) for _ in range(count)]
        if len(text) <= SPEC.longest_whole:
            assert own == [[0, *text, 2]]
            continue
        assert count <= len(text) / (SPEC.width - SPEC.overlap) + 1
        assert all(w == [0, *range(w[1], w[1] + SPEC.width), 2] for w in own)
        assert (own[0][1], own[-1][-2]) == (text[0], text[-1])
        for first, last in zip(text, text[SPEC.overlap :], strict=False):
            assert any(first in window and last in window for window in own)
