"""What goes into the moderator and what comes out.

These are msgspec structs because one is built per post: they are quicker than dataclasses to
build, encode and free.
"""

from dataclasses import MISSING, field, make_dataclass
from functools import cache
from typing import Any, Final, Literal

import msgspec
from msgspec import UNSET, UnsetType
from typing_extensions import TypedDict

from tactful.labels import Action, Offense, Status, Target, Targeting

MAX_POST_CHARACTERS: Final = 100_000


class Post(msgspec.Struct, gc=False):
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


class Verdict(msgspec.Struct, gc=False):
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
    categories: dict[str, float] | None
    flags: list[str] | None
    model: str
    source: Source | None = None
    # Left out of the JSON unless an option asks for them.
    action: Action | UnsetType = UNSET
    policy: str | UnsetType = UNSET
    # The denied term that made the post OFF, or an allowed one that a NOT post was judged without.
    term: str | UnsetType = UNSET
    spans: list[Span] | UnsetType = UNSET
    text: str | UnsetType = UNSET
    fields: dict[str, Any] | UnsetType = UNSET

    def to_dict(self) -> dict[str, Any]:
        """The verdict as it is written to Kafka, in plain Python values."""
        return dict(msgspec.to_builtins(self))

    @classmethod
    def __get_pydantic_core_schema__(cls, _: object, handler: Any) -> Any:
        """Lets pydantic derive the JSON Schema, which it cannot do for a struct."""
        return handler.generate_schema(_verdict_as_dataclass())


@cache
def _verdict_as_dataclass() -> type:
    listed_last = ("categories", "flags", "policy", "term")
    members = []
    for one in msgspec.structs.fields(Verdict):
        default = MISSING if one.required else one.default
        members.append(
            (one.name, one.type, field(default=default, kw_only=one.name in listed_last))
        )
    return make_dataclass(Verdict.__name__, members, namespace={"__doc__": Verdict.__doc__})
