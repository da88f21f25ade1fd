"""Scores a window that has more tokens than the network can read at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from tactful.models.backends import Backend


def worst_piece_logits(encodings: Sequence[Encoding], backend: Backend) -> NDArray[np.float32]:
    """A row for each encoding. Where the tokenizer cut one up, its most offensive piece decides."""
    logits = backend.logits([encoding.ids for encoding in encodings])
    for row, encoding in enumerate(encodings):
        if rest := encoding.overflowing:
            pieces = np.vstack([logits[row], backend.logits([piece.ids for piece in rest])])
            logits[row] = pieces[(pieces[:, 1] - pieces[:, 0]).argmax()]
    return logits
