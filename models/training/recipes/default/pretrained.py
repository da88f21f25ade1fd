"""Loads a pre-trained encoder, whole for the teacher or cut down for the small network."""

import random
from collections.abc import Collection, Mapping, Sequence

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoModel, AutoTokenizer

from tactful.errors import UsageError
from tactful.labels import HARMS
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.networks.transformers_layout import (
    first_position,
    is_bert_like,
    renamed_weights,
)
from tactful.models.training.recipes.default.narrowing import narrow
from tactful.models.training.recipes.default.vocabulary import add_emoji, cut_vocabulary
from tactful.models.training.settings import DefaultSettings
from tactful.models.training.weak_labels import sample

_SAMPLE_POSTS = 200  # per language
_SAMPLE_TOKENS = 64


def pretrained_encoder(
    base: str, max_tokens: int, *, layer_step: int = 1, exits: Collection[int] = ()
) -> tuple[ExitingEncoder, Tokenizer]:
    """Every `layer_step`th layer, with an untrained exit after each of `exits` and at the end."""
    model = AutoModel.from_pretrained(base, dtype=torch.float32)
    if not is_bert_like(config := model.config.to_dict()):
        raise UsageError("--base must be a BERT, RoBERTa or XLM-R encoder.")
    model.encoder.layer = model.encoder.layer[::layer_step]
    depth = config["num_hidden_layers"] = len(model.encoder.layer)
    max_tokens = min(max_tokens, config["max_position_embeddings"] - first_position(config))
    same = ("vocab_size", "hidden_size", "intermediate_size", "num_attention_heads")
    network = ExitingEncoder(
        **{name: config[name] for name in (*same, "layer_norm_eps")},
        max_tokens=max_tokens,
        exits=[*sorted({at for at in exits if at < depth}), depth],
        outputs=len(HARMS.labels),
    )
    theirs, ours = model.state_dict(), network.state_dict()
    for name, weight in renamed_weights(lambda name: theirs[name].numpy(), config, max_tokens):
        ours[name].copy_(torch.from_numpy(weight))
    return network.eval(), AutoTokenizer.from_pretrained(base).backend_tokenizer


def small_encoder(
    texts: Mapping[str, Sequence[str]], settings: DefaultSettings
) -> tuple[ExitingEncoder, Tokenizer]:
    """Keep the layers asked for, and the pieces and units that the normalised `texts` use most."""
    network, tokenizer = pretrained_encoder(
        settings.base,
        settings.max_tokens,
        layer_step=settings.layer_step,
        exits=settings.exit,
    )
    words = network.words.weight.detach()
    tokenizer, words = add_emoji(*cut_vocabulary(tokenizer, words, texts, settings.vocabulary_size))
    network.words = nn.Embedding(len(words), words.shape[1], _weight=words)
    network.config["vocab_size"] = len(words)
    if settings.width < network.config["intermediate_size"]:
        rng, longest = random.Random(settings.seed), min(_SAMPLE_TOKENS, settings.max_tokens)
        posts = [post for own in texts.values() for post in sample(own, _SAMPLE_POSTS, rng)]
        tokens = [each.ids[:longest] for each in tokenizer.encode_batch_fast(posts)]
        narrow(network, settings.width, tokens)
    return network, tokenizer
