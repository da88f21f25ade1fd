"""The packed back end's GPU calls, as a CPU can make them."""

from itertools import pairwise

import torch
from torch.nn.functional import scaled_dot_product_attention

from tactful.models.backends.pytorch import TorchBackend


class ReferenceCalls:
    def attention(self, bounds, longest, *parts):
        # The real kernel leaves the tokens past the last post unwritten.
        mixed = torch.full_like(parts[0], torch.nan)
        for start, end in pairwise(bounds.unique().tolist()):
            assert end - start <= longest
            own = (part[start:end].transpose(0, 1) for part in parts)
            mixed[start:end] = scaled_dot_product_attention(*own).transpose(0, 1)
        return mixed

    def record(self, work):
        """Like a CUDA graph, each replay overwrites the last one's result."""
        result = work()
        return lambda: result.copy_(work())

    def staging(self, size):
        return torch.zeros(size, dtype=torch.int32)


def open_on_the_cpu(bundle):
    return TorchBackend(bundle, "cpu", 1)
