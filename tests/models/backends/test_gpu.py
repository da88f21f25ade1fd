"""All that lies round the few calls which need a GPU."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoConfig, AutoModel

from tactful import Moderator
from tactful.errors import TactfulError
from tactful.models.backends import SOCKET_VARIABLE, open_backend
from tactful.models.backends.batching import Packed, pad
from tactful.models.backends.gpu import fastest
from tactful.models.backends.packed import PackedBackend
from tactful.models.backends.sharing import shared_gpu
from tactful.models.networks.encoder import EncoderNetwork, FirstTokenNetwork
from tactful.models.networks.repacking import as_exiting_encoder
from tests.models.backends.reference import ReferenceCalls, open_on_the_cpu
from tests.models.networks import random_model, random_sequences

SIZES = (64, 128, 256)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    doubts = ({"OFF": (-0.5, 100)}, {"OFF": (-1, 1)})
    return random_model(tmp_path_factory.mktemp("gpu") / "random", doubts=doubts)


@pytest.mark.parametrize(
    "sequences",
    [random_sequences(90), [[5]] * 50, [[5] * 64] * 9, [[7, 8]]],
    ids=["mixed", "more posts than slots", "full buckets", "one"],
)
def test_packed_batches_give_the_plain_logits(bundle, sequences):
    plain = open_on_the_cpu(bundle)
    packed = fastest(plain, ReferenceCalls, SIZES)
    assert isinstance(packed, PackedBackend)
    batch = Packed.of(sequences)
    assert packed.logits(batch) == pytest.approx(plain.logits(batch), abs=1e-3)


@pytest.mark.parametrize("kind", [EncoderNetwork, FirstTokenNetwork])
@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta"])
def test_any_bert_like_network_is_packed(kind, model_type):
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = AutoConfig.for_model(
        model_type, vocab_size=101, num_hidden_layers=2, initializer_range=0.3, **shape
    )
    network = kind(AutoModel.from_config(config)).eval()
    sequences = [[max(token, 2) for token in one] for one in random_sequences(12)]
    with torch.no_grad():
        expected = network(*map(torch.from_numpy, pad(sequences))).numpy()
    packed = PackedBackend(as_exiting_encoder(network, 7), [], ReferenceCalls(), SIZES)
    assert packed.logits(Packed.of(sequences)) == pytest.approx(expected, abs=1e-4)


class Unsupported(ReferenceCalls):
    def attention(self, *_):
        raise RuntimeError("this card is too old")


class Wrong(ReferenceCalls):
    def attention(self, bounds, longest, *parts):
        return -9 * super().attention(bounds, longest, *parts)


class NotANumber(ReferenceCalls):
    def attention(self, bounds, longest, queries, *_):
        return queries * torch.nan


@pytest.mark.parametrize(
    ("calls", "cause"), [(Unsupported, "RuntimeError"), (Wrong, "differ"), (NotANumber, "nan")]
)
def test_a_fast_path_that_fails_or_differs_gives_way_to_the_plain_one(bundle, calls, cause, caplog):
    plain = open_on_the_cpu(bundle)
    assert fastest(plain, calls, SIZES) is plain
    assert cause in caplog.text


def test_front_ends_share_one_process_and_stop_if_it_dies(bundle):
    sequences, plain = random_sequences(60), open_on_the_cpu(bundle)
    batches = [Packed.of(sequences[at : at + 1 + at % 4]) for at in range(40)]
    program = (
        f"import sys, tactful; moderator = tactful.Moderator.load({str(bundle.folder)!r});"
        "print(moderator.moderate(['hello there'])[0].scores['OFF'], 'torch' in sys.modules)"
    )
    [local] = Moderator.load(bundle.folder, device="cpu").moderate(["hello there"])
    others = set(multiprocessing.active_children())
    with shared_gpu("auto", open_on_the_cpu):
        backend = open_backend(bundle, "auto", 1)
        with ThreadPoolExecutor(4) as threads:
            for batch, logits in zip(batches, threads.map(backend.logits, batches), strict=True):
                assert logits == pytest.approx(plain.logits(batch), abs=1e-3)
        score, has_torch = subprocess.check_output([sys.executable, "-c", program]).split()
        assert (float(score), has_torch) == (pytest.approx(local.scores["OFF"], abs=0.03), b"False")

        [owner] = set(multiprocessing.active_children()) - others
        owner.kill()
        with pytest.raises(TactfulError, match="owns the GPU has stopped"):
            backend.logits(batches[0])
    assert SOCKET_VARIABLE not in os.environ
