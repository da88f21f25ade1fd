"""One suite for every back end. The GPU's code runs on the CPU here, in half precision too."""

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer

from tactful.errors import UsageError
from tactful.models import backends
from tactful.models.backends.batching import Packed, pack, padded_width, runs
from tactful.models.backends.exits import Doubt, first_sure
from tactful.models.backends.gpu import fastest
from tactful.models.backends.onnx_runtime import OnnxBackend
from tactful.models.backends.packed import PackedBackend
from tactful.models.backends.pytorch import TorchBackend
from tactful.models.bundles.folder import TOKENIZER, Bundle
from tactful.models.bundles.weights import load_weights
from tactful.models.scoring.classifier import sigmoid
from tests.models.backends.reference import ReferenceCalls
from tests.models.networks import random_model, random_sequences
from tests.models.posts import varied_posts

BUNDLE = Bundle.open()


def packed():
    """With the real calls where there is a GPU."""
    plain = TorchBackend(BUNDLE, "auto", threads=1)
    backend = fastest(plain) if plain.is_on_gpu else fastest(plain, ReferenceCalls, (128, 192))
    assert isinstance(backend, PackedBackend)
    return backend


MAKERS = {
    "onnx": lambda: OnnxBackend(BUNDLE, load_weights(BUNDLE), threads=2),
    "torch": lambda: TorchBackend(BUNDLE, "auto", threads=1),
    "torch-half": lambda: TorchBackend(BUNDLE, "cpu", threads=1, half=True),
    "packed": packed,
}


@pytest.fixture(scope="module", params=MAKERS)
def backend(request):
    return MAKERS[request.param]()


@pytest.fixture(scope="module")
def sequences():
    tokenizer = Tokenizer.from_file(str(BUNDLE.file(TOKENIZER)))
    return [tokenizer.encode(post.lower()).ids for post in varied_posts(24)]


@pytest.fixture(scope="module")
def reference(sequences):
    return offense(TorchBackend(BUNDLE, "cpu", threads=1), sequences)


def offense(backend, sequences):
    logits = backend.logits(Packed.of(sequences))
    return sigmoid(logits[:, 1] - logits[:, 0])


def test_a_score_does_not_depend_on_its_batch(backend, sequences):
    alone = np.concatenate([offense(backend, [sequence]) for sequence in sequences])
    assert offense(backend, sequences) == pytest.approx(alone, abs=0.005)


def test_scores_are_close_to_full_precision(backend, sequences, reference):
    assert np.ptp(reference) > 0.5
    errors = np.abs(offense(backend, sequences) - reference)
    assert errors.mean() < 0.015
    assert errors.max() < 0.08


def test_nothing_in_gives_nothing_out(backend):
    assert backend.logits(Packed.of([])).shape == (0, 13)


def test_leaving_early_gives_the_answer_of_the_first_sure_exit(sequences):
    backend, manifest = MAKERS["onnx"](), BUNDLE.manifest
    exits = backend.every_exit(Packed.of(sequences))
    expected = first_sure(exits, [Doubt(manifest.scheme, one) for one in manifest.doubts])
    assert backend.logits(Packed.of(sequences)) == pytest.approx(expected, abs=1e-3)
    assert np.abs(expected - exits[-1]).max() > 0.1


def test_a_wide_encoder_runs_in_blocks_and_stays_close_to_full_precision(tmp_path):
    bundle, batch = random_model(tmp_path / "wide", size=1024), Packed.of(random_sequences(6))
    assert b"MatMulNBits" in bundle.file("graph-1.onnx").read_bytes()
    expected = TorchBackend(bundle, "cpu", 1).logits(batch)
    errors = OnnxBackend(bundle, load_weights(bundle), 1).logits(batch) - expected
    assert np.abs(errors).mean() < 0.02 * np.abs(expected).mean()


def test_a_score_does_not_jump_at_the_edge_of_an_exit():
    exits = np.zeros((2, 4001, 13), np.float32)
    exits[0, :, 1], exits[1, :, 1] = np.linspace(-2, 2, 4001), 0.5
    found = first_sure(exits, [Doubt(BUNDLE.manifest.scheme, {"OFF": (-1, 1)})])[:, 1]
    assert found[[0, 2000, -1]].tolist() == [-2, 0.5, 2]
    assert np.abs(np.diff(found)).max() < 0.02


def test_running_out_of_memory_halves_the_batch_and_loses_nothing(sequences, reference):
    backend = TorchBackend(BUNDLE, "cpu", threads=1)
    refused = []

    def small_card(_, inputs):
        if len(inputs[0]) > 2:
            refused.append(len(inputs[0]))
            raise torch.OutOfMemoryError

    backend.network.words.register_forward_pre_hook(small_card)
    assert offense(backend, sequences) == pytest.approx(reference, abs=1e-3)
    assert refused


def test_cuda_without_a_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UsageError, match="finds no GPU"):
        backends.open_backend(BUNDLE, "cuda", 1)
    assert isinstance(backends.open_backend(BUNDLE, "auto", 1), OnnxBackend)


def test_auto_takes_a_gpu_when_there_is_one(monkeypatch):
    monkeypatch.setattr(backends.ctypes, "CDLL", lambda _: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        "tactful.models.backends.pytorch.torch_device", lambda _: torch.device("cpu")
    )
    assert isinstance(backends.open_backend(BUNDLE, "auto", 1), TorchBackend)


@pytest.mark.parametrize("step", [1, 8])
def test_batches_hold_every_sequence_once_and_keep_to_the_budget(sequences, step):
    batches = list(pack(sequences * 3, 64, step=step))
    assert sorted(row for rows in batches for row in rows) == list(range(3 * len(sequences)))
    for rows in batches:
        (width,) = {padded_width(len((sequences * 3)[row]), step) for row in rows}
        assert len(rows) == 1 or len(rows) * width <= 64


@pytest.mark.parametrize("threads", [1, 3])
def test_runs_keep_the_order_and_give_every_thread_work(sequences, threads):
    for posts in (sequences, [[5] * 4] * 3, [[5] * 300, [6, 7]]):
        whole = Packed.of(posts)
        cut = [whole.part(*run).sequences() for run in runs(whole.lengths, 64, threads)]
        assert [post for run in cut for post in run] == posts
        assert all(sum(map(len, run[:-1])) < 64 for run in cut)
    assert len(runs(np.array([4] * 3), 64, threads)) == threads
