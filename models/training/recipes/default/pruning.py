"""Cuts a pre-trained multilingual encoder down to the size of the default model."""

import random
from collections.abc import Mapping, Sequence

from tokenizers import Tokenizer
from torch import nn
from transformers import AutoModel, AutoTokenizer

from tactful.models.networks.encoder import EncoderNetwork
from tactful.models.training.recipes.default.narrowing import narrow
from tactful.models.training.recipes.default.vocabulary import cut_vocabulary
from tactful.models.training.settings import DefaultSettings
from tactful.models.training.weak_labels import sample

_SAMPLE_POSTS = 300  # per language
_SAMPLE_TOKENS = 64


def pruned_encoder(
    texts: Mapping[str, Sequence[str]], settings: DefaultSettings
) -> tuple[EncoderNetwork, Tokenizer]:
    """Keep the layers asked for, and the pieces and units that the normalised `texts` use most."""
    base = settings.base
    encoder = AutoModel.from_pretrained(
        base, attention_probs_dropout_prob=settings.dropout, hidden_dropout_prob=settings.dropout
    )
    tokenizer, embeddings = cut_vocabulary(
        AutoTokenizer.from_pretrained(base).backend_tokenizer,
        encoder.get_input_embeddings().weight.detach(),
        texts,
        settings.vocabulary_size,
    )
    encoder.set_input_embeddings(
        nn.Embedding.from_pretrained(embeddings, freeze=False)  # type: ignore[no-untyped-call]
    )
    encoder.encoder.layer = encoder.encoder.layer[:: settings.layer_step]
    shape = {"num_hidden_layers": len(encoder.encoder.layer), "vocab_size": len(embeddings)}
    encoder.config.update(shape)
    if settings.width < encoder.config.intermediate_size:
        rng = random.Random(settings.seed)
        posts = [post for own in texts.values() for post in sample(own, _SAMPLE_POSTS, rng)]
        tokens = [each.ids[:_SAMPLE_TOKENS] for each in tokenizer.encode_batch_fast(posts)]
        narrow(encoder.eval(), settings.width, tokens)
    return EncoderNetwork(encoder), tokenizer
