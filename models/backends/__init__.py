"""The runtimes that a network runs on, and the choice between them."""

import ctypes
import logging
import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tactful.errors import UsageError
from tactful.models.backends.batching import Tokens
from tactful.models.bundles.folder import GRAPH, Bundle
from tactful.models.cpus import available_cpus
from tactful.models.options import Device

log = logging.getLogger(__name__)


class Backend(Protocol):
    """Warm and ready once it is made."""

    def logits(self, sequences: Sequence[Tokens]) -> NDArray[np.float32]:
        """A row of logits for each sequence, in order, whatever else is in the call."""

    def gpu_memory_bytes(self) -> int: ...


def open_backend(bundle: Bundle, device: Device, threads: int | None) -> Backend:
    threads = threads or available_cpus()
    if bundle.has(GRAPH) and not _wants_gpu(device):
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is on unless set before import.
        from tactful.models.backends.onnx_runtime import OnnxBackend

        return OnnxBackend(bundle, threads)

    if not _has_torch():
        cause = "--device cuda" if device == "cuda" else f"The model in {bundle.folder}"
        raise UsageError(f"{cause} needs torch: install the [gpu] extra.")
    from tactful.models.backends.pytorch import TorchBackend

    return TorchBackend(bundle, device, threads)


def _wants_gpu(device: Device) -> bool:
    if device != "auto":
        return device == "cuda"
    try:  # Importing torch takes seconds, so look for a driver first.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    if not _has_torch():
        log.warning("Running on the CPU. To use this machine's GPU, install the [gpu] extra.")
        return False
    import torch

    return torch.cuda.is_available()


def _has_torch() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))
