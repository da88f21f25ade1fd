"""The objective of every classifier: weighted cross-entropy on whichever tasks a row has."""

import hashlib
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tactful.labels import LABELS, TASK_COLUMNS, TASK_LABELS, Task
from tactful.models.backends.batching import Tokens, pack, pad
from tactful.models.datasets.readers import Example
from tactful.models.evaluation.scores import macro_f1_by_group
from tactful.models.training.settings import TrainSettings

# Gives each row's tokens, already cut to the length that training allows.
Encode = Callable[[Sequence[Example]], Sequence[Tokens]]

# Batches are cut from this many batches' worth of rows sorted by length: little padding,
# and still a different order each epoch.
_SORTED_BATCHES = 24


@dataclass(frozen=True)
class LabelledBatch:
    tokens: list[Tokens]
    targets: NDArray[np.float32]


def label_weights(examples: Sequence[Example], balance: Mapping[Task, float]) -> dict[str, float]:
    """Weights for the labels of the tasks in `balance`, averaging 1 over each task's rows.

    A balance of 0 leaves the classes as they are, and 1 gives each the same total weight.
    """
    weights: dict[str, float] = {}
    for task, power in balance.items():
        counts = Counter(label for row in examples if (label := getattr(row, task)))
        scale = counts.total() / (sum(count ** (1 - power) for count in counts.values()) or 1)
        weights |= {label: scale * count**-power for label, count in counts.items()}
    return weights


def length_batches(lengths: Sequence[int], size: int, rng: random.Random) -> list[list[int]]:
    """Shuffled batches of positions, each of rows of about one length."""
    order = rng.sample(range(len(lengths)), len(lengths))
    batches = []
    for start in range(0, len(order), size * _SORTED_BATCHES):
        rows = sorted(order[start : start + size * _SORTED_BATCHES], key=lengths.__getitem__)
        batches += [rows[at : at + size] for at in range(0, len(rows), size)]
    rng.shuffle(batches)
    return batches


def run_network(network: nn.Module, tokens: Sequence[Tokens], device: torch.device) -> Tensor:
    ids, mask = (torch.from_numpy(array).to(device) for array in pad(tokens))
    logits: Tensor = network(ids, mask)
    return logits.float()


def predict(
    network: nn.Module, tokens: Sequence[Tokens], device: torch.device
) -> NDArray[np.float32]:
    logits = np.zeros((len(tokens), len(LABELS)), np.float32)
    with torch.no_grad():
        for rows in pack(tokens, budget=2048, step=4):
            logits[rows] = run_network(network, [tokens[row] for row in rows], device).cpu().numpy()
    return logits


def _target(row: Example) -> list[float]:
    shares = {"NOT": 1 - row.offense, "OFF": row.offense} if row.a else {}
    return [shares.get(label, label in (row.b, row.c)) for label in LABELS]


@dataclass
class Classification:
    train: Sequence[Example]
    dev: Sequence[Example]
    encode: Encode
    # A label without a weight is not learnt.
    weights: Mapping[str, float]
    settings: TrainSettings
    # Gives an epoch's rows from `train`: always equally many, so that the schedule is known.
    vary: Callable[[Sequence[Example], random.Random], Sequence[Example]] | None = None

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(task for task, labels in TASK_LABELS.items() if self.weights.keys() & labels)

    @property
    def fingerprint(self) -> str:
        sample = [list(tokens) for tokens in self.encode(self.train[:100])]
        facts = repr((self.train, sample, sorted(self.weights.items())))
        return hashlib.sha256(facts.encode()).hexdigest()

    def batches(self, epoch: int) -> list[LabelledBatch]:
        rng = random.Random(f"{self.settings.seed} {epoch}")
        rows = self.vary(self.train, rng) if self.vary else self.train
        tokens = self.encode(rows)
        weights = np.array([self.weights.get(label, 0) for label in LABELS], np.float32)
        targets = np.array(list(map(_target, rows)), np.float32) * weights
        return [
            LabelledBatch([tokens[row] for row in batch], targets[batch])
            for batch in length_batches(list(map(len, tokens)), self.settings.batch_size, rng)
        ]

    def loss(self, network: nn.Module, batch: LabelledBatch, device: torch.device) -> Tensor:
        logits = run_network(network, batch.tokens, device)
        log_odds = torch.cat([logits[:, task].log_softmax(1) for task in TASK_COLUMNS.values()], 1)
        return -(log_odds * torch.from_numpy(batch.targets).to(device)).sum(1).mean()

    def dev_score(self, network: nn.Module, device: torch.device) -> float | None:
        """Macro-F1, averaged over the languages and tasks being learnt."""
        logits = predict(network, self.encode(self.dev), device)
        winners = [
            [labels[at] for at in logits[:, TASK_COLUMNS[task]].argmax(axis=1)]
            for task, labels in TASK_LABELS.items()
        ]
        scores = macro_f1_by_group(self.dev, list(zip(*winners, strict=True)), self.tasks)
        return float(np.mean(list(scores.values()))) if scores else None
