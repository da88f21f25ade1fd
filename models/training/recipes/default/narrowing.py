"""Drops the quietest feed-forward units of an encoder, and refits the rest to do their work."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tactful.models.backends.batching import Tokens, pack

_TOKEN_BUDGET = 2048
# Per token. It holds a refitted matrix near the pre-trained one where the sample says little.
_RIDGE = 1e-3


@torch.no_grad()
def narrow(encoder: Any, width: int, sample: Sequence[Tokens]) -> None:
    """Leave `width` units in each layer of a BERT-like `encoder`.

    Layer by layer, least squares brings the states of `sample` back to what they were.
    """
    batches = [[sample[row] for row in rows] for rows in pack(sample, _TOKEN_BUDGET)]
    original = narrowed = [encoder.embeddings(torch.tensor(batch)) for batch in batches]
    for layer in encoder.encoder.layer:
        wanted = [_before_norm(layer, layer.attention(states)[0]) for states in original]
        attended = [layer.attention(states)[0] for states in narrowed]
        _refit(layer, _by_token(attended), _by_token(wanted), width)
        original = list(map(layer.output.LayerNorm, wanted))
        narrowed = [layer.output.LayerNorm(_before_norm(layer, states)) for states in attended]
    encoder.config.intermediate_size = width


def _before_norm(layer: Any, attended: Tensor) -> Tensor:
    change: Tensor = layer.output.dense(layer.intermediate(attended))
    return attended + change


def _by_token(batches: Sequence[Tensor]) -> Tensor:
    return torch.cat([batch.flatten(0, 1) for batch in batches])


def _refit(layer: Any, attended: Tensor, wanted: Tensor, width: int) -> None:
    widen, shrink = layer.intermediate.dense, layer.output.dense
    activity = layer.intermediate(attended)
    units = (activity.std(dim=0) * shrink.weight.norm(dim=0)).topk(width).indices
    activity, weight = activity[:, units], shrink.weight[:, units]
    missing = wanted - attended - activity @ weight.T
    centred = activity - activity.mean(dim=0)
    spread = centred.T @ centred + _RIDGE * len(centred) * torch.eye(width)
    mend = torch.linalg.solve(spread, centred.T @ missing)
    layer.intermediate.dense = _linear(widen.weight[units], widen.bias[units])
    layer.output.dense = _linear(weight + mend.T, (missing - activity @ mend).mean(dim=0))


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0])
    linear.load_state_dict({"weight": weight, "bias": bias})
    return linear
