"""What both a worker and a server can be told, by flag or as TACTFUL_<NAME>."""

from typing import Annotated, Literal, TypeVar, get_origin

from pydantic import Field, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tactful.models.options import ModeratorOptions

BatchSize = Annotated[
    int,
    Field(
        ge=1,
        le=65_536,
        description="most posts in a batch; fewer are taken if they are long or the model is slow",
    ),
]


class RuntimeSettings(BaseSettings, ModeratorOptions):
    model_config = SettingsConfigDict(
        env_prefix="TACTFUL_",
        env_ignore_empty=True,
        enable_decoding=False,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    processes: int = Field(default=1, ge=1, description="processes that share the work")
    batch_size: BatchSize = 1024
    stall_timeout: float = Field(
        default=60,
        ge=2,
        le=86_400,
        description="seconds stuck with no progress before exit 1; /healthz fails at half of it",
    )
    shutdown_timeout: float = Field(
        default=20, gt=0, le=3600, description="seconds to finish the work in hand after SIGTERM"
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="least severe message to log"
    )
    log_format: Literal["text", "json"] = Field(
        default="text", description="json writes one object a line"
    )

    @field_validator("*", mode="before")
    @classmethod
    def _split_variable(cls, value: object, info: ValidationInfo) -> object:
        """A flag that can be repeated is one comma-separated variable in the environment."""
        is_list = get_origin(cls.model_fields[info.field_name or ""].annotation) is list
        if is_list and isinstance(value, str):
            return [item.strip() for item in value.split(",")]
        return value


Settings = TypeVar("Settings", bound=RuntimeSettings)
