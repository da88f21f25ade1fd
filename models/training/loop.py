"""The one training loop: seeded, resumable, and in mixed precision where the hardware has it."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, nn
from transformers import PreTrainedModel

from tactful.errors import TactfulError
from tactful.models.networks.devices import torch_device
from tactful.models.training.settings import TrainSettings

log = logging.getLogger(__name__)
Batch = TypeVar("Batch")

CHECKPOINT_SECONDS = 120


class Objective(Protocol[Batch]):
    """What to learn. The loop knows nothing else about the task."""

    @property
    def fingerprint(self) -> str:
        """Differs when the data does, so that a checkpoint of another run is not resumed."""

    def batches(self, epoch: int) -> Sequence[Batch]:
        """The same batches for the same epoch, and equally many in each."""

    def loss(self, network: nn.Module, batch: Batch, device: torch.device) -> Tensor: ...

    def dev_score(self, network: nn.Module, device: torch.device) -> float | None:
        """Higher is better. None without dev data."""


@dataclass
class Run:
    """How far training has come."""

    step: int = 0
    seconds: float = 0.0
    dev_scores: list[float] = field(default_factory=list)


def fit(
    network: nn.Module,
    objective: Objective[Batch],
    settings: TrainSettings,
    checkpoint: Path,
) -> Run:
    """Train `network` in place, carrying on from `checkpoint` if this same run left one."""
    device = torch_device(settings.device)
    torch.manual_seed(settings.seed)
    state = _State(network.to(device), settings, objective.fingerprint)
    state.restore(checkpoint)
    run = state.run
    batches = objective.batches(0)
    per_epoch = len(batches)
    total = per_epoch * settings.epochs
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=Console(stderr=True), speed_estimate_period=600)
    with progress, _suited_to_a_cpu(network) if device.type == "cpu" else nullcontext():
        bar = progress.add_task("training", total=total, completed=run.step)
        for epoch in range(run.step // per_epoch, settings.epochs):
            batches = objective.batches(epoch) if epoch else batches
            network.train()
            for batch in batches[run.step % per_epoch :]:
                with mixed_precision(device):
                    loss = objective.loss(network, batch, device)
                state.learn(loss, _schedule(run.step, total, settings.warmup))
                progress.update(bar, advance=1, description=f"loss {state.recent_loss:.3f}")
                if state.unsaved_seconds > CHECKPOINT_SECONDS and run.step % per_epoch:
                    state.save(checkpoint)
                    if not progress.console.is_terminal:
                        log.info(state.describe(total))
            with torch.no_grad():
                state.end_epoch(objective.dev_score(network.eval(), device))
            state.save(checkpoint)
    if state.best is not None:
        network.load_state_dict(state.best)
    network.eval()
    return run


def _schedule(step: int, total: int, warmup: float) -> float:
    """The share of the peak learning rate: a linear rise, then a linear fall."""
    rise = max(1, round(total * warmup))
    return min((step + 1) / rise, (total - step) / max(1, total - rise), 1.0)


@contextmanager
def _suited_to_a_cpu(network: nn.Module) -> Iterator[None]:
    """The same arithmetic in about half the time."""
    tables = [m for m in network.modules() if isinstance(m, nn.Embedding) and not m.sparse]
    tables = [table for table in tables if table.weight.requires_grad]
    for table in tables:
        # A step adds its few rows to one lasting gradient, instead of allocating a whole table.
        table.sparse, table.weight.grad = True, torch.zeros_like(table.weight)
    for module in network.modules():
        if isinstance(module, PreTrainedModel):
            # The fused attention's backward pass is slow on texts this short.
            module.set_attn_implementation("eager")
    yield
    for table in tables:
        table.sparse = False
    network.zero_grad()


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 needs no loss scaling. Where it is only emulated, float32 is faster."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


class _State:
    """Everything that a checkpoint holds."""

    def __init__(self, network: nn.Module, settings: TrainSettings, data: str) -> None:
        self.run = Run()
        self.best: dict[str, Tensor] | None = None
        self.recent_loss = math.nan
        self._network = network
        self._on_gpu = next(network.parameters()).is_cuda
        self._settings = settings
        self._identity = repr((data, settings.learning_choices()))
        self._saved_at = time.monotonic()
        # A step touches only a few rows of a sparse table, and so does its update.
        tables = [m.weight for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse]
        self._dense = weights = [
            weight
            for weight in network.parameters()
            if weight.requires_grad and not any(weight is table for table in tables)
        ]
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimizers: dict[str, torch.optim.Optimizer] = {
            "optimizer": torch.optim.AdamW(groups, fused=True)
        }
        if tables:
            self._optimizers["sparse_optimizer"] = torch.optim.SparseAdam(tables)

    @property
    def unsaved_seconds(self) -> float:
        return time.monotonic() - self._saved_at

    def learn(self, loss: Tensor, rate_share: float) -> None:
        value = loss.item()
        if not math.isfinite(value):
            raise TactfulError(f"Training diverged at step {self.run.step}: lower --learning-rate.")
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._dense, 1.0)
        for optimizer in self._optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = self._settings.learning_rate * rate_share
            optimizer.step()
            optimizer.zero_grad(set_to_none=isinstance(optimizer, torch.optim.SparseAdam))
        self.run.step += 1
        smoothed = 0.98 * self.recent_loss + 0.02 * value
        self.recent_loss = value if math.isnan(smoothed) else smoothed

    def end_epoch(self, score: float | None) -> None:
        if score is None:
            return
        if self._settings.keep == "best" and score > max(self.run.dev_scores, default=-math.inf):
            self.best = {name: w.clone() for name, w in self._network.state_dict().items()}
        self.run.dev_scores.append(score)
        log.info("epoch %d: dev score %.4f", len(self.run.dev_scores), score)

    def describe(self, total: int) -> str:
        step = self.run.step
        minutes = self.run.seconds / step * (total - step) / 60
        return f"step {step} of {total}, loss {self.recent_loss:.3f}, {minutes:.0f} minutes left"

    def save(self, path: Path) -> None:
        self.run.seconds += self.unsaved_seconds
        saved = {
            "identity": self._identity,
            "run": vars(self.run),
            "best": self.best,
            "network": self._network.state_dict(),
            **{name: optimizer.state_dict() for name, optimizer in self._optimizers.items()},
            "random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state_all() if self._on_gpu else [],
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(saved, partial := path.with_suffix(".partial"))
        partial.replace(path)
        self._saved_at = time.monotonic()

    def restore(self, path: Path) -> None:
        if not path.exists():
            return
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        if saved["identity"] != self._identity:
            raise TactfulError(
                f"{path} is from a run with other data or settings. "
                "Repeat that run's command, or delete the file to start again."
            )
        self.run, self.best = Run(**saved["run"]), saved["best"]
        self._network.load_state_dict(saved["network"])
        for name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(saved[name])
        torch.set_rng_state(saved["random"])
        if self._on_gpu:
            torch.cuda.set_rng_state_all(saved["gpu_random"])
        log.info("resuming from step %d", self.run.step)
