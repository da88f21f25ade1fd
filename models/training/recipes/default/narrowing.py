"""Drops the quietest feed-forward units of an encoder, and refits the rest to do their work."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from tactful.models.backends.batching import Tokens, pack
from tactful.models.networks.exiting import ExitingEncoder, padded_attention

_TOKEN_BUDGET = 2048
# Per token. It holds a refitted matrix near the pre-trained one where the sample says little.
_RIDGE = 1e-3


@torch.no_grad()
def narrow(network: ExitingEncoder, width: int, sample: Sequence[Tokens]) -> None:
    """Leave `width` units in each layer.

    Layer by layer, least squares brings the states of `sample` back to what they were.
    """
    batches = [torch.tensor([sample[row] for row in rows]) for rows in pack(sample, _TOKEN_BUDGET)]
    original = narrowed = [
        network.norm(network.words(ids) + network.positions.weight[: ids.shape[1]])
        for ids in batches
    ]
    for layer in network.layers:
        wanted = [_before_norm(layer, _attended(layer, states)) for states in original]
        attended = [_attended(layer, states) for states in narrowed]
        _refit(layer, _by_token(attended), _by_token(wanted), width)
        original = list(map(layer.get_submodule("norm2"), wanted))
        narrowed = [layer.get_submodule("norm2")(_before_norm(layer, one)) for one in attended]
    network.config["intermediate_size"] = width


def _attended(layer: Any, states: Tensor) -> Tensor:
    parts = layer.qkv(states).unflatten(-1, (3, layer.heads, -1)).unbind(-3)
    attended = padded_attention(torch.ones(states.shape[:2], dtype=torch.bool), *parts)
    result: Tensor = layer.norm1(states + layer.out(attended.flatten(-2)))
    return result


def _before_norm(layer: Any, attended: Tensor) -> Tensor:
    change: Tensor = layer.narrow(gelu(layer.wide(attended)))
    return attended + change


def _by_token(batches: Sequence[Tensor]) -> Tensor:
    return torch.cat([batch.flatten(0, 1) for batch in batches])


def _refit(layer: Any, attended: Tensor, wanted: Tensor, width: int) -> None:
    widen, shrink = layer.wide, layer.narrow
    activity = gelu(widen(attended))
    units = (activity.std(dim=0) * shrink.weight.norm(dim=0)).topk(width).indices
    activity, weight = activity[:, units], shrink.weight[:, units]
    missing = wanted - attended - activity @ weight.T
    centred = activity - activity.mean(dim=0)
    spread = centred.T @ centred + _RIDGE * len(centred) * torch.eye(width)
    mend = torch.linalg.solve(spread, centred.T @ missing)
    layer.wide = _linear(widen.weight[units], widen.bias[units])
    layer.narrow = _linear(weight + mend.T, (missing - activity @ mend).mean(dim=0))


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0])
    linear.load_state_dict({"weight": weight, "bias": bias})
    return linear
