"""Kafka's default partitioner, for a whole batch of keys at once.

Hashing keys one by one in Python would cost more than the rest of the stream layer.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np
from aiokafka.partitioner import murmur2
from numpy.typing import NDArray

_SEED: Final = np.uint32(0x9747B28C)
_MIX: Final = np.uint32(0x5BD1E995)
# Outside these, the arrays cost more than they save.
_FEWEST_KEYS: Final = 16
_LONGEST_KEY: Final = 256


def partitions_of(keys: Sequence[bytes], partitions: int) -> list[int]:
    """The partition that Kafka's Java client would choose for each key."""
    if partitions == 1:
        return [0] * len(keys)
    if len(keys) < _FEWEST_KEYS or max(map(len, keys)) > _LONGEST_KEY:
        return [(murmur2(key) & 0x7FFFFFFF) % partitions for key in keys]
    chosen: list[int] = ((_hash_all(keys) & 0x7FFFFFFF) % partitions).tolist()
    return chosen


def _hash_all(keys: Sequence[bytes]) -> NDArray[np.uint32]:
    lengths = np.fromiter(map(len, keys), np.uint32, len(keys))
    whole_words = lengths // 4
    width = int(whole_words.max()) + 1
    words = np.array(keys, dtype=f"S{4 * width}").view("<u4").reshape(len(keys), width)
    mixed = words * _MIX
    mixed = (mixed ^ (mixed >> 24)) * _MIX
    hashes = lengths ^ _SEED
    for column in range(width - 1):
        hashes = np.where(column < whole_words, (hashes * _MIX) ^ mixed[:, column], hashes)
    # Keys are padded with zeros, so the word after the last whole one is the tail.
    tails = words[np.arange(len(keys)), whole_words]
    hashes = np.where(lengths % 4 > 0, (hashes ^ tails) * _MIX, hashes)
    hashes = (hashes ^ (hashes >> 13)) * _MIX
    return np.asarray(hashes ^ (hashes >> 15), np.uint32)
