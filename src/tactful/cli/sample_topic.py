"""For `tactful sample --topic`: a topic's verdicts, and the posts that they came from."""

import sys
from collections.abc import Sequence

import msgspec

from tactful.events import EventParser, Skip
from tactful.events.codecs import connect_registry
from tactful.events.decoding import as_event, decode_record
from tactful.events.outcomes import UnreadableError
from tactful.models.datasets.sampling import Candidate, Sampler, score_in
from tactful.posts import Source
from tactful.worker.repair.offset_ranges import TimeRange
from tactful.worker.repair.topic_scan import fetch_records, scan_topic
from tactful.worker.settings import WorkerSettings


class _Verdict(msgspec.Struct):
    """As much of a verdict as shows that it is one, and leads to its post."""

    id: str | None
    offense: str | None
    scores: dict[str, float | None]
    text: str | None = None
    source: Source | None = None


class VerdictTopic:
    def __init__(self, settings: WorkerSettings, topic: str) -> None:
        self._settings, self._topic = settings, topic
        self._decode = decode_record
        if settings.schema_registry:
            registry = connect_registry(settings)  # First, as it names the extra that is missing.
            from tactful.events.registry.decoder import RegistryDecoder

            self._decode = RegistryDecoder(registry).decode
        self._parser = EventParser(settings, self._decode)

    def add_to(self, sampler: Sampler, times: TimeRange) -> int:
        """Returns the number of records that are no verdicts."""
        strangers = 0
        for record in scan_topic(
            self._settings, self._topic, "--topic", since=times.since, until=times.until
        ):
            try:
                if candidate := self._candidate(record.value):
                    sampler.add(candidate)
            except (UnreadableError, msgspec.ValidationError, ValueError):
                strangers += 1
        if strangers:
            advice = "" if self._settings.schema_registry else " (Avro needs --schema-registry)"
            print(
                f"passed over {strangers:,} records that are no verdicts{advice}", file=sys.stderr
            )
        return strangers

    def fetch_texts(self, candidates: Sequence[Candidate]) -> None:
        """A verdict without its text names the record that it came from."""
        waiting: dict[str, list[tuple[Candidate, tuple[int, int]]]] = {}
        for each in candidates:
            if each.text is None and (source := each.record.get("source")):
                place = (source["partition"], source["offset"])
                waiting.setdefault(source["topic"], []).append((each, place))
        for topic, own in waiting.items():
            places = [place for _, place in own]
            records = fetch_records(self._settings, topic, "the verdicts' source", places)
            for candidate, place in own:
                if place in records:
                    name = f"{topic}:{place[0]}:{place[1]}"
                    candidate.text = self._text_in(records[place].value, name, candidate.id)

    def _candidate(self, value: bytes | None) -> Candidate | None:
        if value is None or isinstance(layers := self._decode(value), Skip):
            return None
        record = layers[0]
        verdict = msgspec.convert(record, _Verdict)
        if record.get("fields"):  # In Avro, they are JSON in a string.
            record["fields"] = as_event(record["fields"])
        return Candidate(record, verdict.id, verdict.text, score_in(record))

    def _text_in(self, value: bytes | None, place: str, post_id: str | None) -> str | None:
        if not isinstance(posts := self._parser.parse(value), list):
            return None
        if len(posts) == 1 and posts[0].id is None:  # The worker named it by its key or place.
            return posts[0].text
        # A topic that was made anew holds other posts at the same offsets.
        named = {post.id or f"{place}:{at}": post.text for at, post in enumerate(posts)}
        return named.get(post_id or "")
