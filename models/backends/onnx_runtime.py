"""The CPU back end: int8 on ONNX Runtime, in stages between which the sure posts leave."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tactful.models.backends.batching import Packed, runs
from tactful.models.backends.exits import Doubt, Logits, first_sure, pooled, token_salience
from tactful.models.bundles.folder import Bundle, graph_name
from tactful.models.bundles.weights import Weights
from tactful.models.clock import Progress, ignore

# Small enough that a layer's activations stay in a core's own cache.
_TOKEN_BUDGET = 256
# What a thread takes through all the stages, so that the late ones still have full micro-batches.
_SHARE_BUDGET = 4096
_SALIENT_STAGES = 2


class OnnxBackend:
    """Each thread runs whole micro-batches, which wastes no CPU time on waiting for the others."""

    def __init__(self, bundle: Bundle, weights: Weights, threads: int) -> None:
        manifest = bundle.manifest
        self._scheme = manifest.scheme
        count = len(manifest.network.config.get("exits", [None]))
        self._stages = [_Stage(bundle.file(graph_name(at)), weights) for at in range(count)]
        self._doubts = [Doubt(self._scheme, ranges) for ranges in manifest.doubts]
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "tactful-model") if threads > 1 else None
        self.logits(Packed.of([[0, 0]]))

    def logits(self, sequences: Packed, on_progress: Progress = ignore) -> Logits:
        if not sequences:
            return np.empty((0, len(self._scheme.labels)), np.float32)
        threads = self._threads if len(sequences.ids) > _TOKEN_BUDGET // 2 else 1
        shares = [sequences.part(*run) for run in runs(sequences.lengths, _SHARE_BUDGET, threads)]
        share_out = self._pool.map if self._pool and shares[1:] else map
        results = []
        for result in share_out(self._cascade, shares):
            results.append(result)
            on_progress()
        return np.concatenate(results)

    def every_exit(self, sequences: Packed) -> Logits:
        """Of shape (exits, sequences, labels), as if no sequence left early."""
        shares = []
        for run in runs(sequences.lengths, _SHARE_BUDGET):
            share, exits = sequences.part(*run), []
            given = share.ids
            for stage in self._stages:
                answers, given = stage.run(share, given)
                exits.append(pooled(answers, share.lengths))
            shares.append(np.stack(exits))
        return np.concatenate(shares, axis=1)

    def salience(self, sequence: Packed) -> Logits | None:
        if len(self._stages) < 2:
            return None
        # After the first layers, a token's state still says more about itself than about the post.
        given = sequence.ids
        for stage in self._stages[:_SALIENT_STAGES]:
            answers, given = stage.run(sequence, given)
        return token_salience(answers, self._scheme)

    def gpu_memory_bytes(self) -> int:
        return 0

    def _cascade(self, sequences: Packed) -> Logits:
        """As `first_sure` of every exit, without running the layers whose answer has no say."""
        exits = np.zeros((len(self._stages), len(sequences), len(self._scheme.labels)), np.float32)
        rows, given = np.arange(len(sequences)), sequences.ids
        for at, stage in enumerate(self._stages):
            answers, given = stage.run(sequences, given)
            exits[at, rows] = found = answers if stage.pools else pooled(answers, sequences.lengths)
            if at < len(self._doubts):
                if not (remains := self._doubts[at].share(found)[:, 0] < 1).any():
                    return first_sure(exits[: at + 1], self._doubts[:at])
                if not remains.all():
                    tokens = remains.repeat(sequences.lengths)
                    sequences = Packed(sequences.ids[tokens], sequences.lengths[remains])
                    rows, given = rows[remains], given[tokens]
        return first_sure(exits, self._doubts)


class _Stage:
    """One graph. It takes ids or the last stage's states, and gives answers and its own states."""

    def __init__(self, graph: Path, weights: Weights) -> None:
        # The graph names its weights but does not hold them. The runtime refuses any others.
        stored = graph.read_bytes()
        own = {name: array for name, array in weights.items() if name.encode() in stored}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in own.values()]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(own), values)
        options.intra_op_num_threads = 1
        # The graph is fused already, and the higher levels would swap in slower operators.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.enable_mem_pattern = False  # It would keep a plan for every shape.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [one.name for one in self._session.get_inputs()]
        # Whether its answers are each sequence's logits already, and not each token's.
        self.pools: bool = self._session.get_outputs()[0].shape[0] == "rows"

    def run(self, sequences: Packed, given: NDArray[Any]) -> tuple[Logits, NDArray[Any]]:
        """The last stage has no states to give, and repeats its answers in their place."""
        positions, lengths = sequences.positions, sequences.lengths
        results = [
            self._run(
                given[tokens][None], {"positions": positions[tokens], "lengths": lengths[rows]}
            )
            for rows, tokens in runs(lengths, _TOKEN_BUDGET)
        ]
        outputs = (
            list(map(np.concatenate, zip(*results, strict=True))) if results[1:] else results[0]
        )
        return outputs[0], outputs[-1]

    def _run(self, given: NDArray[Any], layout: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        inputs = {name: layout.get(name, given) for name in self._inputs}
        outputs: list[NDArray[Any]] = self._session.run(None, inputs)
        return outputs
