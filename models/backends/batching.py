"""Packs token sequences into micro-batches."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Tokens = Sequence[int]


def pack(sequences: Sequence[Tokens], budget: int, *, step: int = 1) -> Iterator[list[int]]:
    """Yield batches of positions in `sequences`, each within `budget` tokens, padding included.

    Sequences share a batch only if their lengths round up to the same multiple of `step`, so a
    sequence is padded alike whatever it is batched with, and with a step of 1 not at all.
    """
    by_width: dict[int, list[int]] = {}
    for position, sequence in enumerate(sequences):
        by_width.setdefault(padded_width(len(sequence), step), []).append(position)
    for width, positions in sorted(by_width.items(), reverse=True):
        rows = max(1, budget // width)
        for start in range(0, len(positions), rows):
            yield positions[start : start + rows]


def runs(sequences: Sequence[Tokens], budget: int, threads: int) -> Iterator[Sequence[Tokens]]:
    """Cut `sequences`, in order, into runs of about `budget` tokens, as many for each thread."""
    total = sum(map(len, sequences))
    count = padded_width(total, budget * threads) // budget
    start = size = 0
    for end, sequence in enumerate(sequences, 1):
        before, size = size, size + len(sequence)
        if size * count // total > before * count // total:
            yield sequences[start:end]
            start = end


def padded_width(length: int, step: int) -> int:
    return -(-length // step) * step


def pad(sequences: Sequence[Tokens], step: int = 1) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Token ids as one rectangle, and the mask that is true on the real ones."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    mask = np.arange(padded_width(int(lengths.max()), step)) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(sequences)
    return ids, mask
