"""The file in which a teacher's logits are kept, by a digest of each post and without its text."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from tactful.errors import DataError
from tactful.labels import HARMS
from tactful.models.datasets.examples import Example
from tactful.models.training.recipes.default.grades import post_digest
from tactful.models.training.targets import probabilities

FILE = "pool_logits.npz"
_STEPS = 8  # Logits are stored in eighths.
# Of a head with two labels only the second is stored, less the first.
_FIRSTS = [
    HARMS.column(head.labels[0])
    for head in HARMS
    if head.kind == "one_of" and len(head.labels) == 2
]
_STORED = [at for at in range(len(HARMS.labels)) if at not in _FIRSTS]


@dataclass(frozen=True)
class TeacherLabels:
    digest: NDArray[np.uint64]  # sorted
    logits: NDArray[np.int8]  # a row for each output, and a column for each post

    @classmethod
    def of(cls, rows: Sequence[Example], logits: NDArray[np.float32]) -> Self:
        logits = logits.copy()
        logits[:, np.add(_FIRSTS, 1)] -= logits[:, _FIRSTS]
        digest, first = np.unique(_digests(rows), return_index=True)
        steps = np.rint(logits[first][:, _STORED] * _STEPS).clip(-127, 127)
        return cls(digest, steps.astype(np.int8).T)

    @classmethod
    def load(cls, path: Path) -> Self:
        """`path` is the file, or the teacher's folder."""
        path = path / FILE if path.is_dir() else path
        try:
            with np.load(path) as saved:
                labels = cls(saved["digest"], saved["logits"])
        except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
            labels = None
        if labels is None or labels.logits.shape != (len(_STORED), len(labels.digest)):
            raise DataError(f"--teacher: {path} is not a file that `tactful train teacher` wrote.")
        return labels

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / FILE, digest=self.digest, logits=self.logits)

    def targets(self, rows: Sequence[Example]) -> NDArray[np.float32]:
        """NaN for a post that the teacher did not see."""
        wanted = _digests(rows)
        at = self.digest.searchsorted(wanted).clip(max=len(self.digest) - 1)
        logits = torch.zeros(len(rows), len(HARMS.labels))
        logits[:, _STORED] = torch.from_numpy(self.logits[:, at].T) / _STEPS
        targets = probabilities(logits, HARMS).numpy()
        targets[self.digest[at] != wanted] = np.nan
        return targets


def _digests(rows: Sequence[Example]) -> NDArray[np.uint64]:
    return np.array([int(post_digest(row.text), 16) for row in rows], np.uint64)
