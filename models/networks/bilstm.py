"""The attention-aware BiLSTM, from section 3.2 of the Attn-BiLSTM paper."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from tactful.labels import OFFENSEVAL


class AttentionBiLstm(nn.Module):
    """A row's logits do not depend on how much padding follows it."""

    def __init__(
        self,
        vocabulary_size: int,
        width: int,
        dropout: float,
        outputs: int = len(OFFENSEVAL.labels),
    ) -> None:
        super().__init__()
        self.config = {
            "vocabulary_size": vocabulary_size,
            "width": width,
            "dropout": dropout,
            "outputs": outputs,
        }
        self.embeddings = nn.Embedding(vocabulary_size, width, sparse=True)
        # Small, so that a word seen once or never is nearly silent instead of loud noise.
        nn.init.uniform_(self.embeddings.weight, -0.05, 0.05)
        self.dropout = nn.Dropout(dropout)
        # A bidirectional nn.LSTM would read the padding first, unless its input were packed,
        # and packed input misses the CPU's fused kernel.
        self.forwards = nn.LSTM(width, width, batch_first=True)
        self.backwards = nn.LSTM(width, width, batch_first=True)
        self.attention = nn.Linear(2 * width, 1, bias=False)
        self.head = nn.Linear(2 * width, outputs)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        words = self.dropout(self.embeddings(ids))
        backwards = _reverse(self.backwards(_reverse(words, mask))[0], mask)
        states = torch.cat([self.forwards(words)[0], backwards], dim=-1)
        # The paper prints this tanh as tan.
        scores = self.attention(states.tanh()).masked_fill(~mask.unsqueeze(-1), -torch.inf)
        logits: Tensor = self.head((scores.softmax(dim=1) * states).sum(dim=1).tanh())
        return logits


def _reverse(values: Tensor, mask: Tensor) -> Tensor:
    """Each row's words back to front, with the padding still last."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    order = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - positions, positions)
    return values.gather(1, order.unsqueeze(-1).expand_as(values))
