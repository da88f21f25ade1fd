"""Any BERT-like network as an `ExitingEncoder`, the shape that the packed back end runs."""

import torch
from torch import Tensor, nn

from tactful.models.networks.exiting import LARGEST_POOLING_SCORE, ExitingEncoder
from tactful.models.networks.transformers_layout import (
    first_position,
    is_bert_like,
    renamed_weights,
)


class _TransformersHead(nn.Module):
    """An exit that gives the head's answer for the first token, or for the mean of all."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head
        # A linear head can come before the mean. Any other is one that reads the first token.
        self._others = 1 if isinstance(head, nn.Linear) else -1

    def forward(self, states: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        scores = torch.where(positions == 0, 1, self._others) * float(LARGEST_POOLING_SCORE)
        return scores[..., None], self.head(states).float()


def as_exiting_encoder(network: nn.Module, outputs: int) -> ExitingEncoder | None:
    """On the device and in the precision of `network`. None if it is not BERT-like."""
    if isinstance(network, ExitingEncoder):
        return network
    config: dict = network.config  # type: ignore[assignment, type-arg]
    if not is_bert_like(config):
        return None
    encoder, head = network.get_submodule("encoder"), network.get_submodule("head")
    depth, state = config["num_hidden_layers"], encoder.state_dict()
    longest = config["max_position_embeddings"] - first_position(config)
    repacked = ExitingEncoder(**config, max_tokens=longest, exits=[depth], outputs=outputs)
    weights = renamed_weights(lambda name: state[name].float().cpu().numpy(), config, longest)
    repacked.load_state_dict({n: torch.from_numpy(w) for n, w in weights}, strict=False)
    repacked.exits[str(depth)] = _TransformersHead(head)
    return repacked.to(next(network.parameters())).eval()
