"""A BERT-like encoder that can answer after some of its layers, and its smallest first stage.

Every part takes token states of any shape, so the same weights serve padded training batches and
posts laid end to end. Only attention and pooling need to know where a post ends.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

# Takes queries, keys and values of shape (..., heads, head size), and gives the same shape.
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]

LARGEST_POOLING_SCORE = 20


class Layer(nn.Module):
    def __init__(self, size: int, width: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.wide, self.narrow = nn.Linear(size, width), nn.Linear(width, size)
        self.norm1, self.norm2 = nn.LayerNorm(size, epsilon), nn.LayerNorm(size, epsilon)
        self.dropout = nn.Dropout(0)

    def forward(self, states: Tensor, attention: Attention) -> Tensor:
        attended = attention(*self.qkv(states).unflatten(-1, (3, self.heads, -1)).unbind(-3))
        states = self.norm1(states + self.dropout(self.out(attended.flatten(-2))))
        change = self.narrow(functional.gelu(self.wide(states)))
        result: Tensor = self.norm2(states + self.dropout(change))
        return result


class Exit(nn.Module):
    """Each token gives logits and a pooling score. A post's logits are their softmax-weighted mean.

    With zero `score` weights, that is the plain mean.
    """

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__()
        self.score, self.head = nn.Linear(size, 1, bias=False), nn.Linear(size, outputs)
        nn.init.zeros_(self.score.weight)

    def forward(self, states: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.score(states).float().clamp(-LARGEST_POOLING_SCORE, LARGEST_POOLING_SCORE)
        return scores, self.head(states).float()


class Gate(Exit):
    """The exit before any layer. A token sees the two before it, at a tenth of a layer's cost."""

    def __init__(self, size: int, outputs: int, width: int) -> None:
        super().__init__(width, outputs)
        self.spread, self.mix = nn.Linear(size, 3 * width), nn.Linear(width, width)

    def forward(self, states: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        features, *for_later = self.spread(states).chunk(3, dim=-1)
        for distance, passed in enumerate(for_later, 1):
            features = features + passed.roll(distance, -2) * (positions >= distance)[..., None]
        return super().forward(self.mix(features.relu()).relu(), positions)


class ExitingEncoder(nn.Module):
    """`exits` are the numbers of layers after which it answers. The last is its depth."""

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config
        size, outputs, epsilon = config["hidden_size"], config["outputs"], config["layer_norm_eps"]
        self.words = nn.Embedding(config["vocab_size"], size)
        self.positions = nn.Embedding(config["max_tokens"], size)
        self.norm = nn.LayerNorm(size, epsilon)
        self.layers = nn.ModuleList(
            Layer(size, config["intermediate_size"], config["num_attention_heads"], epsilon)
            for _ in range(config["exits"][-1])
        )
        self.exits = nn.ModuleDict(
            {
                str(at): Exit(size, outputs) if at else Gate(size, outputs, config["gate_width"])
                for at in config["exits"]
            }
        )

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The last exit's logits, for a padded batch."""
        *_, logits = self.exit_logits(ids, mask)
        return logits

    def exit_logits(self, ids: Tensor, mask: Tensor) -> Iterator[Tensor]:
        """Each exit's logits for a padded batch. A layer runs only when its exit is asked for."""
        positions = torch.arange(ids.shape[1], device=ids.device)
        attention = partial(padded_attention, mask)
        for scores, logits in self.token_answers(ids, positions, attention):
            weights = scores.masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
            yield (weights * logits).sum(dim=1)

    def token_answers(
        self, ids: Tensor, positions: Tensor, attention: Attention
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """At each exit, every token's pooling score and logits."""
        states, depth = self.norm(self.words(ids) + self.positions(positions)), 0
        for at, answer in self.exits.items():
            for layer in list(self.layers)[depth : int(at)]:
                states = layer(states, attention)
            depth = int(at)
            yield answer(states, positions)


def padded_attention(mask: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    # Spelt out, because the fused kernel's backward pass is slow on a CPU with texts this short.
    queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
    likeness = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(2, 3)
    weights = likeness.masked_fill(~mask[:, None, None], -torch.inf).softmax(dim=-1)
    return torch.matmul(weights.to(values.dtype), values).transpose(1, 2)
