"""What a model folder says about itself, in `manifest.json`: all that decides its verdicts."""

from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tactful.labels import OFFENSEVAL, Head, Scheme
from tactful.models.detection.spec import DetectionSpec
from tactful.normalizers import profiles

FORMAT_VERSION: Final = 2
ENSEMBLE: Final = "ensemble"
# As a model's language: it reads any, well enough to flag a post but not to clear one.
ANY_LANGUAGE: Final = "und"

Vote = Literal["majority", "mean"]
# The names of the heads that a model answers in each language.
Coverage = dict[str, tuple[str, ...]]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Rescaling(Part):
    """A label's calibrated logit is `scale * logit + bias`."""

    scale: float = 1.0
    bias: float = 0.0


class Language(Part):
    heads: tuple[str, ...] = Field(min_length=1)
    # Those of `heads` that a verdict gives only with --targets-in-all-languages.
    withheld: tuple[str, ...] = ()
    threshold: float = Field(default=0.5, gt=0, lt=1)
    calibration: dict[str, Rescaling] = {}


class Windows(Part):
    """A post of over `longest_whole` tokens is judged by the worst of its stretches."""

    longest_whole: int = Field(default=126, ge=2)
    # A stretch is half a window, and is read twice: with the one before it and the one after.
    width: int = Field(default=56, ge=2)
    # Each stretch is another chance of a false alarm, so the worst loses this times the logarithm
    # of their number from its logit.
    handicap: float = Field(default=0.3, ge=0)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.width > self.longest_whole:
            raise ValueError("width is over longest_whole")
        return self


class EnsembleConfig(Part):
    vote: Vote
    # Keyed by subfolder. Each is a whole model folder.
    members: dict[str, Coverage] = Field(min_length=1)


class NetworkSpec(Part):
    kind: str
    config: dict[str, Any]

    @model_validator(mode="after")
    def _check_ensemble(self) -> Self:
        if self.kind == ENSEMBLE:
            EnsembleConfig.model_validate(self.config)
        return self


class Base(Part):
    """The pre-trained encoder that an adapter changes. It is too large to ship with it."""

    repository: str
    revision: str
    # Of the files that are taken from it.
    checksums: dict[str, str]
    model_type: str
    pad_token_id: int


class NormalizerSpec(Part):
    profile: profiles.Profile
    version: int = profiles.VERSION


class Manifest(Part):
    format_version: Literal[2] = FORMAT_VERSION
    name: str = Field(pattern=r"^[\w.-]+$")
    heads: tuple[Head, ...] = Field(min_length=1)
    languages: dict[str, Language] = Field(min_length=1)
    # The score from which each category is flagged. One that is not listed takes 0.5.
    categories: dict[str, float] = {}
    normalizer: NormalizerSpec
    # None only until a new folder is sealed, and in one of format 1.
    detection: DetectionSpec | None = None
    windows: Windows = Windows()
    network: NetworkSpec
    # With one, the weights are a low-rank adapter and the exits.
    base: Base | None = None
    # For each early exit, the log-odds between which a label is in doubt. A post leaves at the
    # first exit where none is. With no entries, every post runs the whole network.
    doubts: tuple[dict[str, tuple[float, float]], ...] = ()
    # The SHA-256 of every file that serving reads.
    checksums: dict[str, str] = {}

    # The rest is for people, and is no part of the model's id.
    training: dict[str, Any] = {}
    data: dict[str, int] = Field(default={}, description="training rows by source")
    scores: dict[str, float] = Field(
        default={}, description="macro-F1 on dev, by language and task"
    )

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.heads)

    @property
    def coverage(self) -> Coverage:
        return {code: language.heads for code, language in self.languages.items()}

    @property
    def tasks(self) -> tuple[str, ...]:
        """The names of the heads that are answered in some language."""
        answered = {name for names in self.coverage.values() for name in names}
        return tuple(head.name for head in self.heads if head.name in answered)

    @property
    def category_thresholds(self) -> dict[str, float]:
        answered = Scheme(tuple(head for head in self.heads if head.name in self.tasks))
        return {name: self.categories.get(name, 0.5) for name in answered.categories}

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        known: list[str] = []
        for head in self.heads:
            if head.kind == "one_of" and head not in OFFENSEVAL:
                raise ValueError(f"a verdict has no field for the one_of head {head.name!r}")
            if head.parent and head.parent not in known:
                raise ValueError(f"no head before {head.name!r} has its parent, {head.parent!r}")
            known += head.labels
        if len(set(known)) < len(known) or not all(head.labels for head in self.heads):
            raise ValueError("each head needs labels of its own")
        answered = {name for names in self.coverage.values() for name in names}
        if unknown := answered - {head.name for head in self.heads}:
            raise ValueError(f"a language names the unknown head {min(unknown)!r}")
        calibrations = (language.calibration for language in self.languages.values())
        if unknown := set().union(self.categories, *self.doubts, *calibrations) - set(known):
            raise ValueError(f"no head has the label {min(unknown)!r}")
        return self
