"""A chunk on its way from input records to output rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Final

from tactful.events import EventParser, Reject, Skip
from tactful.posts import Post, Source, Verdict
from tactful.runtime.metrics import Counted, counted_parts
from tactful.worker.dead_letters import CRASHES_WORKER, DeadLetter
from tactful.worker.kafka.records import Chunk, Headers, Record, Row

# W3C Trace Context and Baggage, Zipkin, Jaeger, Datadog, X-Ray and Sentry.
_TRACE_HEADERS: Final = (
    *("traceparent", "tracestate", "baggage"),
    *("b3", "uber-trace-id", "x-amzn-trace-id", "sentry-trace"),
)
_TRACE_PREFIXES: Final = ("x-b3-", "x-datadog-")
_CRASH_DETAIL: Final = "a worker failed again and again while it handled this record alone"


@dataclass(slots=True, repr=False)
class ParsedChunk:
    """The records of a chunk, or of a part of one, as posts, skips and dead letters."""

    topic: str
    skips: Counter[str] = field(default_factory=Counter)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    # These run in step, with an entry for each post. `keys` are those of the verdicts.
    # `encode` exchanges `posts` for `rows` and `counted`.
    posts: list[Post] = field(default_factory=list)
    keys: list[bytes] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    partitions: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    counted: list[Counted] = field(default_factory=list)

    def take(self, indexes: Sequence[int]) -> "ParsedChunk":
        """Move the posts at these rising indexes to a part of their own."""
        part = ParsedChunk(self.topic)
        for name in ("posts", "keys", "records", "partitions", "rows", "counted"):
            if column := getattr(self, name):
                setattr(part, name, [column.pop(index) for index in reversed(indexes)][::-1])
        return part

    def encode(self, verdicts: list[Verdict], encode: Callable[[Verdict], bytes]) -> None:
        """Make the output record of each post's verdict, and use up the posts and verdicts.

        Freed now, and not after the broker's answer, they are still in the CPU's cache.
        """
        rows = self.rows
        source: Source = {"topic": self.topic, "partition": 0, "offset": 0}
        for verdict, key, record, partition in zip(
            verdicts, self.keys, self.records, self.partitions, strict=True
        ):
            source["partition"], source["offset"] = partition, record.offset
            verdict.source, headers = source, record.headers
            rows.append((key, encode(verdict), _trace_headers(headers) if headers else headers))
        self.counted, self.posts = counted_parts(verdicts), []
        verdicts.clear()

    def give_up(self, indexes: Sequence[int], reason: str, detail: str) -> None:
        """Turn the records of these verdicts into dead letters, and forget the verdicts."""
        lost = self.take(sorted(indexes))
        pairs = zip(lost.partitions, lost.records, strict=True)
        sources = {(partition, record.offset): record for partition, record in pairs}
        for (partition, _), record in sources.items():
            self.add_dead_letter(record, partition, reason, detail)

    def add_dead_letter(self, record: Record, partition: int, reason: str, detail: str) -> None:
        self.dead_letters.append(DeadLetter.of(record, self.topic, partition, reason, detail))


class ChunkParser:
    """With `keeps_keys`, a record's only post takes its key. Any other key is one post's alone."""

    def __init__(self, parser: EventParser, topic: str, *, keeps_keys: bool) -> None:
        self._parser, self._topic, self._keeps_keys = parser, topic, keeps_keys

    def parse(self, chunk: Chunk, fatal: Collection[tuple[int, int]] = ()) -> ParsedChunk:
        """The records that `fatal` names, by partition and offset, become dead letters unread."""
        parsed = ParsedChunk(self._topic)
        for partition, records in chunk.records.items():
            if fatal:
                for record in records:
                    if (partition, record.offset) in fatal:
                        parsed.add_dead_letter(record, partition, CRASHES_WORKER, _CRASH_DETAIL)
                records = [record for record in records if (partition, record.offset) not in fatal]
            if not self._add_plain(parsed, records):
                self._add(parsed, partition, records)
            parsed.partitions += [partition] * (len(parsed.posts) - len(parsed.partitions))
        return parsed

    def _add_plain(self, parsed: ParsedChunk, records: list[Record]) -> bool:
        """The common case in bulk: every record is a plain event with an id."""
        posts = self._parser.parse_plain([record.value or b"" for record in records])
        if posts is None:
            return False
        keys = [post.id.encode() for post in posts if post.id]
        if len(keys) < len(records):
            return False
        if self._keeps_keys:
            keys = [record.key or key for record, key in zip(records, keys, strict=True)]
        parsed.posts += posts
        parsed.keys += keys
        parsed.records += records
        return True

    def _add(self, parsed: ParsedChunk, partition: int, records: list[Record]) -> None:
        parse, keeps_keys = self._parser.parse, self._keeps_keys
        posts, keys, origins = parsed.posts, parsed.keys, parsed.records
        for record in records:
            outcome = parse(record.value)
            if type(outcome) is list:
                if len(outcome) == 1 and (post_id := outcome[0].id):
                    keys.append((keeps_keys and record.key) or post_id.encode())
                    origins.append(record)
                else:
                    keys += self._name_posts(outcome, record, partition)
                    origins += [record] * len(outcome)
                posts += outcome
            elif isinstance(outcome, Skip):
                parsed.skips[outcome.reason] += 1
            elif isinstance(outcome, Reject):
                parsed.add_dead_letter(record, partition, outcome.reason, outcome.detail)

    def _name_posts(self, posts: list[Post], record: Record, partition: int) -> list[bytes]:
        """Give an id to each post without one, and return the keys of their verdicts."""
        place = f"{self._topic}:{partition}:{record.offset}"
        if len(posts) == 1:
            posts[0].id = record.key.decode(errors="backslashreplace") if record.key else place
            return [(self._keeps_keys and record.key) or place.encode()]
        for index, post in enumerate(posts):
            post.id = post.id or f"{place}:{index}"
        return [(post.id or "").encode() for post in posts]


def _trace_headers(headers: Headers) -> Headers:
    return [
        (name, value)
        for name, value in headers
        if name.lower() in _TRACE_HEADERS or name.lower().startswith(_TRACE_PREFIXES)
    ]
