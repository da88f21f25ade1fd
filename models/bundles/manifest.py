"""What a model folder says about itself, in `manifest.json`."""

from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tactful.labels import LABELS, Task
from tactful.normalizers.version2 import profiles

FORMAT_VERSION: Final = 1
ENSEMBLE: Final = "ensemble"

Vote = Literal["majority", "mean"]
# The tasks that a model answers in each language.
Coverage = dict[str, tuple[Task, ...]]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Blend(_Part):
    """The calibrated OFF logit is `network * its logit + ngrams * their logit + bias`."""

    network: float = 1.0
    ngrams: float = 0.0
    bias: float = 0.0


class Gate(_Part):
    """The gate decides alone where its OFF logit is below `low` or above `high`."""

    bias: float
    low: float
    high: float
    # Taken off a logit below `low`. The gate is slow to acquit, so those would be too high.
    discount: float = Field(default=0, ge=0)


class Language(_Part):
    threshold: float = Field(default=0.5, gt=0, lt=1)
    blend: Blend = Blend()
    gate: Gate | None = None


class EnsembleConfig(_Part):
    vote: Vote
    # Keyed by subfolder. Each is a whole model folder.
    members: dict[str, Coverage] = Field(min_length=1)


class NetworkSpec(_Part):
    kind: str
    config: dict[str, Any]

    @model_validator(mode="after")
    def _check_ensemble(self) -> Self:
        if self.kind == ENSEMBLE:
            EnsembleConfig.model_validate(self.config)
        return self


class NormalizerSpec(_Part):
    profile: profiles.Profile
    version: int = profiles.VERSION


class Manifest(_Part):
    format_version: Literal[1] = FORMAT_VERSION
    name: str = Field(pattern=r"^[\w.-]+$")
    labels: tuple[str, ...] = LABELS
    tasks: tuple[Task, ...]
    languages: dict[str, Language] = Field(min_length=1)
    normalizer: NormalizerSpec
    network: NetworkSpec
    # The SHA-256 of every file that serving reads.
    checksums: dict[str, str] = {}

    # The rest is for people, and is no part of the model's id.
    training: dict[str, Any] = {}
    data: dict[str, int] = Field(default={}, description="training rows by source")
    scores: dict[str, float] = Field(
        default={}, description="macro-F1 on dev, by language and task"
    )
