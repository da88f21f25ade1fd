"""Tiny model folders with random weights, for what does not depend on what a network has learnt."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tactful.labels import HARMS
from tactful.models.bundles.manifest import Language, Manifest, NormalizerSpec
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.training.export.saving import seal, windows_for, write_network

WORDS = ["<s>", "<pad>", "</s>", "<unk>", *(f"w{number}" for number in range(96))]


def word_tokenizer():
    tokenizer = Tokenizer(models.WordLevel({w: at for at, w in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return tokenizer


def random_model(folder, scheme=HARMS, languages=("en",), seed=0, size=32, **fields):
    torch.manual_seed(seed)
    network = ExitingEncoder(
        vocab_size=len(WORDS),
        max_tokens=64,
        hidden_size=size,
        intermediate_size=64,
        num_attention_heads=2,
        layer_norm_eps=1e-12,
        exits=[0, 1, 2],
        gate_width=16,
        outputs=len(scheme.labels),
    ).eval()
    for answer in network.exits.values():
        torch.nn.init.normal_(answer.score.weight, std=0.3)
        torch.nn.init.normal_(answer.head.weight, std=0.3)
    folder.mkdir()
    names = tuple(head.name for head in scheme)
    manifest = Manifest(
        name=folder.name,
        heads=scheme.heads,
        languages={code: Language(heads=names) for code in languages},
        normalizer=NormalizerSpec(profile="social"),
        windows=windows_for(network.config),
        network=write_network(folder, "exiting-encoder", network, word_tokenizer()),
        **fields,
    )
    return seal(folder, manifest)


def random_sequences(count, longest=40):
    rng = torch.Generator().manual_seed(0)
    lengths = torch.randint(2, longest, [count], generator=rng).tolist()
    return [torch.randint(len(WORDS), [length], generator=rng).tolist() for length in lengths]
