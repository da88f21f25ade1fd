"""Finds the linear layers whose input is steady enough for one fixed int8 scale."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from tactful.models.backends.batching import Tokens, pack
from tactful.models.training.classification import run_network

Ranges = dict[str, tuple[float, float]]

_COVERED_TOKENS = 99.9  # percent
# How much wider than a usual token's own range the fixed one may be: under two bits are lost.
_WIDEST = 3.5
_TOKEN_BUDGET = 2048


@torch.no_grad()
def steady_ranges(network: nn.Module, sample: Sequence[Tokens]) -> Ranges:
    """The least and greatest input of each such layer, by its name."""
    seen: dict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        least, most = inputs[0].flatten(0, -2).aminmax(dim=1)
        seen[name].append(torch.stack([-least, most], dim=1).float().cpu())

    hooks = [
        module.register_forward_pre_hook(partial(note, name))
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear)
    ]
    for rows in pack(sample, _TOKEN_BUDGET):
        run_network(network, [sample[row] for row in rows], next(network.parameters()).device)
    for hook in hooks:
        hook.remove()
    ranges = {}
    for name, parts in seen.items():
        usual, rare = np.percentile(torch.cat(parts), [50, _COVERED_TOKENS], axis=0).clip(min=1e-6)
        if rare.sum() <= _WIDEST * usual.sum():
            ranges[name] = (-float(rare[0]), float(rare[1]))
    return ranges
