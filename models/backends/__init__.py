"""The runtimes that a network runs on, and the choice between them."""

import ctypes
import logging
import os
from importlib.util import find_spec
from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray

from tactful.errors import UsageError
from tactful.models.backends.batching import Packed
from tactful.models.bundles.folder import GRAPH, Bundle
from tactful.models.bundles.weights import load_weights
from tactful.models.clock import Progress, ignore
from tactful.models.cpus import available_cpus
from tactful.models.options import Device

log = logging.getLogger(__name__)

# Holds the path of the GPU owner's socket, in the processes that `sharing.shared_gpu` starts.
SOCKET_VARIABLE: Final = "_TACTFUL_GPU_SOCKET"


class Backend(Protocol):
    """Warm and ready once it is made. Threads may share it."""

    def logits(self, sequences: Packed, on_progress: Progress = ignore) -> NDArray[np.float32]:
        """A row of logits for each sequence, in order, whatever else is in the call.

        `on_progress` is called after every few seconds' work at most.
        """

    def salience(self, sequence: Packed) -> NDArray[np.float32] | None:
        """How much each token of one sequence adds to OFF, if the network's pooling tells."""

    def gpu_memory_bytes(self) -> int: ...


def open_backend(bundle: Bundle, device: Device, threads: int | None) -> Backend:
    if device != "cpu" and (address := os.environ.get(SOCKET_VARIABLE)):
        from tactful.models.backends.sharing import SharedBackend

        return SharedBackend(address, bundle)
    return open_local_backend(bundle, device, threads or available_cpus())


def open_local_backend(bundle: Bundle, device: Device, threads: int) -> Backend:
    if bundle.has(GRAPH) and not _wants_gpu(device):
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is on unless set before import.
        from tactful.models.backends.onnx_runtime import OnnxBackend

        return OnnxBackend(bundle, load_weights(bundle), threads)

    if not _has_torch():
        cause = "--device cuda" if device == "cuda" else f"The model in {bundle.folder}"
        raise UsageError(f"{cause} needs torch: install the [gpu] extra.")
    from tactful.models.backends.gpu import fastest
    from tactful.models.backends.pytorch import TorchBackend

    plain = TorchBackend(bundle, device, threads)
    return fastest(plain) if plain.is_on_gpu else plain


def has_gpu_driver() -> bool:
    """Importing torch takes seconds, so this looks for a driver first."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    if not _has_torch():
        log.warning("Running on the CPU. To use this machine's GPU, install the [gpu] extra.")
        return False
    return True


def _wants_gpu(device: Device) -> bool:
    if device != "auto":
        return device == "cuda"
    if not has_gpu_driver():
        return False
    import torch

    return torch.cuda.is_available()


def _has_torch() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))
