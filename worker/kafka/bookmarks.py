"""What the worker stores beside each committed offset, and where that lets reading go on.

An offset alone does not say which log it counts in, or where the verdicts before it went.
"""

from typing import Literal, NamedTuple

import msgspec


class Bookmark(msgspec.Struct, frozen=True, omit_defaults=True):
    """A commit's metadata. A later release may add fields, and this one ignores them."""

    output_topic: str
    cluster_id: str | None = None
    topic_id: str | None = None
    # The leader epoch of the record before the offset, or a later one.
    epoch: int | None = None
    note: str = ""


class Commit(NamedTuple):
    offset: int
    # None if something else made the commit, such as a tool that resets offsets.
    bookmark: Bookmark | None = None

    @property
    def metadata(self) -> str:
        return msgspec.json.encode(self.bookmark).decode() if self.bookmark else ""


class Start(NamedTuple):
    """Where to read a partition from, and why that is not where its commit says."""

    offset: int
    cause: Literal["expired", "truncated", "recreated"] | None = None


def read_commit(offset: int, metadata: str | None) -> Commit:
    try:
        return Commit(offset, msgspec.json.decode(metadata or "", type=Bookmark))
    except msgspec.DecodeError:
        return Commit(offset)


def choose_start(
    commit: Commit, topic_id: str | None, first: int, epoch_end: int | None, *, is_refused: bool
) -> Start:
    """Where a commit leaves off in a log that now has this id and begins at `first`.

    `epoch_end` is where the bookmark's epoch ends in that log, if the broker can tell.
    `is_refused` says that the broker has called the commit's offset out of range.
    """
    if commit.bookmark and commit.bookmark.topic_id not in (None, topic_id):
        return Start(first, "recreated")
    if commit.offset < first:
        return Start(first, "expired")
    if epoch_end is not None and epoch_end < commit.offset:
        return Start(max(first, epoch_end), "truncated")
    return Start(first, "truncated") if is_refused else Start(commit.offset)
