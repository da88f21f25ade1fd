"""From a record in Confluent's wire format to an event, by the schema that wrote it."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Final

import msgspec
from confluent_kafka.schema_registry.avro import AvroDeserializer

from tactful.errors import TactfulError
from tactful.events.decoding import CONFLUENT_HEADER_BYTES, Event, as_event, decode_record
from tactful.events.outcomes import Reject, Skip, UnreadableError
from tactful.events.registry.client import Registry
from tactful.events.registry.protobuf import ProtobufReader

_MOST_SCHEMAS: Final = 1_000
# A backlog with one unknown id asks the registry only this often.
_UNKNOWN_SECONDS: Final = 10


class RegistryDecoder:
    """Reads the records that have no schema id as JSON, so that a topic can change format."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._avro = AvroDeserializer(registry.client)
        self._reader_for = lru_cache(_MOST_SCHEMAS)(self._fetch_reader)
        self._unknown: dict[int, tuple[float, Reject]] = {}

    def decode(self, value: bytes) -> list[Event] | Skip:
        if len(value) < CONFLUENT_HEADER_BYTES or value[0] != 0:
            return decode_record(value)
        schema_id = int.from_bytes(value[1:CONFLUENT_HEADER_BYTES])
        if (read := self._reader(schema_id)) is None:
            return decode_record(value)
        try:
            # An Avro schema's references are fetched with its first record.
            with self._registry.asking(
                f"for what schema {schema_id} refers to", may_be_unknown=True
            ):
                decoded = read(value)
        except (TactfulError, UnreadableError):
            raise
        except Exception as error:  # Neither library has one class for bad bytes.
            # Only its name: the message may quote the record.
            detail = f"the record does not fit schema {schema_id} ({type(error).__name__})"
            raise UnreadableError("schema_mismatch", detail) from None
        return Skip("tombstone") if decoded is None else [as_event(decoded)]

    def _reader(self, schema_id: int) -> Callable[[bytes], object] | None:
        until, reject = self._unknown.get(schema_id, (0, None))
        if reject and time.monotonic() < until:
            raise UnreadableError(reject.reason, reject.detail)
        try:
            return self._reader_for(schema_id)
        except UnreadableError as error:
            if len(self._unknown) >= _MOST_SCHEMAS:
                self._unknown.clear()
            self._unknown[schema_id] = time.monotonic() + _UNKNOWN_SECONDS, error.reject
            raise

    def _fetch_reader(self, schema_id: int) -> Callable[[bytes], object] | None:
        """None for a JSON Schema, which is not needed to read its records."""
        with self._registry.asking(f"for schema {schema_id}", may_be_unknown=True):
            # The format is that of Protobuf schemas. The other kinds ignore it.
            schema = self._registry.client.get_schema(schema_id, fmt="serialized")
            if not schema.schema_str:
                raise self._registry.error(f"for schema {schema_id}", "answered with no schema")
            if schema.schema_type == "PROTOBUF":
                return ProtobufReader(self._registry, schema_id, schema).read
        return None if schema.schema_type == "JSON" else self._read_avro

    def _read_avro(self, value: bytes) -> object:
        return msgspec.to_builtins(self._avro(value))  # Times, UUIDs and bytes become strings.
