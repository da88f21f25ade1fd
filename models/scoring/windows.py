"""Turns normalised texts into windows of tokens that the network can read at once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from tactful.models.backends.batching import Integers, Packed
from tactful.models.backends.exits import Logits
from tactful.models.bundles.manifest import Windows


def by_stretch(logits: Logits, counts: Integers) -> tuple[Logits, Integers]:
    """From a row for each window to one for each stretch, and how many each text has.

    A stretch takes the mean of its two readings. Abuse shows in both, and a chance alarm seldom.
    """
    if len(logits) == len(counts):
        return logits, counts
    stretches = np.maximum(counts - 1, 1)
    is_long = counts > 1
    first = np.arange(stretches.sum()) + (is_long.cumsum() - is_long).repeat(stretches)
    return (logits[first] + logits[first + is_long.repeat(stretches)]) / 2, stretches


class WindowCutter:
    def __init__(self, tokenizer: Path, spec: Windows) -> None:
        self._spec = spec
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_truncation()
        # The marks that open and close every sequence, such as <s> and </s>.
        probe = self._tokenizer.encode("a")
        marks = probe.special_tokens_mask
        self._opening = probe.ids[: marks.index(0)]
        self._closing = probe.ids[len(marks) - marks[::-1].index(0) :]

    def tokenize(self, texts: Sequence[str]) -> Packed:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return Packed.of([encoding.ids for encoding in encodings])

    def cut(self, texts: Packed) -> tuple[Packed, Integers]:
        """All the windows, in order, and how many each text has.

        A long text is cut into even stretches. Each two neighbours make a window, and so do the
        first and the last alone.
        """
        lengths = texts.lengths
        is_long = lengths > self._spec.longest_whole
        if not is_long.any():
            return self._marked(texts.ids, texts.starts, lengths), np.ones_like(lengths)
        stretches = np.where(is_long, -(-lengths // (self._spec.width // 2)), 1)
        counts = stretches + is_long
        owners = np.arange(len(texts)).repeat(counts)
        numbers = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        starts, ends = (
            edge.clip(0, stretches[owners]) * lengths[owners] // stretches[owners]
            for edge in (numbers - 1, numbers + 1)
        )
        return self._marked(texts.ids, texts.starts[owners] + starts, ends - starts), counts

    def whole(self, words: Packed) -> tuple[Packed, slice] | None:
        """`words` as one window, and where in it their tokens lie. None if they do not fit."""
        if (size := len(words.ids)) > self._spec.longest_whole:
            return None
        window = self._marked(words.ids, np.array([0]), np.array([size]))
        return window, slice(len(self._opening), len(self._opening) + size)

    def _marked(self, ids: Integers, starts: Integers, widths: Integers) -> Packed:
        lengths = widths + len(self._opening) + len(self._closing)
        # A tokenizer with no marks gives nothing for an empty text, and a network needs a token.
        lengths = np.maximum(lengths, 1)
        windows = Packed(np.zeros(lengths.sum(), np.int64), lengths)
        first = windows.starts + len(self._opening)
        within = np.arange(widths.sum()) - (widths.cumsum() - widths).repeat(widths)
        windows.ids[first.repeat(widths) + within] = ids[starts.repeat(widths) + within]
        for at, mark in enumerate(self._opening):
            windows.ids[windows.starts + at] = mark
        for at, mark in enumerate(self._closing):
            windows.ids[first + widths + at] = mark
        return windows
