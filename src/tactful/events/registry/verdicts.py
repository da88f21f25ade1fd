"""Verdicts as Avro, in Confluent's wire format."""

import io
import json
from collections.abc import Callable

import msgspec
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.serde import SchemaId
from fastavro import parse_schema, schemaless_writer

from tactful.events.registry import AVRO_VERDICT
from tactful.events.registry.client import Registry
from tactful.posts import Verdict


def avro_encoder(registry: Registry, topic: str) -> Callable[[Verdict], bytes]:
    """Registers the schema now, so that encoding never waits for the registry or fails with it."""
    text, subject = AVRO_VERDICT.read_text("utf-8"), f"{topic}-value"
    with registry.asking(f"to register the verdict's schema as {subject}"):
        schema_id = _find_or_register(registry, subject, Schema(text, "AVRO"))
    header, schema = SchemaId("AVRO", schema_id).id_to_bytes(), parse_schema(json.loads(text))

    def encode(verdict: Verdict) -> bytes:
        record = verdict.to_dict()
        if "fields" in record:  # They may hold any JSON, which no Avro type does.
            record["fields"] = msgspec.json.encode(record["fields"]).decode()
        body = io.BytesIO()
        schemaless_writer(body, schema, record)
        return header + body.getvalue()

    return encode


def _find_or_register(registry: Registry, subject: str, schema: Schema) -> int | None:
    """A schema that is there already takes no right to write."""
    try:
        return registry.client.lookup_schema(subject, schema).schema_id
    except SchemaRegistryError as error:
        if error.http_status_code != 404:
            raise
    return registry.client.register_schema(subject, schema)
