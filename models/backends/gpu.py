"""Takes the packed back end on a GPU, if it proves to agree with the plain one there."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from tactful.models.backends import Backend
from tactful.models.backends.batching import Packed
from tactful.models.backends.cuda_calls import CudaCalls
from tactful.models.backends.packed import BUCKETS, PackedBackend
from tactful.models.backends.pytorch import TorchBackend
from tactful.models.networks.repacking import as_exiting_encoder

log = logging.getLogger(__name__)

# Half precision alone moves a logit by a few hundredths, and an exit's fade can double that.
_TOLERANCE = 0.25
_PROBE_LENGTHS = (3, 40, 9, 17, 60, 5, 28)


def fastest(
    plain: TorchBackend,
    calls: Callable[[], CudaCalls] = CudaCalls,
    sizes: Sequence[int] = BUCKETS,
) -> Backend:
    try:
        if (network := as_exiting_encoder(plain.network, plain.outputs)) is None:
            return plain
        packed = PackedBackend(network, plain.doubts, calls(), sizes)
        difference = _difference(
            packed, plain, network.config["vocab_size"], network.config["max_tokens"]
        )
        if difference <= _TOLERANCE:
            return packed
        cause = f"its logits differ from the plain path's by {difference:.2g}"
    except Exception as error:  # An older card or another torch can fail in any way.
        cause = f"it raised {type(error).__name__}"
    log.warning("The fast GPU path is off, because %s. Using the plain one.", cause)
    return plain


def _difference(packed: Backend, plain: Backend, pieces: int, longest: int) -> float:
    """The largest, in the smallest bucket and a larger one. NaN if either path gives that."""
    rng = np.random.default_rng(0)
    probes = [rng.integers(4, pieces, min(length, longest)).tolist() for length in _PROBE_LENGTHS]
    batches = map(Packed.of, (probes[:1], probes))
    return float(np.max([np.abs(packed.logits(b) - plain.logits(b)).max() for b in batches]))
