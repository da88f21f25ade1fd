"""Writes the int8 ONNX graph of a BERT-like encoder.

The stock exporter quantises activations with one scale for a whole batch, which lets a post's
neighbours move its score. Here each token has its own scale, and attention and GELU
are ONNX Runtime's fused operators. Posts lie end to end with no padding, and only attention and
pooling take them apart, so a few posts of mixed lengths run as fast as a sorted batch.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from tactful.labels import LABELS
from tactful.models.bundle import WEIGHTS
from tactful.models.weights import SCALE, Weights

_FUSED = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_INPUTS: dict[str, list[int | str]] = {
    "ids": [1, "tokens"],
    "positions": ["tokens"],
    "lengths": ["rows"],
}
_GELU_MINIMUM = 0.17
_GELU_ZERO = 8


def can_write_graph(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act", "gelu") == "gelu"
    )


def encoder_graph(config: Mapping[str, Any], weights: Weights) -> ModelProto:
    """From the posts' `ids`, `positions` and `lengths` to logits. It holds no weights."""
    graph = _Graph(config)
    states = graph.embed()
    for layer in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.encoder.layer.{layer}")
    first_token = "head.dense.weight" in weights
    logits = graph.classify_first_token(states) if first_token else graph.classify(states)

    for name, weight in weights.items():
        kind = helper.np_dtype_to_tensor_dtype(weight.dtype)
        outside = TensorProto(name=name, dims=weight.shape, data_type=kind)
        outside.data_location = TensorProto.EXTERNAL
        outside.external_data.add(key="location", value=WEIGHTS)
        graph.constants.append(outside)
    return helper.make_model(
        helper.make_graph(
            graph.nodes,
            "tactful",
            [
                helper.make_tensor_value_info(name, TensorProto.INT64, shape)
                for name, shape in _INPUTS.items()
            ],
            [helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["rows", len(LABELS)])],
            graph.constants,
        ),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
    )


class _Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config = config
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self.nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def embed(self) -> str:
        # RoBERTa counts positions from just after its padding id.
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        positions = self.op("Add", "positions", self.constant(first, np.int64))
        fixed = self.op(
            "Add",
            self._look_up("position", positions),
            self._look_up("token_type", self.constant([0], np.int64)),
        )
        words = self._look_up("word", "ids")
        return self._normalize(self.op("Add", words, fixed), "encoder.embeddings.LayerNorm")

    def layer(self, states: str, name: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        quantized = self._quantize(states)
        attended = self._for_each_post(
            [self._multiply(quantized, part) for part in parts],
            "MultiHeadAttention",
            self.op("Concat", *(f"{part}.bias" for part in parts), axis=0),
            num_heads=self._config["num_attention_heads"],
        )
        states = self._add_back(self._quantize(attended), states, f"{name}.attention.output")
        widen = f"{name}.intermediate.dense"
        wide = self.op("BiasGelu", self._multiply(self._quantize(states), widen), f"{widen}.bias")
        return self._add_back(self._quantize_gelu(wide), states, f"{name}.output")

    def classify(self, states: str) -> str:
        pooled = self._squeeze(self._for_each_post([states], "ReduceMean", axes=[1]))
        return self.op("Gemm", pooled, "head.weight", "head.bias", transB=1)

    def classify_first_token(self, states: str) -> str:
        starts = self.op("CumSum", "lengths", self.constant(0, np.int64), exclusive=1)
        first = self.op("Gather", self._squeeze(states), starts)
        dense = self.op("Gemm", first, "head.dense.weight", "head.dense.bias", transB=1)
        return self.op("Gemm", self.op("Tanh", dense), "head.out.weight", "head.out.bias", transB=1)

    def _for_each_post(
        self, values: Sequence[str], kind: str, *rest: str, **attributes: Any
    ) -> str:
        """Cut `values` into posts, put each through one operator, and join the results."""
        posts = [self.op("SplitToSequence", whole, "lengths", axis=1) for whole in values]
        names = [f"{sequence}_post" for sequence in posts]
        result = self.op(kind, *names, *rest, **attributes)
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in (*names, result)
        )
        body = helper.make_graph([self.nodes.pop()], result, inputs, [output])
        return self.op("ConcatFromSequence", self.op("SequenceMap", *posts, body=body), axis=1)

    def _squeeze(self, values: str) -> str:
        return self.op("Squeeze", values, self.constant([0], np.int64))

    def _look_up(self, table: str, ids: str) -> str:
        weight = f"encoder.embeddings.{table}_embeddings.weight"
        rows = self.op("Cast", self.op("Gather", weight, ids), to=TensorProto.FLOAT)
        scales = self.op("Gather", weight + SCALE, ids)
        return self.op("Mul", rows, self.op("Unsqueeze", scales, self.constant([-1], np.int64)))

    def _quantize(self, values: str) -> tuple[str, str, str]:
        peak = self.op("ReduceMax", self.op("Abs", values), axes=[-1])
        return self._to_bytes(values, peak, zero=128, least_step=1e-12)

    def _quantize_gelu(self, values: str) -> tuple[str, str, str]:
        """GELU is hardly ever negative, so nearly all the steps go to the positive side."""
        peak = self.op("ReduceMax", values, axes=[-1])
        return self._to_bytes(values, peak, _GELU_ZERO, least_step=_GELU_MINIMUM / _GELU_ZERO)

    def _to_bytes(
        self, values: str, peak: str, zero: int, least_step: float
    ) -> tuple[str, str, str]:
        """The values in uint8, each token's step, and the byte that means zero."""
        step = self.op("Mul", peak, self.constant(1 / (255 - zero)))
        step = self.op("Max", step, self.constant(least_step))
        zero_point = self.constant(zero, np.uint8)
        scaled = self.op("Mul", values, self.op("Reciprocal", step))
        return self.op("QuantizeLinear", scaled, self.constant(1), zero_point), step, zero_point

    def _multiply(self, quantized: tuple[str, str, str], linear: str) -> str:
        """A linear layer without its bias, which the next operator adds."""
        values, step, zero_point = quantized
        weight, one = f"{linear}.weight", self.constant(1)
        transposed = self.op("Transpose", weight)
        product = self.op(
            "MatMulIntegerToFloat", values, transposed, one, weight + SCALE, zero_point
        )
        return self.op("Mul", product, step)

    def _add_back(self, quantized: tuple[str, str, str], states: str, name: str) -> str:
        # ONNX Runtime's fused SkipLayerNormalization is three times slower than these parts.
        change = self.op("Add", self._multiply(quantized, f"{name}.dense"), f"{name}.dense.bias")
        return self._normalize(self.op("Add", change, states), f"{name}.LayerNorm")

    def _normalize(self, values: str, name: str) -> str:
        epsilon = self._config["layer_norm_eps"]
        return self.op(
            "LayerNormalization", values, f"{name}.weight", f"{name}.bias", epsilon=epsilon
        )
