"""The parts of an int8 ONNX graph of a BERT-like encoder.

The stock exporter quantises activations with one scale for a whole batch, which lets a post's
neighbours move its score. Here a scale is fixed, or else each token has its own. Posts lie end to
end with no padding, and only attention takes them apart, so a few posts of mixed lengths
run as fast as a sorted batch.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from tactful.models.bundles.folder import WEIGHTS
from tactful.models.bundles.weights import SCALE, Weights
from tactful.models.training.export.activation_ranges import Ranges

_FUSED = {"BiasGelu", "MatMulIntegerToFloat", "MatMulNBits"}
_INTEGER_INPUTS = {"ids", "positions", "lengths"}
_GELU_MINIMUM = 0.17
_GELU_ZERO = 8
# From this size up, an encoder's states have outliers that one scale for a token cannot hold.
_WIDE, _BLOCK = 1024, 64


Shape = list[int | str]


class LayerNames(NamedTuple):
    """Where a layer's weights are stored. Queries, keys and values are one matrix, or three."""

    qkv: Sequence[str]
    out: str
    norm1: str
    wide: str
    narrow: str
    norm2: str


class _Bytes(NamedTuple):
    """Values in uint8, their step (one if `fixed`, else each token's), and the byte for zero."""

    values: str
    step: str
    zero: str
    fixed: bool


class GraphBuilder:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, ranges: Ranges) -> None:
        self._config, self._weights, self._ranges = config, weights, ranges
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

    def finish(self, inputs: Mapping[str, Shape], outputs: Mapping[str, Shape]) -> ModelProto:
        """The graph, which names the weights that it uses but does not hold them."""
        used = {name for node in self.nodes for name in node.input}
        for name, weight in self._weights.items():
            if name in used:
                kind = helper.np_dtype_to_tensor_dtype(weight.dtype)
                outside = TensorProto(name=name, dims=weight.shape, data_type=kind)
                outside.data_location = TensorProto.EXTERNAL
                outside.external_data.add(key="location", value=WEIGHTS)
                self.constants.append(outside)

        def described(name: str, shape: Shape) -> ValueInfoProto:
            kind = TensorProto.INT64 if name in _INTEGER_INPUTS else TensorProto.FLOAT
            return helper.make_tensor_value_info(name, kind, shape)

        graph = helper.make_graph(
            self.nodes,
            "tactful",
            [described(name, shape) for name, shape in inputs.items() if name in used],
            [described(name, shape) for name, shape in outputs.items()],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=11, opset_imports=opsets)

    def layer(self, states: str, names: LayerNames) -> str:
        parts, heads = self._products(states, names.qkv), self._config["num_attention_heads"]
        attended = self.for_each_post(
            parts if parts[1:] else self.split(parts[0], 3),
            "Attention",
            q_num_heads=heads,
            kv_num_heads=heads,
        )
        states = self._add_back(self.linear(attended, names.out), states, names.norm1)
        [wide] = self._products(states, [names.wide], with_bias=False)
        wide = self.op("BiasGelu", wide, f"{names.wide}.bias")
        return self._add_back(self.linear(wide, names.narrow, after_gelu=True), states, names.norm2)

    def linear(self, values: str, name: str, *, after_gelu: bool = False) -> str:
        return self._products(values, [name], after_gelu=after_gelu)[0]

    def split(self, values: str, count: int) -> list[str]:
        names = [f"Split_{len(self.nodes)}_{part}" for part in range(count)]
        self.nodes.append(helper.make_node("Split", [values], names, axis=-1, num_outputs=count))
        return names

    def for_each_post(self, values: Sequence[str], kind: str, *rest: str, **attributes: Any) -> str:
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

    def squeeze(self, values: str) -> str:
        return self.op("Squeeze", values, self.axis(0))

    def axis(self, axis: int) -> str:
        return self.constant([axis], np.int64)

    def look_up(self, weight: str, ids: str) -> str:
        rows = self.op("Cast", self.op("Gather", weight, ids), to=TensorProto.FLOAT)
        scales = self.op("Gather", weight + SCALE, ids)
        return self.op("Mul", rows, self.op("Unsqueeze", scales, self.axis(-1)))

    def _products(
        self,
        values: str,
        linears: Sequence[str],
        *,
        with_bias: bool = True,
        after_gelu: bool = False,
    ) -> list[str]:
        """`values` through each of these linear layers."""
        size = self._weights[f"{linears[0]}.weight"].shape[1]
        if self._config["hidden_size"] >= _WIDE and size % _BLOCK == 0:
            return [self._multiply_in_blocks(values, name, with_bias=with_bias) for name in linears]
        quantized = self._quantize(values, linears[0], after_gelu=after_gelu)
        return [self._multiply(quantized, name, with_bias=with_bias) for name in linears]

    def _multiply_in_blocks(self, values: str, linear: str, *, with_bias: bool) -> str:
        """With a scale for each few values of a token: half the error, at half the speed."""
        weight = f"{linear}.weight"
        rows, size = self._weights[weight].shape
        # The runtime does all but the product once, as it loads the graph.
        unsigned = self.op("Cast", weight, to=TensorProto.UINT8)
        shifted = self.op("BitwiseXor", unsigned, self.constant(128, np.uint8))
        blocks = self.op("Reshape", shifted, self.constant([rows, -1, _BLOCK], np.int64))
        column = self.op("Unsqueeze", weight + SCALE, self.axis(1))
        scales = self.op("Expand", column, self.constant([rows, size // _BLOCK], np.int64))
        product = self.op(
            "MatMulNBits",
            values,
            blocks,
            scales,
            K=size,
            N=rows,
            bits=8,
            block_size=_BLOCK,
            accuracy_level=4,
        )
        return self.op("Add", product, f"{linear}.bias") if with_bias else product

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
        peak = self.op("ReduceMax", sizes, self.axis(-1))
        step = self.op("Mul", peak, self.constant(1 / (255 - middle)))
        step, zero = (
            self.op("Max", step, self.constant(least_step)),
            self.constant(middle, np.uint8),
        )
        steps = self.op("Reshape", step, self.axis(-1))
        zeros = self.op("Expand", zero, self.op("Shape", steps))
        quantized = self.op("QuantizeLinear", values, steps, zeros, axis=1)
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

    def _add_back(self, change: str, states: str, norm: str) -> str:
        # ONNX Runtime's fused SkipLayerNormalization is three times slower than these parts.
        return self.normalize(self.op("Add", change, states), norm)

    def normalize(self, values: str, name: str) -> str:
        epsilon = self._config["layer_norm_eps"]
        return self.op(
            "LayerNormalization", values, f"{name}.weight", f"{name}.bias", epsilon=epsilon
        )
