"""Transformer encoders with one head for all three tasks."""

from collections import OrderedDict
from typing import Any, Self

from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from tactful.labels import OFFENSEVAL


class EncoderNetwork(nn.Module):
    """Mean pooling, then one linear layer for all the labels."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        self.encoder = encoder
        self.head: nn.Module = nn.Linear(encoder.config.hidden_size, len(OFFENSEVAL.labels))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """An untrained network of the shape that `config` describes."""
        return cls(AutoModel.from_config(AutoConfig.for_model(**config)))  # type: ignore[no-untyped-call]

    @property
    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = self.encoder.config.to_diff_dict()
        return config

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        weights = mask / mask.sum(dim=1, keepdim=True)
        logits: Tensor = self.head((states * weights.to(states.dtype).unsqueeze(-1)).sum(dim=1))
        return logits


class FirstTokenNetwork(EncoderNetwork):
    """BERT's and RoBERTa's own head: a tanh layer on the first token, then a linear layer."""

    def __init__(self, encoder: Any) -> None:
        size = encoder.config.hidden_size
        # BERT and ALBERT come with the tanh layer pre-trained, as their pooler.
        pooler = getattr(encoder, "pooler", None)
        dense = getattr(pooler, "dense", pooler)
        super().__init__(encoder)
        self.head = nn.Sequential(
            OrderedDict(
                dense=dense if isinstance(dense, nn.Linear) else nn.Linear(size, size),
                tanh=nn.Tanh(),
                dropout=nn.Dropout(0.1),
                out=self.head,
            )
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        logits: Tensor = self.head(states[:, 0])
        return logits
