"""What a row should score on each label of a scheme, and the loss of a network's logits against it.

A target is the probability of a label together with its parents, and NaN where that is unknown.
People's labels and a teacher's scores both take that form, so one loss serves both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from tactful.labels import OFFENSE, Scheme
from tactful.models.datasets.examples import Example

# Keeps the logarithm of a category's absence finite.
_SUREST = -1e-4


@dataclass(frozen=True, slots=True, kw_only=True)
class SoftExample(Example):
    """A row whose targets are already worked out, such as from a teacher's scores."""

    targets: NDArray[np.float32] = field(hash=False, compare=False)


def targets_of(rows: Sequence[Example], scheme: Scheme) -> NDArray[np.float32]:
    each = [row.targets if isinstance(row, SoftExample) else _labels(row, scheme) for row in rows]
    return np.array(each, np.float32).reshape(len(rows), len(scheme.labels))


def _labels(row: Example, scheme: Scheme) -> list[float]:
    known = dict(row.categories)
    for head in scheme:
        if head == OFFENSE and row.a:
            known |= {"NOT": 1 - row.offense, "OFF": row.offense}
        elif head.kind == "one_of" and {row.b, row.c}.intersection(head.labels):
            known |= {label: label in (row.b, row.c) for label in head.labels}
    return [known.get(label, np.nan) for label in scheme.labels]


def log_probabilities(logits: Tensor, scheme: Scheme) -> tuple[Tensor, Tensor]:
    """Of each label given its parent, and of each label together with its parents."""
    given: list[Tensor] = []
    joint: list[Tensor] = []
    for head in scheme:
        own = logits[:, scheme.columns(head)]
        given.append(own.log_softmax(1) if head.kind == "one_of" else functional.logsigmoid(own))
        parent = torch.cat(joint, 1)[:, [scheme.column(head.parent)]] if head.parent else 0
        joint.append(given[-1] + parent)
    return torch.cat(given, 1), torch.cat(joint, 1)


def probabilities(logits: Tensor, scheme: Scheme) -> Tensor:
    """The targets that would teach these logits."""
    return log_probabilities(logits, scheme)[1].exp()


def cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor, scheme: Scheme) -> Tensor:
    """The mean over rows. `weights` has one for each label.

    A category is learnt as its parent's probability times its own, so that a row which only says
    "not hate" does not have to say whether it is OFF.
    """
    given, joint = log_probabilities(logits, scheme)
    weights, targets = weights * ~targets.isnan(), targets.nan_to_num()
    present = joint.clamp(max=_SUREST)
    either_way = targets * present + (1 - targets) * (-present.expm1()).log()
    is_category = logits.new_tensor([label in scheme.categories for label in scheme.labels]).bool()
    return -(torch.where(is_category, either_way, targets * given) * weights).sum(1).mean()
