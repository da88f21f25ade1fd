"""Made-up labelled posts and tiny pre-trained encoders, so that no test downloads anything."""

import json
import random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForMaskedLM, PreTrainedTokenizerFast

from tactful import Moderator
from tactful.cli.main import main

SENTENCES = {
    "en": ["the weather is {} today", "that was a {} match last night", "what a {} story this is"],
    "da": ["vejret er {} i dag", "det var en {} kamp i aftes", "sikke en {} historie det er"],
    "de": [
        "das Wetter ist heute wirklich {} und wir bleiben deshalb zu Hause",
        "gestern Abend haben wir ein {} Spiel gesehen und danach gegessen",
    ],
}
HARMLESS = {
    "en": ["lovely", "quiet", "long", "new"],
    "da": ["dejlig", "stille", "lang", "ny"],
    "de": ["schön", "ruhig", "lang", "neu"],
}
# The test models are taught that this word offends. No real model thinks so.
RUDE = {"en": "purple", "da": "lilla", "de": "violett"}
TARGETS = {None: "well", "IND": "you", "GRP": "they", "OTH": "it"}
_TAILS = {
    "en": "and so we went home with our friends after work on the train by the river",
    "da": "og så gik vi hjem med vores venner efter arbejde på toget ved åen",
    "de": "und dann sind wir mit unseren Freunden nach der Arbeit zum Fluss gefahren",
}
# Settings under which a tiny encoder learns these posts.
QUICK = {"epochs": 4, "batch_size": 16, "learning_rate": 5e-3}


def labelled(language, count, seed=0):
    """Half are OFF. In English, the first word gives the B and C labels."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        offensive, target = number % 2 == 0, rng.choice(list(TARGETS))
        word = RUDE[language] if offensive else rng.choice(HARMLESS[language])
        words = [rng.choice(SENTENCES[language]).format(word)]
        words += rng.sample(_TAILS[language].split(), 3)
        row = {"lang": language, "a": "OFF" if offensive else "NOT"}
        if language == "en":
            words.insert(0, TARGETS[target])
            if offensive:
                row |= {"b": "TIN" if target else "UNT", "c": target}
        rows.append(row | {"text": " ".join(words)})
    return rows


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run_train(recipe, **settings):
    """`tactful train` in this process, with each keyword as a flag. Gives the exit code."""
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, values in settings.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return main(["train", recipe, *flags])


def train(recipe, **settings):
    assert run_train(recipe, **settings) == 0
    return settings["out"]


def moderate(model, rows, **options):
    texts = [row if isinstance(row, str) else row["text"] for row in rows]
    return Moderator.load(model, threads=1, **options).moderate(texts)


def accuracy(model, rows, task="a", **options):
    rows = [row for row in rows if row.get(task)]
    field = {"a": "offense", "b": "targeting", "c": "target"}[task]
    verdicts = moderate(model, rows, all_levels=True, **options)
    right = [getattr(v, field) == row[task] for v, row in zip(verdicts, rows, strict=True)]
    return sum(right) / len(right)


def make_base(folder, model_type, layers=1):
    """A folder as Hugging Face saves one, with the kind of tokenizer that the real model has."""
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    texts = [row["text"] for language in SENTENCES for row in labelled(language, 60)]
    if model_type == "roberta":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet)
        tokenizer.train_from_iterator(texts, trainer)
    else:
        words = sorted({word for text in texts for word in text.lower().split()})
        letters = sorted(set("".join(words)))
        if model_type in ("bert", "distilbert"):
            pieces = dict.fromkeys([*specials, *words, *letters, *(f"##{c}" for c in letters)])
            ids = {piece: at for at, piece in enumerate(pieces)}
            tokenizer = Tokenizer(models.WordPiece(ids, unk_token="<unk>"))
            tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        else:
            pieces = [*specials, "▁", *letters, *(f"▁{word}" for word in words)]
            tokenizer = Tokenizer(models.Unigram([(piece, -5.0) for piece in pieces], unk_id=3))
            tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    roles = ["bos_token", "pad_token", "eos_token", "unk_token", "mask_token"]
    named = dict(zip(roles, specials, strict=True))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named).save_pretrained(folder)
    config = AutoConfig.for_model(
        model_type,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        embedding_size=16,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=66,
        pad_token_id=1,
    )
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder
