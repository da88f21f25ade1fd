"""A chunk on its way from input records to output rows."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Final

import msgspec

from tactful.events import EventParser, Reject, Skip
from tactful.posts import Post, Verdict
from tactful.worker.dead_letters import DeadLetter
from tactful.worker.kafka.records import Chunk, Headers, Record, Row

# W3C Trace Context and Baggage, Zipkin, Jaeger, Datadog, X-Ray and Sentry.
_TRACE_HEADERS: Final = (
    *("traceparent", "tracestate", "baggage"),
    *("b3", "uber-trace-id", "x-amzn-trace-id", "sentry-trace"),
)
_TRACE_PREFIXES: Final = ("x-b3-", "x-datadog-")
_encode: Final = msgspec.json.Encoder().encode


class Work:
    """Every record of a chunk, as posts, a skip or a dead letter."""

    def __init__(
        self, chunk: Chunk, ack: Callable[[], object], topic: str, parser: EventParser
    ) -> None:
        self.count, self.size, self.ack, self._topic = chunk.count, chunk.size, ack, topic
        self.skips: Counter[str] = Counter()
        self.dead_letters: list[DeadLetter] = []
        # These four run in step, with an entry for each post.
        self.posts: list[Post] = []
        self.records: list[Record] = []
        self._partitions: list[int] = []
        self.verdicts: list[Verdict] = []
        for partition, records in chunk.records.items():
            self._parse(partition, records, parser)
        self.parsed_at = time.perf_counter()

    def rows(self) -> list[Row]:
        """The output record of each verdict."""
        rows: list[Row] = []
        topic = self._topic
        for verdict, record, partition in zip(
            self.verdicts, self.records, self._partitions, strict=True
        ):
            verdict.source = {"topic": topic, "partition": partition, "offset": record.offset}
            key, headers = record.key, record.headers
            rows.append(
                (
                    (verdict.id or "").encode() if key is None else key,
                    _encode(verdict),
                    _trace_headers(headers) if headers else headers,
                )
            )
        return rows

    def give_up(self, indexes: list[int], reason: str, detail: str) -> None:
        """Turn the records of these verdicts into dead letters, and forget the verdicts."""
        sources = {(self._partitions[i], self.records[i].offset): self.records[i] for i in indexes}
        for (partition, _), record in sources.items():
            self.dead_letters.append(DeadLetter.of(record, self._topic, partition, reason, detail))
        for index in sorted(indexes, reverse=True):
            del self.posts[index], self.records[index], self._partitions[index]
            del self.verdicts[index]

    def _parse(self, partition: int, records: list[Record], parser: EventParser) -> None:
        parse, posts, origins = parser.parse, self.posts, self.records
        for record in records:
            outcome = parse(record.value)
            if type(outcome) is list:
                for post in outcome:
                    if post.id is None:
                        post.id = self._id_of(record, partition)
                    posts.append(post)
                    origins.append(record)
            elif isinstance(outcome, Skip):
                self.skips[outcome.reason] += 1
            elif isinstance(outcome, Reject):
                self.dead_letters.append(
                    DeadLetter.of(record, self._topic, partition, outcome.reason, outcome.detail)
                )
        self._partitions += [partition] * (len(posts) - len(self._partitions))

    def _id_of(self, record: Record, partition: int) -> str:
        if record.key:
            return record.key.decode(errors="backslashreplace")
        return f"{self._topic}:{partition}:{record.offset}"


def _trace_headers(headers: Headers) -> Headers:
    return [
        (name, value)
        for name, value in headers
        if name.lower() in _TRACE_HEADERS or name.lower().startswith(_TRACE_PREFIXES)
    ]
