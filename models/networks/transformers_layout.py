"""How transformers stores a BERT-like encoder, and the same weights under `ExitingEncoder`'s names.

It needs no torch.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

# Each of our layer's parts, and those of theirs that it stacks.
LAYER_PARTS: Final = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "out": ["attention.output.dense"],
    "norm1": ["attention.output.LayerNorm"],
    "wide": ["intermediate.dense"],
    "narrow": ["output.dense"],
    "norm2": ["output.LayerNorm"],
}


def is_bert_like(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act", "gelu") == "gelu"
    )


def first_position(config: Mapping[str, Any]) -> int:
    """RoBERTa counts positions from just after its padding id."""
    return 0 if config["model_type"] == "bert" else int(config["pad_token_id"]) + 1


def renamed_weights(
    read: Callable[[str], Array], config: Mapping[str, Any], max_tokens: int
) -> Iterator[tuple[str, Array]]:
    """All but the exits, one at a time. `read` takes a name such as `embeddings.LayerNorm.bias`."""
    yield "words.weight", read("embeddings.word_embeddings.weight")
    places = read("embeddings.position_embeddings.weight")[first_position(config) :][:max_tokens]
    yield "positions.weight", places + read("embeddings.token_type_embeddings.weight")[0]
    for kind in ("weight", "bias"):
        yield f"norm.{kind}", read(f"embeddings.LayerNorm.{kind}")
        for at in range(config["num_hidden_layers"]):
            for ours, theirs in LAYER_PARTS.items():
                parts = [read(f"encoder.layer.{at}.{name}.{kind}") for name in theirs]
                yield f"layers.{at}.{ours}.{kind}", np.concatenate(parts)
