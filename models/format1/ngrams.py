"""Linear models over hashed character n-grams, computed for a whole batch at once."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

ORDERS = range(2, 6)
# Keeps an n-gram at the end of one text from reaching into the next.
_GAP = "\0" * (ORDERS[-1] - 1)
_MIX = np.uint32(0x9E3779B1)


@dataclass(frozen=True)
class Ngrams:
    """The n-grams of some texts, laid end to end: text `i` owns `starts[i]` to `ends[i]`."""

    characters: NDArray[np.uint32]
    seeds: NDArray[np.uint32]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def of(cls, texts: Sequence[str], languages: Sequence[str] | None = None) -> "Ngrams":
        """With `languages`, the same n-gram is another feature in each language."""
        joined = " " + f" {_GAP} ".join(texts) + f" {_GAP}"
        characters = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
        widths = np.fromiter(map(len, texts), np.int64, len(texts)) + 2 + len(_GAP)
        seeds = [zlib.crc32(language.encode()) for language in languages or [""] * len(texts)]
        stops = widths.cumsum()
        return cls(
            characters, np.array(seeds, np.uint32).repeat(widths), stops - widths, stops - len(_GAP)
        )

    def slots(self, bits: int) -> Iterator[NDArray[np.uint32]]:
        """For each order, the table row of the n-gram that starts at each position."""
        size = len(self.characters) - len(_GAP)
        state = (self.seeds[:size] ^ self.characters[:size]) * _MIX
        for order in ORDERS:
            state ^= state >> np.uint32(15)
            state += self.characters[order - 1 : order - 1 + size]
            state *= _MIX
            yield state >> np.uint32(32 - bits)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    @property
    def damping(self) -> NDArray[np.float64]:
        """Scales a text's sum, so that evidence grows with the root of its length."""
        return (self.lengths + 20).astype(np.float64) ** -0.5


@dataclass(frozen=True)
class NgramTable:
    """Weights in int8: one row per hash slot, with a column per output if there are several."""

    weights: NDArray[np.int8]
    scale: float

    @classmethod
    def load(cls, path: Path) -> "NgramTable":
        tensors = load_file(path)
        return cls(tensors["weights"], float(tensors["scale"][0]))

    def total(self, ngrams: Ngrams) -> NDArray[np.float64]:
        """Each text's summed weights. Integer sums make it exact, whatever the batch."""
        bits = len(self.weights).bit_length() - 1
        each = sum(self.weights.take(s, axis=0).astype(np.int16) for s in ngrams.slots(bits))
        bounds = np.column_stack([ngrams.starts, ngrams.ends]).ravel()[:-1]
        sums: NDArray[np.float64] = np.add.reduceat(each, bounds, dtype=np.int64)[::2] * self.scale
        return sums

    def logits(self, texts: Sequence[str], languages: Sequence[str]) -> NDArray[np.float64]:
        """Each normalised text's OFF logit, less its language's bias."""
        if not texts:
            return np.empty(0)
        ngrams = Ngrams.of(texts, languages)
        return self.total(ngrams) * ngrams.damping
