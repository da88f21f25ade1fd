"""Picks the labelled rows to measure on, and puts them through the serving path."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from tactful.errors import DataError
from tactful.models.datasets.examples import read_language
from tactful.models.datasets.readers import Example, read_dataset, read_examples
from tactful.posts import Post, Verdict

# `Moderator.moderate`, or something that wraps it.
Moderate = Callable[[Sequence[Post]], list[Verdict]]
HeldOut = Literal["dev", "test"]


class RowOptions(BaseModel):
    part: HeldOut | None = Field(
        default=None, description="dev or test: only that part, as `tactful train` cuts it"
    )
    language: str | None = Field(
        default=None, description="only rows in this language; those that name none are taken as it"
    )
    language_hint: bool = Field(
        default=False, description="pass each row's language to the detector, as a feed's lang is"
    )

    @field_validator("language")
    @classmethod
    def _as_code(cls, written: str | None) -> str | None:
        return read_language(written or "")


def read_held_out(
    path: Path, options: RowOptions, *, folder_part: HeldOut
) -> tuple[list[Example], str]:
    """The rows and a name for them. Unless a part is named: all of a file, or `folder_part`."""
    if options.part is None and not path.is_dir():
        return read_examples(path, language=options.language), str(path)
    part = options.part or folder_part
    rows: list[Example] = getattr(read_dataset(path, language=options.language), part)
    if not rows:
        raise DataError(f"{path} has no {part} rows")
    return rows, f"the {part} part of {path}"


def judge(moderate: Moderate, rows: Sequence[Example], *, hint: bool = False) -> list[Verdict]:
    """A row's language is passed on only with `hint`: a live post does not come with the truth."""
    return moderate([Post(row.text, row.id, row.lang if hint else None) for row in rows])
