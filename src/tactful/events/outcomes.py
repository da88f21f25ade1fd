"""The three things that can become of a record."""

from dataclasses import dataclass
from typing import Final, Literal, TypeAlias, get_args

from tactful.errors import TactfulError
from tactful.posts import Post

SkipReason = Literal["tombstone", "keep_alive", "delete", "notice", "not_a_post", "filtered"]
RejectReason = Literal[
    "invalid_json",
    "invalid_utf8",
    "invalid_row",
    "avro_or_protobuf",
    "unknown_schema",
    "schema_mismatch",
    "unknown_shape",
    "invalid_text",
    "invalid_id",
    "too_large",
]
SKIP_REASONS: Final[tuple[SkipReason, ...]] = get_args(SkipReason)
REJECT_REASONS: Final[tuple[RejectReason, ...]] = get_args(RejectReason)


@dataclass(frozen=True, slots=True)
class Skip:
    """A record that is known to hold no post."""

    reason: SkipReason


@dataclass(frozen=True, slots=True)
class Reject:
    """A record that cannot be read. `detail` names the cause and quotes nothing from it."""

    reason: RejectReason
    detail: str


Outcome: TypeAlias = list[Post] | Skip | Reject


class RegistryError(TactfulError):
    """The schema registry cannot be used. No record is at fault, so none may be given up."""


class UnreadableError(Exception):
    """Carries a reject from where it was found up to the parser, which returns it."""

    def __init__(self, reason: RejectReason, detail: str) -> None:
        super().__init__(detail)
        self.reject = Reject(reason, detail)
