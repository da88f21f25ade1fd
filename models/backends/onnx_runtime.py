"""The CPU back end: int8 on ONNX Runtime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file

from tactful.labels import LABELS
from tactful.models.backends.batching import Tokens, runs
from tactful.models.bundles.folder import GRAPH, WEIGHTS, Bundle

# Small enough that a layer's activations stay in a core's own cache.
_TOKEN_BUDGET = 256


class OnnxBackend:
    """Each thread runs whole micro-batches, which wastes no CPU time on waiting for the others."""

    def __init__(self, bundle: Bundle, threads: int) -> None:
        # The graph names the weights but does not hold them.
        weights = load_file(bundle.file(WEIGHTS))
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(weights), values)
        options.intra_op_num_threads = 1
        # The graph is fused already, and the higher levels would swap in slower operators.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.enable_mem_pattern = False  # It would keep a plan for every shape.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            bundle.file(GRAPH), options, providers=["CPUExecutionProvider"]
        )
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "tactful-model") if threads > 1 else None
        self.logits([[0, 0]])

    def logits(self, sequences: Sequence[Tokens]) -> NDArray[np.float32]:
        if not sequences:
            return np.empty((0, len(LABELS)), np.float32)
        batches = list(runs(sequences, _TOKEN_BUDGET, self._threads))
        share_out = self._pool.map if self._pool and batches[1:] else map
        return np.concatenate(list(share_out(self._run, batches)))

    def _run(self, batch: Sequence[Tokens]) -> NDArray[np.float32]:
        lengths = np.fromiter(map(len, batch), np.int64, len(batch))
        ids = np.fromiter(chain.from_iterable(batch), np.int64)
        positions = np.arange(len(ids)) - (lengths.cumsum() - lengths).repeat(lengths)
        inputs = {"ids": ids[None], "positions": positions, "lengths": lengths}
        logits: NDArray[np.float32] = self._session.run(None, inputs)[0]
        return logits

    def gpu_memory_bytes(self) -> int:
        return 0
