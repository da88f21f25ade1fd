"""Where the post is in a user's own schema."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

FieldPath = Annotated[str, StringConstraints(min_length=1)]


class EventOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    text_field: FieldPath | None = Field(
        default=None,
        description="field or column with the text, such as comment.body (default: by the feed)",
    )
    id_field: FieldPath | None = Field(
        default=None, description="field or column with the post's id (default: by the feed)"
    )
    language_field: FieldPath | None = Field(
        default=None, description="field or column with a language hint (default: by the feed)"
    )
    keep_field: list[FieldPath] = Field(
        default=[], description="field or column to copy to the verdict's `fields`; repeatable"
    )
