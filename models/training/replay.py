"""Holds a network that is being trained further to what it said before, on rows with no labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import torch
from torch import Tensor, nn

from tactful.labels import Scheme
from tactful.models.networks.exiting import Layer

# The cost of a squared change in OFF's log-odds, in any other logit, and in the states.
_OFFENSE, _OTHERS, _STATES = 0.3, 0.015, 9.0


@contextmanager
def layer_states(network: nn.Module) -> Iterator[list[Tensor]]:
    """Collects what each layer of an `ExitingEncoder` gives. For another network, nothing."""
    states: list[Tensor] = []
    hooks = [
        module.register_forward_hook(lambda _, __, output: states.append(output))
        for module in network.modules()
        if isinstance(module, Layer)
    ]
    try:
        yield states
    finally:
        for hook in hooks:
            hook.remove()


class Replay:
    """Make it before training: it keeps a copy of `network`.

    On dev rows this forgets half as much as going over the teacher's labels again, since it pulls
    only where the network has moved.
    """

    def __init__(self, network: nn.Module, scheme: Scheme) -> None:
        self._original = deepcopy(network).eval().requires_grad_(False)
        self._off, self._not = scheme.column("OFF"), scheme.column("NOT")

    @torch.no_grad()
    def pull_back(self, network: nn.Module, share: float) -> None:
        """Undo part of the training, which brings back some of what was forgotten."""
        for weight, old in zip(network.parameters(), self._original.parameters(), strict=True):
            weight.lerp_(old.to(weight.device), share)

    def drift(
        self, ids: Tensor, mask: Tensor, logits: Tensor, states: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The original's logits, and the cost, summed over rows, of how far these have moved."""
        with torch.no_grad(), layer_states(self._original) as old_states:
            old_logits = self._original.to(ids.device)(ids, mask).float()
        change = logits - old_logits
        cost = _OFFENSE * (change[:, self._off] - change[:, self._not]).square()
        cost = cost + _OTHERS * change.square().sum(dim=1)
        # Every second layer is enough, and the last is among them.
        pairs = list(zip(states, old_states, strict=True))[::-2]
        for new, old in pairs:
            moved = (new - old).square().mean(dim=2) / old.square().mean()
            cost = cost + _STATES / len(pairs) * (moved * mask).sum(dim=1) / mask.sum(dim=1)
        return old_logits, cost.sum()
