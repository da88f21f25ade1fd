"""The part of a manifest that describes the language table, and every cut-off used with it."""

from typing import Final

from pydantic import BaseModel, ConfigDict, Field

TABLE_FILE: Final = "languages.safetensors"


class DetectionSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # The language of each column of the table.
    columns: tuple[str, ...] = Field(min_length=1)
