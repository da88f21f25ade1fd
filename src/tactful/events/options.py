"""Where the post is in a user's own schema, and which events hold one."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

FieldPath = Annotated[str, StringConstraints(min_length=1)]


class EventOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    text_field: list[FieldPath] = Field(
        default=[],
        description="field or column with the text, such as comment.body; repeat it to judge"
        " several together (default: by the feed)",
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
    only: list[str] = Field(
        default=[],
        description="PATH=VALUE: skip other events; repeat it for more values or more paths",
    )

    @field_validator("text_field", "keep_field", "only", mode="before")
    @classmethod
    def _split_event_variable(cls, value: object) -> object:
        """A flag that can be repeated is one comma-separated variable in the environment."""
        return [item.strip() for item in value.split(",")] if isinstance(value, str) else value

    @field_validator("only")
    @classmethod
    def _check_conditions(cls, conditions: list[str]) -> list[str]:
        if any(condition.find("=") < 1 for condition in conditions):
            raise ValueError("give PATH=VALUE, such as type=comment")
        return conditions

    def wanted_values(self) -> dict[str, set[str]]:
        """`only`, by path. An event needs one of the values at each path."""
        wanted: dict[str, set[str]] = {}
        for path, value in (condition.split("=", 1) for condition in self.only):
            wanted.setdefault(path, set()).add(value)
        return wanted
