"""Writes the int8 ONNX graph of a BERT-like encoder.

The stock exporter quantises activations with one scale for a whole batch, which lets a post's
neighbours move its score. Here a scale is fixed, or else each token has its own. Posts lie end to
end with no padding, and only attention and pooling take them apart, so a few posts of mixed lengths
run as fast as a sorted batch.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from tactful.labels import LABELS
from tactful.models.bundles.folder import WEIGHTS
from tactful.models.bundles.weights import SCALE, Weights
from tactful.models.training.export.activation_ranges import Ranges

_FUSED = {"BiasGelu", "MatMulIntegerToFloat"}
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


def encoder_graph(config: Mapping[str, Any], weights: Weights, ranges: Ranges) -> ModelProto:
    """From the posts' `ids`, `positions` and `lengths` to logits. It holds no weights."""
    graph = _Graph(config, ranges)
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
        ir_version=11,
        opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)],
    )


class _Bytes(NamedTuple):
    """Values in uint8, their step (one if `fixed`, else each token's), and the byte for zero."""

    values: str
    step: str
    zero: str
    fixed: bool


class _Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, config: Mapping[str, Any], ranges: Ranges) -> None:
        self._config, self._ranges = config, ranges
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
        quantized, heads = self._quantize(states, parts[0]), self._config["num_attention_heads"]
        attended = self._for_each_post(
            [self._multiply(quantized, part) for part in parts],
            "Attention",
            q_num_heads=heads,
            kv_num_heads=heads,
        )
        states = self._add_back(attended, states, f"{name}.attention.output")
        widen = f"{name}.intermediate.dense"
        wide = self._multiply(self._quantize(states, widen), widen, with_bias=False)
        wide = self.op("BiasGelu", wide, f"{widen}.bias")
        return self._add_back(wide, states, f"{name}.output", after_gelu=True)

    def classify(self, states: str) -> str:
        pooled = self._squeeze(self._for_each_post([states], "ReduceMean", self._axis(1)))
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
        return self.op("Squeeze", values, self._axis(0))

    def _axis(self, axis: int) -> str:
        return self.constant([axis], np.int64)

    def _look_up(self, table: str, ids: str) -> str:
        weight = f"encoder.embeddings.{table}_embeddings.weight"
        rows = self.op("Cast", self.op("Gather", weight, ids), to=TensorProto.FLOAT)
        scales = self.op("Gather", weight + SCALE, ids)
        return self.op("Mul", rows, self.op("Unsqueeze", scales, self._axis(-1)))

    def _quantize(self, values: str, linear: str, *, after_gelu: bool = False) -> _Bytes:
        """The input of the layer `linear`."""
        if linear in self._ranges:
            least, most = self._ranges[linear]
            step = self.constant((most - least) / 255)
            zero = self.constant(round(255 * least / (least - most)), np.uint8)
            return _Bytes(self.op("QuantizeLinear", values, step, zero), step, zero, fixed=True)
        # GELU is hardly ever negative, so nearly all the steps go to the positive side.
        middle, least_step = (
            (_GELU_ZERO, _GELU_MINIMUM / _GELU_ZERO) if after_gelu else (128, 1e-12)
        )
        sizes = values if after_gelu else self.op("Abs", values)
        peak = self.op("ReduceMax", sizes, self._axis(-1))
        step = self.op("Mul", peak, self.constant(1 / (255 - middle)))
        step, zero = (
            self.op("Max", step, self.constant(least_step)),
            self.constant(middle, np.uint8),
        )
        scaled = self.op("Mul", values, self.op("Reciprocal", step))
        quantized = self.op("QuantizeLinear", scaled, self.constant(1), zero)
        return _Bytes(quantized, step, zero, fixed=False)

    def _multiply(self, given: _Bytes, linear: str, *, with_bias: bool = True) -> str:
        weight, bias = f"{linear}.weight", f"{linear}.bias" if with_bias else ""
        multiply = partial(
            self.op, "MatMulIntegerToFloat", given.values, self.op("Transpose", weight)
        )
        if given.fixed:
            return multiply(given.step, weight + SCALE, given.zero, "", bias)
        product = self.op("Mul", multiply(self.constant(1), weight + SCALE, given.zero), given.step)
        return self.op("Add", product, bias) if bias else product

    def _add_back(self, values: str, states: str, name: str, *, after_gelu: bool = False) -> str:
        linear = f"{name}.dense"
        change = self._multiply(self._quantize(values, linear, after_gelu=after_gelu), linear)
        # ONNX Runtime's fused SkipLayerNormalization is three times slower than these parts.
        return self._normalize(self.op("Add", change, states), f"{name}.LayerNorm")

    def _normalize(self, values: str, name: str) -> str:
        epsilon = self._config["layer_norm_eps"]
        return self.op(
            "LayerNormalization", values, f"{name}.weight", f"{name}.bias", epsilon=epsilon
        )
