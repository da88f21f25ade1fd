"""Remembers a model's answers, because retweets and spam repeat."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item", bound=Hashable)
Floats = NDArray[np.float64]


class AnswerCache:
    """Keeps a row of `width` numbers for each of the `size` items used last. Threads may share it.

    It holds an item's 64-bit hash, which is salted for each process, and never its text.
    """

    def __init__(self, size: int, width: int) -> None:
        self.hits = 0
        self.misses = 0
        self._size, self._width = size, width
        self._rows: OrderedDict[int, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def look_up(self, items: Sequence[Item], compute: Callable[[list[Item]], Floats]) -> Floats:
        """A row for each item, with `compute` called once, on the distinct ones not yet known."""
        keys = list(map(hash, items))
        distinct = dict(zip(keys, items, strict=True))
        with self._lock:
            rows = {key: self._rows.pop(key) for key in distinct if key in self._rows}
            self._rows.update(rows)
        if missing := [key for key in distinct if key not in rows]:
            found = compute([distinct[key] for key in missing])
            rows.update(zip(missing, map(np.ndarray.tobytes, found), strict=True))
        with self._lock:
            self.misses += len(missing)
            self.hits += len(items) - len(missing)
            if self._size:
                self._rows.update(rows)
            while len(self._rows) > self._size:
                self._rows.popitem(last=False)
        return np.frombuffer(b"".join(map(rows.__getitem__, keys))).reshape(-1, self._width)
