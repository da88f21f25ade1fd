"""Varies training rows so that a model learns what does not change a label."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import emoji

from tactful.models import datasets
from tactful.models.datasets.disguises import DISGUISES, word_disguises
from tactful.models.datasets.identity import kind_phrases
from tactful.models.datasets.readers import Example

# The disguises that the normaliser cannot always undo, with the share of rows that get each.
_DISGUISE_SHARES = {
    "plain keyboard": 0.14,
    "misspelt": 0.1,
    "masked letters": 0.025,
    "leetspeak": 0.01,
    "spaced letters": 0.015,
    "stretched letters": 0.01,
}
_PADDED_SHARE = {"OFF": 0.12, "NOT": 0.06}
# Kind words come mostly in NOT rows. More of them in OFF rows makes them mean nothing.
_KIND_SHARE = {"OFF": 0.14, "NOT": 0.04}
_MISSPELT_WORDS = 0.7
_GESTURE_SHARE = 0.003
_FRAGMENT_SHARE = 0.025
_INNOCENT = datasets.FOLDER / "written" / "innocent.toml"
_INNOCENT_CONTEXTS = (0, 0, 3)  # words before it
OBSCENE_GESTURE = emoji.emojize(":middle_finger:")


def augment(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """One row for each of `examples`: most as they are, the rest varied."""
    harmless = defaultdict(list)
    for row in examples:
        if row.a == "NOT":
            harmless[row.lang].append(row.text)
    kind = {lang: kind_phrases(lang or "") for lang in {row.lang for row in examples}}
    return [_vary(row, harmless[row.lang], kind[row.lang], rng) for row in examples]


def varied_copies(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """More rows than a network has time for: `augment`'s, and a misspelt copy of each."""
    varied = [new for old, new in zip(examples, augment(examples, rng), strict=True) if new != old]
    misspell = word_disguises(_MISSPELT_WORDS)["misspelt"]
    return varied + [replace(r, text=misspell(r.text, r.lang or "", rng)) for r in examples]


def innocent_rows(examples: Sequence[Example], language: str, rng: random.Random) -> list[Example]:
    """Harmless words that hold a rude one, alone and among the words of harmless `examples`."""
    harmless = [row.text for row in examples if row.a == "NOT"] or [""]
    return [
        Example(f"{_fragment(rng.choice(harmless), size, rng)} {word}", language, "NOT", None, None)
        for word in tomllib.loads(_INNOCENT.read_text("utf-8")).get(language, "").split()
        for size in _INNOCENT_CONTEXTS
    ]


def _vary(
    row: Example, harmless: Sequence[str], kind: Sequence[str], rng: random.Random
) -> Example:
    text, chance = row.text, rng.random()
    if row.a == "NOT" and chance < _FRAGMENT_SHARE:
        # Real feeds have far more one-word and emoji-only posts than the data sets do.
        text = rng.choice(["", "@USER "]) + _fragment(text, rng.randint(0, 4), rng)
        if chance < _GESTURE_SHARE:
            # Too rare in the data to be learnt from it: the gesture makes any post offensive.
            return replace(row, text=f"{text} {OBSCENE_GESTURE}", a="OFF", confidence=1)
        return replace(row, text=text)
    for name, share in _DISGUISE_SHARES.items():
        if rng.random() < share:
            text = DISGUISES[name](text, row.lang or "", rng)
    if harmless and rng.random() < _PADDED_SHARE.get(row.a or "", 0):
        filler = _fragment(rng.choice(harmless), rng.randint(2, 16), rng)
        text = rng.choice([f"{text} {filler}", f"{filler} {text}"])
    if kind and rng.random() < _KIND_SHARE.get(row.a or "", 0):
        phrase = rng.choice(kind)
        text = f"{text} {phrase}" if rng.random() < 0.8 else f"{phrase} {text}"
    return replace(row, text=text)


def _fragment(text: str, length: int, rng: random.Random) -> str:
    words = text.split()
    start = rng.randint(0, max(0, len(words) - length))
    return " ".join(words[start : start + length])
