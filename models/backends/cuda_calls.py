"""Every call of the packed back end that needs a GPU. All else in it is tested on a CPU."""

from collections.abc import Callable

import torch
from torch import Tensor

# Runs a recorded piece of work again, and gives the tensor that it writes to.
Replay = Callable[[], Tensor]


class CudaCalls:
    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()

    def attention(
        self, bounds: Tensor, longest: int, queries: Tensor, keys: Tensor, values: Tensor
    ) -> Tensor:
        """Within each post, whose tokens run from one of `bounds` to the next."""
        # torch.nn.attention.varlen.varlen_attn is the public name for this kernel.
        flash = torch.ops.aten._flash_attention_forward
        mixed: Tensor = flash(
            queries, keys, values, bounds, bounds, longest, longest, 0.0, False, False
        )[0]
        return mixed

    def record(self, work: Callable[[], Tensor]) -> Replay:
        """As one CUDA graph. The largest must come first, so that the others fit in its memory."""
        for _ in range(2):
            work()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), pool=self._pool):
            result = work()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay

    def staging(self, size: int) -> Tensor:
        """Zeros in memory that the GPU can copy from while the CPU goes on."""
        return torch.zeros(size, dtype=torch.int32, pin_memory=True)
