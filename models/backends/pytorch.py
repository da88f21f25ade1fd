"""The plain torch back end, in padded batches: for any network, on a GPU or a CPU."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tactful.models.backends.batching import Packed, Tokens, pack, pad
from tactful.models.backends.exits import Doubt, Logits, first_sure
from tactful.models.bundles.folder import Bundle
from tactful.models.clock import Progress, ignore
from tactful.models.networks.devices import torch_device
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.networks.loading import load_network
from tactful.models.options import Device

# Tensor cores want multiples of 8, and fewer widths mean fewer, fuller launches.
_GPU_WIDTH_STEP, _GPU_TOKEN_BUDGET = 16, 32_768
_CPU_WIDTH_STEP, _CPU_TOKEN_BUDGET = 4, 1_024
_WARM_UP_LENGTHS = (7, 30, 60)


class TorchBackend:
    def __init__(
        self, bundle: Bundle, device: Device, threads: int, *, half: bool | None = None
    ) -> None:
        self._device = torch_device(device)
        self.is_on_gpu = self._device.type == "cuda"
        self._step = _GPU_WIDTH_STEP if self.is_on_gpu else _CPU_WIDTH_STEP
        self._budget = _GPU_TOKEN_BUDGET if self.is_on_gpu else _CPU_TOKEN_BUDGET
        torch.set_num_threads(threads)
        precision = torch.float16 if half or (half is None and self.is_on_gpu) else torch.float32
        self.network = load_network(bundle).to(self._device, precision)
        scheme = bundle.manifest.scheme
        self.outputs = len(scheme.labels)
        self.doubts = [Doubt(scheme, ranges) for ranges in bundle.manifest.doubts]
        rows = 64 if self.is_on_gpu else 1
        self.logits(Packed.of([[0] * length for length in _WARM_UP_LENGTHS] * rows))

    @torch.inference_mode()
    def logits(self, sequences: Packed, on_progress: Progress = ignore) -> Logits:
        logits = np.empty((len(sequences), self.outputs), np.float32)
        apart = sequences.sequences()
        batches = list(pack(apart, self._budget, step=self._step))
        # Nothing is read back until the end, so each batch is prepared while the last one runs.
        results = []
        for rows in batches:
            results.append(self._run([apart[row] for row in rows]))
            on_progress()
        if results:
            exits = torch.cat(results, dim=1).float().cpu().numpy()
            logits[np.concatenate(batches)] = first_sure(exits, self.doubts)
        return logits

    def salience(self, sequence: Packed) -> None:
        """On a GPU, leaving out every word in turn is one call."""

    def _run(self, batch: Sequence[Tokens]) -> Tensor:
        try:
            ids, mask = (self._upload(array) for array in pad(batch, self._step))
            if isinstance(self.network, ExitingEncoder):
                logits = torch.stack(list(self.network.exit_logits(ids, mask)))
            else:
                logits = self.network(ids, mask)[None]
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
        else:
            return logits
        # Outside the handler, whose traceback would keep the failed attempt's memory.
        middle = len(batch) // 2
        self._budget = min(self._budget, middle * len(batch[0]))
        return torch.cat([self._run(batch[:middle]), self._run(batch[middle:])], dim=1)

    def _upload(self, array: NDArray[np.generic]) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().to(self._device, non_blocking=True) if self.is_on_gpu else tensor

    def gpu_memory_bytes(self) -> int:
        return torch.cuda.memory_reserved(self._device) if self.is_on_gpu else 0
