"""Rebuilds a model folder's network in torch."""

from contextlib import nullcontext
from pkgutil import resolve_name

import torch
from torch import nn

from tactful.errors import BundleError
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.weights import float_weights

# Each has `from_config`, `config`, and `forward(ids, mask)` giving a logit per label.
_KINDS = {
    "encoder": "encoder:EncoderNetwork",
    "first-token-encoder": "encoder:FirstTokenNetwork",
    "attn-bilstm": "bilstm:AttentionBiLstm",
    "exiting-encoder": "exiting:ExitingEncoder",
}


def load_network(bundle: Bundle) -> nn.Module:
    """In float32 on the CPU, ready to run or to be trained further."""
    described = bundle.manifest.network
    if described.kind not in _KINDS:
        raise BundleError(f"{bundle.folder} has a kind of network that this release lacks.")
    kind = resolve_name(f"{__package__}.{_KINDS[described.kind]}")
    weights = {name: torch.from_numpy(weight) for name, weight in float_weights(bundle)}
    # Drawing half a billion random weights would take longer than reading the real ones.
    with torch.device("meta") if bundle.manifest.base else nullcontext():
        network: nn.Module = kind.from_config(described.config)
    network.load_state_dict(weights, assign=True)
    return network.eval()
