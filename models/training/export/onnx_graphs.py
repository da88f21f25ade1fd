"""The ONNX graphs of each kind of network that has them."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto

from tactful.models.bundles.weights import Weights
from tactful.models.networks.exiting import LARGEST_POOLING_SCORE
from tactful.models.networks.transformers_layout import LAYER_PARTS, first_position, is_bert_like
from tactful.models.training.export.activation_ranges import Ranges
from tactful.models.training.export.onnx_builder import GraphBuilder, LayerNames, Shape

Config = Mapping[str, Any]

_LAYOUT: dict[str, Shape] = {"positions": ["tokens"], "lengths": ["rows"]}
_IDS: dict[str, Shape] = {"ids": [1, "tokens"]}


def graphs_of(kind: str, config: Config, weights: Weights, ranges: Ranges) -> list[ModelProto]:
    """One for each exit, or none if the network needs torch."""
    if kind == "exiting-encoder":
        return list(_stages(config, weights, ranges))
    return [_transformers_encoder(config, weights, ranges)] if is_bert_like(config) else []


def _stages(config: Config, weights: Weights, ranges: Ranges) -> Iterator[ModelProto]:
    """Each gives every token's pooling score and logits, and the states that the next one takes."""
    size = config["hidden_size"]
    for stage, (start, end) in enumerate(pairwise([0, *config["exits"]])):
        graph, states = GraphBuilder(config, weights, ranges), "states"
        if stage == 0:
            words = graph.look_up("words.weight", "ids")
            places = graph.look_up("positions.weight", "positions")
            states = graph.normalize(graph.op("Add", words, places), "norm")
        for at in range(start, end):
            qkv, *rest = (f"layers.{at}.{part}" for part in LayerNames._fields)
            states = graph.layer(states, LayerNames([qkv], *rest))
        features = states if end else _gate_features(graph, states)
        outputs: dict[str, Shape] = {
            _token_answers(graph, features, f"exits.{end}"): ["tokens", 1 + config["outputs"]]
        }
        if end < config["exits"][-1]:
            outputs[graph.squeeze(states)] = ["tokens", size]
        earlier: dict[str, Shape] = {"states": [1, "tokens", size]}
        yield graph.finish(_IDS | earlier | _LAYOUT, outputs)


def _gate_features(graph: GraphBuilder, states: str) -> str:
    features, *for_later = graph.split(graph.linear(states, "exits.0.spread"), 3)
    for distance, passed in enumerate(for_later, 1):
        # Padding at the front and cutting at the back moves each row to a later token.
        longer = graph.op("Pad", passed, graph.constant([0, distance, 0, 0, 0, 0], np.int64))
        moved = graph.op("Slice", longer, *map(graph.axis, (0, -distance, 1)))
        reaches = graph.op("GreaterOrEqual", "positions", graph.constant(distance, np.int64))
        mask = graph.op(
            "Unsqueeze", graph.op("Cast", reaches, to=TensorProto.FLOAT), graph.axis(-1)
        )
        features = graph.op("Add", features, graph.op("Mul", moved, mask))
    return graph.op("Relu", graph.linear(graph.op("Relu", features), "exits.0.mix"))


def _token_answers(graph: GraphBuilder, features: str, name: str) -> str:
    rows = graph.squeeze(features)
    scores = graph.op("Gemm", rows, f"{name}.score.weight", transB=1)
    bounds = map(graph.constant, (-LARGEST_POOLING_SCORE, LARGEST_POOLING_SCORE))
    logits = graph.op("Gemm", rows, f"{name}.head.weight", f"{name}.head.bias", transB=1)
    return graph.op("Concat", graph.op("Clip", scores, *bounds), logits, axis=1)


def _transformers_encoder(config: Config, weights: Weights, ranges: Ranges) -> ModelProto:
    """Gives each post's logits, from the mean of its tokens or from the first."""
    graph = GraphBuilder(config, weights, ranges)
    places = graph.op("Add", "positions", graph.constant(first_position(config), np.int64))
    word, position, token_type = (
        graph.look_up(f"encoder.embeddings.{table}_embeddings.weight", ids)
        for table, ids in (
            ("word", "ids"),
            ("position", places),
            ("token_type", graph.constant([0], np.int64)),
        )
    )
    states = graph.op("Add", word, graph.op("Add", position, token_type))
    states = graph.normalize(states, "encoder.embeddings.LayerNorm")
    for at in range(config["num_hidden_layers"]):
        qkv, *rest = (
            [f"encoder.encoder.layer.{at}.{name}" for name in LAYER_PARTS[part]]
            for part in LayerNames._fields
        )
        states = graph.layer(states, LayerNames(qkv, *(name for [name] in rest)))

    if "head.dense.weight" in weights:
        starts = graph.op("CumSum", "lengths", graph.constant(0, np.int64), exclusive=1)
        first = graph.op("Gather", graph.squeeze(states), starts)
        dense = graph.op("Gemm", first, "head.dense.weight", "head.dense.bias", transB=1)
        pooled, head = graph.op("Tanh", dense), "head.out"
    else:
        means = graph.for_each_post([states], "ReduceMean", graph.axis(1))
        pooled, head = graph.squeeze(means), "head"
    logits = graph.op("Gemm", pooled, f"{head}.weight", f"{head}.bias", transB=1)
    return graph.finish(_IDS | _LAYOUT, {logits: ["rows", len(weights[f"{head}.bias"])]})
