"""The options of a moderator, shared by Python, the command line and the worker."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Device = Literal["auto", "cpu", "cuda"]


class ModeratorOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str | None = Field(
        default=None,
        description="a model folder, a Hugging Face id, or large (default: the built-in model)",
    )
    escalate_to: str | None = Field(
        default=None,
        description="a second model, such as large, for the posts that the first is unsure of or"
        " cannot read",
    )
    base_folder: Path | None = Field(
        default=None,
        description="a folder with the large model's base, for a machine with no network",
    )
    route: list[Annotated[str, StringConstraints(pattern=r"^[a-z]{2,3}=.+$")]] = Field(
        default=[], description="LANGUAGE=MODEL: give a language its own model, or add a language"
    )
    device: Device = Field(default="auto", description="auto takes a GPU when there is one")
    threads: int | None = Field(
        default=None,
        ge=1,
        description="CPU threads for the model (default: the container's CPU limit)",
    )
    policy: Path | None = Field(
        default=None, description="a policy file, or a preset: strict, community or lenient"
    )
    include_text: bool = Field(default=False, description="add the post's text to its verdict")
    include_spans: bool = Field(
        default=False, description="add the spans that drove an OFF verdict; slower on OFF posts"
    )
    all_levels: bool = Field(
        default=False, description="give B and C labels whatever the level above says"
    )
    targets_in_all_languages: bool = Field(
        default=False,
        description="give a first-release model's B and C labels outside English too",
    )
    cache_size: int = Field(
        default=50_000,
        ge=0,
        description="posts whose scores are kept; 0 turns the cache off",
    )
