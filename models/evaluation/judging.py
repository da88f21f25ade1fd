"""Picks the labelled rows to measure on, and puts them through the serving path."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, field_validator

from tactful.errors import DataError
from tactful.labels import HARMS
from tactful.models.datasets.examples import read_language
from tactful.models.datasets.readers import Example, read_dataset, read_examples
from tactful.posts import Post, Verdict

# `Moderator.moderate`, or something that wraps it.
Moderate = Callable[[Sequence[Post]], list[Verdict]]
HeldOut = Literal["dev", "test"]

logger = logging.getLogger(__name__)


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


class Source(NamedTuple):
    """Rows to measure on. `uncertain` ones were drawn for being hard, so they stay apart."""

    rows: list[Example]
    uncertain: list[Example]
    description: str


def read_source(
    path: Path,
    options: RowOptions,
    *,
    folder_part: HeldOut,
    categories: Collection[str] = HARMS.categories,
    cells: Collection[str] = (),
) -> Source:
    """Unless a part is named: `folder_part` of data that has parts, and all of any other file."""
    wanted: dict[str, Any] = {
        "language": options.language,
        "categories": categories,
        "cells": cells,
    }
    if options.part is None and not path.is_dir():
        rows = read_examples(path, **wanted)
        if len({row.part for row in rows}) == 1:
            uncertain = [row for row in rows if row.drawn == "uncertain"]
            if len(uncertain) == len(rows):
                raise DataError(
                    f"{path} has labels only on posts that were drawn for being uncertain, which "
                    "do not stand for the feed. Label some rows whose `drawn` is random."
                )
            return Source([row for row in rows if row.drawn != "uncertain"], uncertain, str(path))
    part = options.part or folder_part
    if not (rows := getattr(read_dataset(path, **wanted), part)):
        raise DataError(f"{path} has no {part} rows")
    return Source(rows, [], f"the {part} part of {path}")


def read_held_out(
    path: Path,
    options: RowOptions,
    *,
    folder_part: HeldOut,
    categories: Collection[str] = HARMS.categories,
) -> tuple[list[Example], str]:
    """The rows that an estimate can rest on, and a name for them."""
    source = read_source(path, options, folder_part=folder_part, categories=categories)
    if source.uncertain:
        logger.warning(
            "%s: using the %d random rows; the %d uncertain ones do not stand for the feed",
            *(path, len(source.rows), len(source.uncertain)),
        )
    return source.rows, source.description


def judge(moderate: Moderate, rows: Sequence[Example], *, hint: bool = False) -> list[Verdict]:
    """A row's language is passed on only with `hint`: a live post does not come with the truth."""
    return moderate([Post(row.text, row.id, row.lang if hint else None) for row in rows])
