"""What goes into the moderator and what comes out.

These are plain dataclasses because one is built per post: msgspec encodes them without a copy,
and pydantic derives their JSON Schemas.
"""

from dataclasses import dataclass, field
from typing import Any, Final, Literal

import msgspec
from msgspec import UNSET, UnsetType
from typing_extensions import TypedDict

from tactful.labels import Action, Offense, Status, Target, Targeting

MAX_POST_CHARACTERS: Final = 100_000


@dataclass(slots=True)
class Post:
    """A text to judge. `lang` is only a hint; `fields` is copied to the verdict."""

    text: str
    id: str | None = None
    lang: str | None = None
    fields: dict[str, Any] | UnsetType = UNSET
    # Its source says that there is more text than this. It can be OFF, but never NOT.
    truncated: bool = False


class Scores(TypedDict):
    """Probabilities, each given the level above it; null where a level was not scored."""

    OFF: float | None
    TIN: float | None
    IND: float | None
    GRP: float | None
    OTH: float | None


class Source(TypedDict):
    """The Kafka record that a post came from."""

    topic: str
    partition: int
    offset: int


class Span(TypedDict):
    """Code points `start` to `end` of the post's text, and how much they raise the OFF score."""

    start: int
    end: int
    weight: float


@dataclass(slots=True)
class Verdict:
    """The judgement of one post. Unless `status` is `scored`, every label is null."""

    schema: Literal[1]
    id: str | None
    status: Status
    language: str | None
    offense: Offense | None
    targeting: Targeting | None
    target: Target | None
    scores: Scores
    # Each category's probability, and those at or over their thresholds. Null if not scored, or
    # if the model has no categories.
    categories: dict[str, float] | None = field(default=None, kw_only=True)
    flags: list[str] | None = field(default=None, kw_only=True)
    model: str
    source: Source | None = None
    # Left out of the JSON unless an option asks for them.
    action: Action | UnsetType = UNSET
    policy: str | UnsetType = field(default=UNSET, kw_only=True)
    # The denied term that made the post OFF, or an allowed one that a NOT post was judged without.
    term: str | UnsetType = field(default=UNSET, kw_only=True)
    spans: list[Span] | UnsetType = UNSET
    text: str | UnsetType = UNSET
    fields: dict[str, Any] | UnsetType = UNSET

    def to_dict(self) -> dict[str, Any]:
        """The verdict as it is written to Kafka, in plain Python values."""
        return dict(msgspec.to_builtins(self))
