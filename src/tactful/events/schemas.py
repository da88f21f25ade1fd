"""The published schemas of the input and the verdict.

python -m tactful.events.schemas docs/schemas
"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from msgspec import UNSET
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticOmit, core_schema

from tactful.events.drafts import MAX_ID_CHARACTERS
from tactful.events.registry import AVRO_VERDICT
from tactful.posts import MAX_POST_CHARACTERS, Verdict


class PlainEvent(BaseModel):
    """A post in tactful's own shape. Other fields are ignored."""

    text: str = Field(max_length=MAX_POST_CHARACTERS)
    id: Annotated[str, Field(max_length=MAX_ID_CHARACTERS)] | int | None = Field(
        default=None, description="If missing: the record's key, else topic:partition:offset."
    )
    lang: str | None = Field(default=None, description="A hint, such as en or en-GB.")
    truncated: bool = Field(default=False, description="The text was cut short, so is never NOT.")


class AsWritten(GenerateJsonSchema):
    """Describes the JSON that msgspec writes: an UNSET field is left out, any other is there."""

    def is_instance_schema(self, schema: core_schema.IsInstanceSchema) -> JsonSchemaValue:
        raise PydanticOmit  # UnsetType is the only class that pydantic does not know.

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_is_required(self, field: Any, total: bool) -> bool:
        return field["schema"].get("default") is not UNSET


def schema_files() -> dict[str, str]:
    """The schemas by file name."""
    files = {name: json.dumps(schema, indent=2) + "\n" for name, schema in json_schemas().items()}
    return files | {AVRO_VERDICT.name: AVRO_VERDICT.read_text("utf-8")}


def json_schemas() -> dict[str, JsonSchemaValue]:
    # A verdict takes no config of its own here, but inherits that of a list around it.
    verdicts = TypeAdapter(list[Verdict], config=ConfigDict(arbitrary_types_allowed=True))
    parts = verdicts.json_schema(schema_generator=AsWritten)["$defs"]
    # The first release's verdicts are schema 1 too, and lack these.
    required = parts[Verdict.__name__]["required"]
    required[:] = [name for name in required if name not in ("categories", "flags")]
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {
        "input.json": dialect | PlainEvent.model_json_schema(),
        "verdict.json": dialect | parts.pop(Verdict.__name__) | {"$defs": parts},
    }


if __name__ == "__main__":
    for name, text in schema_files().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
