"""Remembers the network's answers, because retweets and spam repeat."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from tactful.labels import LABELS


class LogitCache:
    """Keeps the `size` texts used last. Each is one window, so its memory is bounded too."""

    def __init__(self, size: int) -> None:
        self.hits = 0
        self.misses = 0
        self._size = size
        self._rows: OrderedDict[str, bytes] = OrderedDict()

    def look_up(
        self, texts: Sequence[str], compute: Callable[[list[str]], NDArray[np.float32]]
    ) -> NDArray[np.float32]:
        """A row for each text, with `compute` called once, on the distinct ones not yet known."""
        rows = self._rows
        missing = [text for text in dict.fromkeys(texts) if text not in rows]
        if missing:
            rows.update(zip(missing, map(np.ndarray.tobytes, compute(missing)), strict=True))
        self.misses += len(missing)
        self.hits += len(texts) - len(missing)
        logits = np.frombuffer(b"".join(map(rows.__getitem__, texts)), np.float32)
        for text in texts:
            rows.move_to_end(text)
        while len(rows) > self._size:
            rows.popitem(last=False)
        return logits.reshape(len(texts), len(LABELS))
