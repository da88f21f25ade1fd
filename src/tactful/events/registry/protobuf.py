"""Protobuf records, read with message classes that are built from the registry's descriptors."""

import base64
import io
from functools import cache
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from tactful.events.decoding import Event
from tactful.events.registry.client import Registry


class ProtobufReader:
    """The records of one schema. Confluent's deserialiser takes a class, and builds none."""

    def __init__(self, registry: Registry, schema_id: int, schema: Schema) -> None:
        self._registry = registry
        self._pool = descriptor_pool.DescriptorPool()
        self._added: set[str] = set()
        try:
            self._file = self._add(f"schema-{schema_id}.proto", schema)
        except (ValueError, DecodeError, KeyError, TypeError):
            raise registry.error(
                f"for schema {schema_id}",
                "gave no whole Protobuf descriptor; it must support format=serialized",
            ) from None
        self._deserializer_for = cache(self._make_deserializer)

    def read(self, value: bytes) -> Event:
        header = SchemaId("PROTOBUF")
        header.from_bytes(io.BytesIO(value))
        message = self._deserializer_for(tuple(header.message_indexes or ()))(value)
        event: Event = MessageToDict(
            message,
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,  # An empty text is not a missing one.
            descriptor_pool=self._pool,
        )
        return event

    def _make_deserializer(self, indexes: tuple[int, ...]) -> Any:
        """The indexes lead to the record's message: in the file, then among those nested in it."""
        names, messages = [self._file.package], self._file.message_type
        for index in indexes:
            if index < 0:
                raise IndexError(index)
            names.append(messages[index].name)
            messages = messages[index].nested_type
        descriptor = self._pool.FindMessageTypeByName(".".join(filter(None, names)))
        return ProtobufDeserializer(GetMessageClass(descriptor))

    def _add(self, name: str, schema: Schema | None) -> FileDescriptorProto:
        """Add a file after its imports. One that the registry lacks is Google's or Confluent's."""
        if schema is None:
            serialized = descriptor_pool.Default().FindFileByName(name).serialized_pb
        else:
            serialized = base64.b64decode(schema.schema_str or "", validate=True)
        file = FileDescriptorProto.FromString(serialized)
        file.name = name
        self._added.add(name)
        references = {one.name: one for one in (schema and schema.references) or ()}
        for imported in file.dependency:
            if imported not in self._added:
                self._add(imported, self._fetch(references.get(imported)))
        self._pool.Add(file)
        return file

    def _fetch(self, reference: SchemaReference | None) -> Schema | None:
        if reference is None:
            return None
        return self._registry.client.get_version(
            str(reference.subject), reference.version or "latest", deleted=True, fmt="serialized"
        ).schema
