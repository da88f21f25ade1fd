"""Kafka records as the worker reads and writes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

Headers: TypeAlias = Sequence[tuple[str, bytes | None]]
# Key, value and headers. A plain tuple, because one is built per post.
Row: TypeAlias = tuple[bytes | None, bytes | None, Headers]


class Record(Protocol):
    """An input record. `timestamp` is in milliseconds, if the producer gave one."""

    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int | None: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


@dataclass(slots=True)
class Chunk:
    """Records fetched together. It is one Faust event, and is acknowledged as a whole."""

    # By partition, in offset order.
    records: dict[int, list[Record]] = field(default_factory=dict, repr=False)
    # Where each partition goes on after this chunk: past transaction markers and compacted gaps.
    positions: dict[int, int] = field(default_factory=dict)
    count: int = 0
    size: int = 0
    released: bool = False
    done: bool = False


def size_of_headers(headers: Headers) -> int:
    return sum(len(name) + len(value or b"") for name, value in headers)
