"""Reads the JSON files that users keep from one release to the next."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar, get_args, overload

from pydantic import BaseModel, ValidationError

from tactful.errors import TactfulError

Stored = TypeVar("Stored", bound=BaseModel)
Older = TypeVar("Older", bound=BaseModel)


@overload
def read_stored(
    path: Path, shape: type[Stored], kind: str, fault: type[TactfulError]
) -> Stored: ...
@overload
def read_stored(
    path: Path,
    shape: type[Stored],
    kind: str,
    fault: type[TactfulError],
    older: Mapping[int, type[Older]],
) -> Stored | Older: ...
def read_stored(
    path: Path,
    shape: type[BaseModel],
    kind: str,
    fault: type[TactfulError],
    older: Mapping[int, type[BaseModel]] | None = None,
) -> BaseModel:
    """Raises `fault`, with the cause, for anything but a `kind` file of a format known here.

    `older` has the shapes of earlier formats, by their number.
    """
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise fault(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise fault(f"{path} is not a {kind}: it is not valid JSON.") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    newest = max(get_args(shape.model_fields["format_version"].annotation))
    if isinstance(version, int) and version > newest:
        raise fault(
            f"{path} has {kind} format {version}, but this release reads up to {newest}. "
            "Upgrade tactful."
        )
    if older and isinstance(version, int):
        shape = older.get(version, shape)
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        problem = first["msg"].removeprefix("Value error, ")
        raise fault(f"{path} is not a {kind}: {place}: {problem}.") from None
