"""The one stored copy of a network's weights: matrices in int8, with a scale for each row."""

import re
from collections.abc import Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from tactful.models.bundles.folder import WEIGHTS, Bundle

Weights = dict[str, NDArray[Any]]

SCALE: Final = ".scale"
# Without VNNI, x86 adds two uint8 x int8 products in 16 bits. Seven-bit weights cannot overflow
# that sum, so every CPU gives the same answer.
_MATMUL_STEPS = 63
_EMBEDDING_STEPS = 127
_ANSWERING_LAYER = re.compile(r"(^|\.)(head|score)\.")
_TABLE = re.compile(r"(embeddings|^words|^positions)\.weight$")


def load_weights(bundle: Bundle) -> Weights:
    return load_file(bundle.file(WEIGHTS))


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
