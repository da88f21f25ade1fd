"""From a record's bytes to a JSON object, through the framing and envelopes around it."""

import codecs
import json
import re
from typing import Any

import msgspec

from tactful.events.outcomes import Skip, UnreadableError
from tactful.files.json_records import describe_json_error

Event = dict[str, Any]

CONFLUENT_HEADER_BYTES = 5  # A zero, then the schema's id.
_MAX_ENVELOPES = 4
_KEEP_ALIVES = (b"", b":thump", b":)")  # The last two are Mastodon's.
_JSON_START = re.compile(rb'\s*(?:\{\s*["}]|"\{)')
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_FAST_DECODER = msgspec.json.Decoder()
_LENIENT_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def decode_record(value: bytes) -> list[Event] | Skip:
    """A JSON record's event, followed by the Kafka Connect envelopes that it came in."""
    value = value.removeprefix(codecs.BOM_UTF8)
    if value.strip() in _KEEP_ALIVES:
        return Skip("keep_alive")
    body = value[CONFLUENT_HEADER_BYTES:] if value[0] == 0 else value
    if not _JSON_START.match(body) and _CONTROL_BYTE.search(value):
        raise UnreadableError(
            "avro_or_protobuf",
            "the record is binary; Avro and Protobuf need Confluent's wire format"
            " and --schema-registry",
        )
    layers = [as_event(_decode(body))]
    while "payload" in layers[0] and "schema" in layers[0] and "text" not in layers[0]:
        if layers[0]["payload"] is None:
            return Skip("tombstone")
        if len(layers) > _MAX_ENVELOPES:
            raise UnreadableError("too_large", f"more than {_MAX_ENVELOPES} nested envelopes")
        layers.insert(0, as_event(layers[0]["payload"]))
    return layers


def as_event(value: object) -> Event:
    """The value as a JSON object, which Kafka Connect and Mastodon may hold in a string."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = _decode(value)
    if not isinstance(value, dict):
        raise UnreadableError("unknown_shape", f"expected a JSON object, not {kind_of(value)}")
    return value


def kind_of(value: object) -> str:
    """A value's JSON type, for messages that must not quote the value."""
    kinds = {dict: "an object", list: "an array", str: "a string", bool: "a boolean"}
    return "null" if value is None else kinds.get(type(value), "a number")


def _decode(source: bytes | str) -> object:
    try:
        try:
            return _FAST_DECODER.decode(source)
        except (msgspec.DecodeError, UnicodeError):
            # Real producers write half an emoji (a lone surrogate) and NaN. msgspec takes neither.
            return _LENIENT_DECODER.decode(source if isinstance(source, str) else source.decode())
    except UnicodeDecodeError as error:
        raise UnreadableError("invalid_utf8", f"byte {error.start + 1} is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise UnreadableError("invalid_json", describe_json_error(error)) from None
    except RecursionError:
        raise UnreadableError("too_large", "the JSON is nested too deeply") from None
    except ValueError:
        raise UnreadableError("too_large", "a number has too many digits") from None
