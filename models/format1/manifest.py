"""The first release's manifest, and how it reads as one of today's."""

from typing import Any, Literal

from pydantic import Field

from tactful.labels import OFFENSEVAL, Task
from tactful.models.bundles import manifest as current
from tactful.models.bundles.manifest import NetworkSpec, Part


class Blend(Part):
    """The calibrated OFF logit is `network * its logit + ngrams * their logit + bias`."""

    network: float = 1.0
    ngrams: float = 0.0
    bias: float = 0.0


class Gate(Part):
    """The gate decides alone where its OFF logit is below `low` or above `high`."""

    bias: float
    low: float
    high: float
    # Taken off a logit below `low`. The gate is slow to acquit, so those would be too high.
    discount: float = Field(default=0, ge=0)


class Language(Part):
    threshold: float = Field(default=0.5, gt=0, lt=1)
    blend: Blend = Blend()
    gate: Gate | None = None


class NormalizerSpec(Part):
    profile: Literal["paper", "social"]
    version: Literal[2] = 2


class Manifest(Part):
    format_version: Literal[1] = 1
    name: str = Field(pattern=r"^[\w.-]+$")
    labels: tuple[str, ...] = OFFENSEVAL.labels
    tasks: tuple[Task, ...] = Field(min_length=1)
    languages: dict[str, Language] = Field(min_length=1)
    normalizer: NormalizerSpec
    network: NetworkSpec
    checksums: dict[str, str] = Field(default={})
    training: dict[str, Any] = Field(default={})
    data: dict[str, int] = Field(default={})
    scores: dict[str, float] = Field(default={})

    def migrated(self) -> current.Manifest:
        """All but the blends and gates, which only this package's classifier reads."""
        return current.Manifest(
            heads=OFFENSEVAL.heads,
            languages={
                code: current.Language(
                    heads=self._tasks_in(code),
                    withheld=() if code == "en" else ("b", "c"),
                    threshold=language.threshold,
                )
                for code, language in self.languages.items()
            },
            normalizer=current.NormalizerSpec(**self.normalizer.model_dump()),
            **self.model_dump(
                include={"name", "network", "checksums", "training", "data", "scores"}
            ),
        )

    def _tasks_in(self, language: str) -> tuple[str, ...]:
        if self.network.kind != current.ENSEMBLE:
            return self.tasks
        members = current.EnsembleConfig.model_validate(self.network.config).members.values()
        return tuple(sorted({task for member in members for task in member.get(language, ())}))
