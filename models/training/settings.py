"""The settings that recipes share. Importing this module loads no model runtime."""

import re
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from pydantic.fields import FieldInfo

from tactful.labels import TASK_LABELS, Task
from tactful.models.options import Device

WEAK_PENALTY = 0.25
CLASS_BALANCE = "0 weighs every row alike, 1 every class alike"


class OutputSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    out: Path = Field(description="the model folder to write")
    name: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="the model's name in verdicts (default: --out's)"
    )
    device: Device = Field("auto", description="auto takes a GPU when there is one")

    @property
    def work_folder(self) -> Path:
        """Holds the checkpoints from which a killed run resumes."""
        out = self.out.resolve()
        return out.with_name(f"{out.name}.checkpoints")

    @property
    def model_name(self) -> str:
        return self.name or re.sub(r"[^\w.-]+", "-", self.out.resolve().name)

    def learning_choices(self) -> dict[str, Any]:
        """The settings that shape the model. Paths say nothing about it, and may be private."""
        paths = {name for name, field in type(self).model_fields.items() if _is_path(field)}
        return self.model_dump(mode="json", exclude={"device", "name", *paths})


def _is_path(field: FieldInfo) -> bool:
    return Path in (field.annotation, *get_args(field.annotation))


class TrainSettings(OutputSettings):
    data: Path = Field(description="a file of labelled posts, or a folder of them")
    language: str | None = Field(None, description="train on this language only")
    epochs: int = Field(2, ge=1, description="passes over the data")
    batch_size: int = Field(48, ge=1, description="posts per step")
    learning_rate: float = Field(1e-4, gt=0, description="peak learning rate")
    warmup: float = Field(0.06, ge=0, lt=1, description="share of steps before the peak")
    weight_decay: float = Field(0.01, ge=0, description="AdamW weight decay")
    max_tokens: int = Field(128, ge=8, description="training rows are cut to this length")
    keep: Literal["best", "last"] = Field("last", description="the epoch to keep, judged on dev")
    seed: int = Field(0, description="the same seed and data give the same model")


class WeakSettings(TrainSettings):
    """For a recipe that can add SOLID's machine-made labels to its English rows."""

    weak_a: Path | None = Field(None, description="a SOLID task A file")
    weak_b: Path | None = Field(None, description="a SOLID task B file")
    weak_c: Path | None = Field(None, description="a SOLID task C file")
    weak_rows: int = Field(200_000, ge=1, description="rows sampled from each SOLID file")
    weak_penalty: float = Field(
        WEAK_PENALTY, ge=0, description="what a SOLID confidence loses per unit of its std"
    )
    weak_threshold: float | None = Field(
        None, gt=0, lt=1, description="confidence that makes OFF (default: 0.5) or UNT (0.42)"
    )

    @property
    def weak_files(self) -> dict[Task, Path]:
        return {task: path for task in TASK_LABELS if (path := getattr(self, f"weak_{task}"))}


class FinetuneSettings(WeakSettings):
    model: str | None = Field(
        None, description="the model folder or Hugging Face id to start from (default: built-in)"
    )
    learning_rate: float = Field(
        default_factory=lambda: 5e-5,
        gt=0,
        description="peak learning rate (default: 5e-05, or a paper's model's own)",
    )
    class_balance: float = Field(0.5, ge=0, le=1, description=CLASS_BALANCE)
    replay: int = Field(
        600, ge=0, description="sentences in each epoch on which the model must answer as before"
    )


class CorpusSettings(WeakSettings):
    """For the teacher and the small network, which draw their posts from many sources."""

    extra: list[Path] = Field([], description="more labelled posts, with a language for each")
    unlabelled: list[Path] = Field([], description="posts with a language and no label")
    posts: int = Field(ge=1, description="posts drawn for each epoch")
    written_share: float = Field(
        ge=0, lt=1, description="share of those from the project's model-labelled sentences"
    )
    variations: int = Field(
        1_600_000, ge=0, description="cropped and spliced posts that the teacher labels"
    )


class TeacherSettings(CorpusSettings):
    base: str = Field("FacebookAI/xlm-roberta-large", description="the encoder to adapt")
    rank: int = Field(32, ge=1, description="the rank of each matrix's change (LoRA)")
    dropout: float = Field(0.1, ge=0, lt=1, description="on a CPU, any slows each step")


class DefaultSettings(CorpusSettings):
    teacher: Path | None = Field(
        None, description="the folder that `train teacher` wrote, or its pool_logits.npz"
    )
    model: str | None = Field(
        None, description="a model folder of this recipe to carry on from, in place of --base"
    )
    base: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="the multilingual encoder to start from",
    )
    layer_step: int = Field(2, ge=1, description="2 keeps every second layer of it, 1 all")
    width: int = Field(768, ge=1, description="how many feed-forward units to keep in a layer")
    vocabulary_size: int = Field(94_000, ge=100, description="how many of its pieces to keep")
    exit: list[PositiveInt] = Field(
        [2, 3, 4], description="a number of layers after which to exit (default: 2, 3 and 4)"
    )
    gate_width: int = Field(128, ge=1, description="features of the exit before any layer")
    gate_posts: int = Field(2_000_000, ge=0, description="posts drawn for that gate; 0 for none")
    exit_changes: float = Field(
        0.0035, ge=0, lt=0.5, description="share of OFF verdicts on dev that an exit may change"
    )
