"""The fast GPU back end: posts end to end, and one recorded graph for each size of batch."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tactful.models.backends.batching import Packed
from tactful.models.backends.cuda_calls import CudaCalls, Replay
from tactful.models.backends.exits import Doubt, Logits, first_sure
from tactful.models.clock import Progress, ignore
from tactful.models.networks.exiting import ExitingEncoder

# In tokens. A batch is padded to the next of these: above the smallest few, by at most a quarter.
BUCKETS = (128, 256, 512, 768, *(n << k for k in range(8, 14) for n in (4, 5, 6, 7)), 65_536)
# A bucket has room for a post for every so many of its tokens.
_TOKENS_PER_SLOT = 16


class _Bucket(NamedTuple):
    tokens: int
    # One buffer, so one copy: the ids, then each post's first token and the end of the last.
    given: Tensor
    replay: Replay


class PackedBackend:
    """Every post runs every layer, and takes the answer of the exit at which a CPU would stop."""

    @torch.inference_mode()
    def __init__(
        self,
        network: ExitingEncoder,
        doubts: list[Doubt],
        calls: CudaCalls,
        sizes: Sequence[int] = BUCKETS,
    ) -> None:
        self._network, self._doubts, self._calls = network, doubts, calls
        self._device, self._longest = network.words.weight.device, network.config["max_tokens"]
        self._buckets = [self._record(size) for size in sorted(sizes, reverse=True)][::-1]
        self._lock = threading.Lock()  # The graphs share their memory.

    @torch.inference_mode()
    def logits(self, sequences: Packed, on_progress: Progress = ignore) -> Logits:
        if not sequences:
            return np.empty((0, self._network.config["outputs"]), np.float32)
        results = []
        with self._lock:
            for batch in self._batches(sequences):
                results.append(self._run(batch))
                on_progress()
            # Nothing is read back until the end, so each batch is prepared while the last one runs.
            exits = torch.cat(results).cpu().numpy()
        return first_sure(exits.swapaxes(0, 1), self._doubts)

    def salience(self, sequence: Packed) -> None:
        """On a GPU, leaving out every word in turn is one call."""

    def gpu_memory_bytes(self) -> int:
        return torch.cuda.memory_reserved(self._device) if self._device.type == "cuda" else 0

    def _batches(self, sequences: Packed) -> Iterator[Packed]:
        """As many posts at a time as the largest bucket holds."""
        most = self._buckets[-1].tokens
        bounds, first = np.concatenate([[0], sequences.lengths.cumsum()]), 0
        while first < len(sequences):
            fitting = int(bounds.searchsorted(bounds[first] + most, "right")) - 1
            end = min(fitting, first + most // _TOKENS_PER_SLOT)
            yield sequences.part(slice(first, end), slice(bounds[first], bounds[end]))
            first = end

    def _run(self, batch: Packed) -> Tensor:
        posts, tokens = len(batch), len(batch.ids)
        needed = max(tokens, posts * _TOKENS_PER_SLOT)
        size, given, replay = next(one for one in self._buckets if one.tokens >= needed)
        staged = self._calls.staging(len(given))
        ids, bounds = np.split(staged.numpy(), [size])
        ids[:tokens], bounds[:posts], bounds[posts:] = batch.ids, batch.starts, tokens
        given.copy_(staged, non_blocking=True)
        return replay()[:posts].clone()

    def _record(self, size: int) -> _Bucket:
        slots = size // _TOKENS_PER_SLOT
        given = torch.zeros(size + slots + 1, dtype=torch.int32, device=self._device)
        given[size + 1 :] = 3  # One short post, to record with.
        work = partial(self._forward, given[:size], given[size:])
        return _Bucket(size, given, self._calls.record(work))

    def _forward(self, ids: Tensor, bounds: Tensor) -> Tensor:
        """Logits of shape (slots, exits, labels)."""
        places = torch.arange(len(ids), dtype=torch.int32, device=ids.device)
        # Tokens past the last post fall in one more slot. They may hold NaN, and are dropped.
        owners = torch.searchsorted(bounds[1:], places, right=True)
        positions = (places - bounds[owners]).clamp(max=self._longest - 1)
        attention = partial(self._calls.attention, bounds, self._longest)
        answers = self._network.token_answers(ids, positions, attention)
        scores, logits = (torch.stack(each, dim=1) for each in zip(*answers, strict=True))
        weighted = torch.cat([weights := scores.exp(), weights * logits], dim=2).flatten(1)
        sums = weighted.new_zeros(len(bounds), weighted.shape[1]).index_add_(0, owners, weighted)
        by_exit = torch.unflatten(sums[:-1], 1, (scores.shape[1], -1))
        pooled: Tensor = by_exit[..., 1:] / by_exit[..., :1]
        return pooled
