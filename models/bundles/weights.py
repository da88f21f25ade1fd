"""The one stored copy of a network's weights: matrices in int8, with a scale for each row."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from tactful.models.bundles.folder import WEIGHTS, Bundle
from tactful.models.networks.transformers_layout import renamed_weights

Weights = dict[str, NDArray[Any]]

SCALE: Final = ".scale"
BASE_WEIGHTS: Final = "model.safetensors"
_ENCODER_PREFIX = re.compile(r"^(bert|roberta)\.")
# Without VNNI, x86 adds two uint8 x int8 products in 16 bits. Seven-bit weights cannot overflow
# that sum, so every CPU gives the same answer.
_MATMUL_STEPS = 63
_EMBEDDING_STEPS = 127
_ANSWERING_LAYER = re.compile(r"(^|\.)(head|score)\.")
# These never enter an int8 product.
_TABLE = re.compile(r"(embeddings|^words|^positions)\.weight$|\.(up|down)$")


def load_weights(bundle: Bundle) -> Weights:
    """In int8, for the CPU."""
    if bundle.manifest.base is None:
        return load_file(bundle.file(WEIGHTS))
    stored: Weights = {}
    for name, weight in float_weights(bundle):
        stored |= quantize({name: weight})
    return stored


def float_weights(bundle: Bundle) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """One at a time, with any adapter added to its base."""
    own = dequantize(load_file(bundle.file(WEIGHTS)))
    if base := bundle.manifest.base:
        config = bundle.manifest.network.config
        layout = base.model_dump() | {"num_hidden_layers": config["exits"][-1]}
        with safe_open(bundle.file(BASE_WEIGHTS), "numpy") as file:
            # A checkpoint with a head keeps its encoder under a prefix, such as `roberta.`.
            names = {_ENCODER_PREFIX.sub("", name): name for name in file.keys()}  # noqa: SIM118
            for name, weight in renamed_weights(
                lambda name: file.get_tensor(names[name]), layout, config["max_tokens"]
            ):
                if (up := own.pop(name.replace(".weight", ".up"), None)) is not None:
                    weight += up @ own.pop(name.replace(".weight", ".down"))
                yield name, weight
    yield from own.items()


def quantize(weights: Mapping[str, NDArray[np.float32]]) -> Weights:
    stored: Weights = {}
    for name, weight in weights.items():
        if weight.ndim != 2 or _ANSWERING_LAYER.search(name):
            stored[name] = weight
            continue
        steps = _EMBEDDING_STEPS if _TABLE.search(name) else _MATMUL_STEPS
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / steps
        stored[name] = np.rint(weight / scale[:, None]).astype(np.int8)
        stored[name + SCALE] = scale.astype(np.float32)
    return stored


def dequantize(stored: Weights) -> Weights:
    return {
        name: weight * stored[name + SCALE][:, None] if weight.dtype == np.int8 else weight
        for name, weight in stored.items()
        if not name.endswith(SCALE)
    }
