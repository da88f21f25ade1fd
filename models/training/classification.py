"""The objective of every classifier: weighted cross-entropy on whichever labels a row has."""

import hashlib
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tactful.labels import OFFENSEVAL, TASK_LABELS, Scheme, Task
from tactful.models.backends.batching import Tokens, pack, pad
from tactful.models.datasets.readers import Example
from tactful.models.evaluation.scores import macro_f1_by_group
from tactful.models.networks.exiting import ExitingEncoder
from tactful.models.training.replay import Replay, layer_states
from tactful.models.training.settings import TrainSettings
from tactful.models.training.targets import cross_entropy, probabilities, targets_of

# Gives each row's tokens, already cut to the length that training allows.
Encode = Callable[[Sequence[Example]], Sequence[Tokens]]
# Gives an epoch's rows from the training rows: always equally many, so that the schedule is known.
Vary = Callable[[Sequence[Example], random.Random], Sequence[Example]]

# Batches are cut from this many batches' worth of rows sorted by length: little padding,
# and still a different order each epoch.
_SORTED_BATCHES = 24
# The early exits together count for this much of the last. Part of their target is the last exit's
# own answer, since they are only of use where they agree with it.
_EARLY_EXITS_WEIGHT, _IMITATION = 1.2, 0.3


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


def _inputs(tokens: Sequence[Tokens], device: torch.device) -> list[Tensor]:
    return [torch.from_numpy(array).to(device) for array in pad(tokens)]


def run_network(network: nn.Module, tokens: Sequence[Tokens], device: torch.device) -> Tensor:
    logits: Tensor = network(*_inputs(tokens, device))
    return logits.float()


@torch.no_grad()
def predict(
    network: nn.Module, tokens: Sequence[Tokens], device: torch.device
) -> NDArray[np.float32]:
    """The logits of at least one row."""
    batches = list(pack(tokens, budget=2048 if device.type == "cpu" else 65_536, step=4))
    logits = [run_network(network, [tokens[row] for row in rows], device) for rows in batches]
    return torch.cat(logits).cpu().numpy()[np.concatenate(batches).argsort()]


@dataclass
class Classification:
    train: Sequence[Example]
    dev: Sequence[Example]
    encode: Encode
    # A label without a weight is not learnt.
    weights: Mapping[str, float]
    settings: TrainSettings
    vary: Vary | None = None
    scheme: Scheme = OFFENSEVAL
    # For the rows that have no label at all.
    replay: Replay | None = None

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
        tokens, targets = self.encode(rows), targets_of(rows, self.scheme)
        return [
            LabelledBatch([tokens[row] for row in batch], targets[batch])
            for batch in length_batches(list(map(len, tokens)), self.settings.batch_size, rng)
        ]

    def loss(self, network: nn.Module, batch: LabelledBatch, device: torch.device) -> Tensor:
        ids, mask = _inputs(batch.tokens, device)
        with layer_states(network) as states:
            if isinstance(network, ExitingEncoder):
                *early, last = network.exit_logits(ids, mask)
            else:
                early, last = [], network(ids, mask)
        last, targets = last.float(), torch.from_numpy(batch.targets).to(device)
        weights = last.new_tensor([self.weights.get(label, 0) for label in self.scheme.labels])
        loss = cross_entropy(last, targets, weights, self.scheme)

        answers = probabilities(last.detach(), self.scheme)
        early_targets = torch.where(targets.isnan(), answers, targets.lerp(answers, _IMITATION))
        if self.replay and (rows := targets.isnan().all(dim=1)).any():
            own_states = [each[rows] for each in states]
            old_logits, cost = self.replay.drift(ids[rows], mask[rows], last[rows], own_states)
            loss = loss + cost / len(targets)
            early_targets[rows] = probabilities(old_logits, self.scheme)
        for logits in early:
            share = _EARLY_EXITS_WEIGHT / len(early)
            loss = loss + share * cross_entropy(logits, early_targets, weights, self.scheme)
        return loss

    def dev_score(self, network: nn.Module, device: torch.device) -> float | None:
        """Macro-F1, averaged over the languages and tasks being learnt."""
        if not self.dev:
            return None
        logits = predict(network, self.encode(self.dev), device)
        winners = [
            [labels[at] for at in logits[:, list(map(self.scheme.column, labels))].argmax(axis=1)]
            for labels in TASK_LABELS.values()
        ]
        scores = macro_f1_by_group(self.dev, list(zip(*winners, strict=True)), self.tasks)
        return float(np.mean(list(scores.values()))) if scores else None
