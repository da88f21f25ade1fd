"""Token sequences laid end to end, and the micro-batches that are cut from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

Tokens = Sequence[int]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Packed:
    """Sequences with no padding: all their `ids` in a row, and the length of each."""

    ids: Integers
    lengths: Integers

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        return cls(np.fromiter(chain.from_iterable(sequences), np.int64, lengths.sum()), lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Integers:
        ends: Integers = self.lengths.cumsum()
        return ends - self.lengths

    @property
    def positions(self) -> Integers:
        """Each token's place in its own sequence."""
        return np.arange(len(self.ids)) - self.starts.repeat(self.lengths)

    def sequences(self) -> list[Tokens]:
        ids = self.ids.tolist()
        return [ids[start:end] for start, end in pairwise([0, *self.lengths.cumsum().tolist()])]

    def distinct(self) -> tuple["Packed", list[int]]:
        """Each different sequence once, and where among those each of these is."""
        places: dict[tuple[int, ...], int] = {}
        found = [places.setdefault(tuple(one), len(places)) for one in self.sequences()]
        return Packed.of(list(places)), found

    def part(self, rows: slice, tokens: slice) -> "Packed":
        return Packed(self.ids[tokens], self.lengths[rows])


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


def runs(lengths: Integers, budget: int, threads: int = 1) -> list[tuple[slice, slice]]:
    """Cuts sequences, in order, into runs of about `budget` tokens, as many for each thread.

    A run is its rows and its tokens.
    """
    ends = lengths.cumsum()
    total = int(ends[-1])
    count = padded_width(max(total, 1), budget * threads) // budget
    if count == 1:
        return [(slice(0, len(lengths)), slice(0, total))]
    last_rows = ends.searchsorted(np.arange(1, count) * total / count)
    stops = sorted({*(last_rows + 1).tolist(), len(lengths)})
    edges = [(0, 0), *((stop, int(ends[stop - 1])) for stop in stops)]
    return [(slice(a, b), slice(c, d)) for (a, c), (b, d) in pairwise(edges)]


def padded_width(length: int, step: int) -> int:
    return -(-length // step) * step


def pad(sequences: Sequence[Tokens], step: int = 1) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Token ids as one rectangle, and the mask that is true on the real ones."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    mask = np.arange(padded_width(int(lengths.max()), step)) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(sequences)
    return ids, mask
