"""Fits a multilingual encoder's vocabulary to normalised text in a few languages."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import emoji
import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from tactful.errors import UsageError
from tactful.normalizers.lang import rules_for
from tactful.normalizers.markup import EMOJI, name_emoji
from tactful.normalizers.rules import LanguageRules, replace_letters

_SPECIAL_PIECES = 4  # <s>, <pad>, </s> and <unk> come first.
_EMOJI_SCORE = -8.0  # about that of a common word
_WORD_START = "▁"
_MARK_WORDS = {
    "type": "Metaspace",
    "replacement": _WORD_START,
    "prepend_scheme": "always",
    "split": False,
}


def cut_vocabulary(
    tokenizer: Tokenizer, embeddings: Tensor, texts: Mapping[str, Sequence[str]], size: int
) -> tuple[Tokenizer, Tensor]:
    """A tokenizer of at most `size` pieces for `texts`, by language, and its embeddings.

    The pieces are folded as the normaliser folds text (lower case, no Greek accents), so that
    folded text still meets whole pre-trained words instead of falling into fragments.
    """
    spec = json.loads(tokenizer.to_str())
    if spec["model"]["type"] != "Unigram":
        raise UsageError("--base must have a SentencePiece vocabulary, as XLM-R does.")
    pieces = spec["model"]["vocab"]
    scores = np.array([score for _, score in pieces])
    sources = _fold([piece for piece, _ in pieces], texts)
    merged = {piece: float(np.logaddexp.reduce(scores[ids])) for piece, ids in sources.items()}

    def build(kept: Iterable[str]) -> Tokenizer:
        vocabulary = pieces[:_SPECIAL_PIECES] + [[piece, merged[piece]] for piece in kept]
        # No added tokens: "</s>" in a post is text, not a control token.
        changes: dict[str, object] = {"added_tokens": []}
        changes |= dict.fromkeys(["normalizer", "truncation", "padding"])
        # Normalised text has single spaces only, and cutting it into words first is slower.
        changes["pre_tokenizer"] = _MARK_WORDS
        model = spec["model"] | {"vocab": vocabulary}
        return Tokenizer.from_str(json.dumps(spec | changes | {"model": model}))

    use = _piece_use(build(merged), texts)
    alphabet = set("".join(use))
    # Single characters first, so that any word can still be spelt.
    ranked = sorted(
        (piece for piece in merged if alphabet.issuperset(piece)),
        key=lambda piece: (len(piece) > 1, -use[piece], -merged[piece]),
    )
    kept = ranked[: size - _SPECIAL_PIECES]
    rows = [
        torch.from_numpy(np.exp(scores[sources[piece]] - merged[piece])).float()
        @ embeddings[sources[piece]]
        for piece in kept
    ]
    return build(kept), torch.cat([embeddings[:_SPECIAL_PIECES], torch.stack(rows)])


def add_emoji(tokenizer: Tokenizer, embeddings: Tensor) -> tuple[Tokenizer, Tensor]:
    """Give each emoji that lacks one a piece, which starts with the meaning of its English name."""
    spec, known = json.loads(tokenizer.to_str()), tokenizer.get_vocab()
    symbols = filter(EMOJI.fullmatch, emoji.EMOJI_DATA)
    rows, usual_size = [embeddings], embeddings.norm(dim=1).mean()
    for symbol in (symbol for symbol in symbols if _WORD_START + symbol not in known):
        if name := name_emoji(symbol).strip().lower():
            meaning = embeddings[tokenizer.encode(name, add_special_tokens=False).ids].mean(dim=0)
            rows.append(usual_size * torch.nn.functional.normalize(meaning[None]))
            spec["model"]["vocab"].append([_WORD_START + symbol, _EMOJI_SCORE])
    return Tokenizer.from_str(json.dumps(spec)), torch.cat(rows)


def _fold(pieces: Sequence[str], languages: Iterable[str]) -> dict[str, list[int]]:
    """Each folded piece, with the ids of the pieces that fold to it."""
    variants = {old: new for lang in languages for old, new in rules_for(lang).variants.items()}
    lines = replace_letters(LanguageRules().lower("\n".join(pieces)), variants).split("\n")
    sources: dict[str, list[int]] = {}
    for source, piece in enumerate(lines[_SPECIAL_PIECES:], _SPECIAL_PIECES):
        if piece:
            sources.setdefault(piece, []).append(source)
    return sources


def _piece_use(tokenizer: Tokenizer, texts: Mapping[str, Sequence[str]]) -> Counter[str]:
    """How much each piece is used, with languages that have little text counted up."""
    use: Counter[str] = Counter({_WORD_START: 1})
    for sample in texts.values():
        words = Counter(word for text in sample for word in text.split())
        weight = round(1e5 / words.total() ** 0.5)
        encodings = tokenizer.encode_batch(list(words), add_special_tokens=False)
        for count, encoding in zip(words.values(), encodings, strict=True):
            for piece in encoding.tokens:
                use[piece] += count * weight
    return use
