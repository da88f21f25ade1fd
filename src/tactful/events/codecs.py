"""How the worker reads records and writes verdicts: JSON, or through a schema registry."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import msgspec
from pydantic import ConfigDict, Field, field_validator, model_validator

from tactful.errors import UsageError
from tactful.events.options import EventOptions
from tactful.events.parser import EventParser
from tactful.posts import Verdict

if TYPE_CHECKING:
    from tactful.events.registry.client import Registry


class CodecSettings(EventOptions):
    model_config = ConfigDict(hide_input_in_errors=True)

    schema_registry: str | None = Field(
        default=None,
        description="URL of a schema registry, to read Avro and Protobuf in Confluent's format",
    )
    schema_registry_username: str | None = Field(
        default=None, pattern="^[^:]+$", description="its user, or its API key"
    )
    schema_registry_password_file: Path | None = Field(
        default=None,
        description="file with that user's password; or set TACTFUL_SCHEMA_REGISTRY_PASSWORD",
    )
    schema_registry_ca_file: Path | None = Field(
        default=None, description="PEM authorities that sign the registry (default: the system's)"
    )
    schema_registry_cert_file: Path | None = Field(
        default=None, description="PEM client certificate, for mutual TLS with the registry"
    )
    schema_registry_key_file: Path | None = Field(
        default=None, description="its unencrypted PEM key (default: in the certificate's file)"
    )
    verdict_format: Literal["json", "avro"] = Field(
        default="json", description="avro registers the verdict's schema for the output topic"
    )

    @field_validator("schema_registry")
    @classmethod
    def _check_registry_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url:
            raise ValueError(
                "a login in the URL would show in `ps`; give --schema-registry-username"
                " and TACTFUL_SCHEMA_REGISTRY_PASSWORD"
            )
        if not all(re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", one) for one in url.split(",")):
            raise ValueError("give an http:// or https:// URL, or several with commas between")
        return url

    @model_validator(mode="after")
    def _check_registry_is_named(self) -> Self:
        if self.verdict_format == "avro" and not self.schema_registry:
            raise ValueError("--verdict-format avro needs --schema-registry")
        return self


def open_codecs(
    settings: CodecSettings, output_topic: str
) -> tuple[EventParser, Callable[[Verdict], bytes]]:
    """The parser of records and the encoder of verdicts. With a registry, this waits for it."""
    encode_json = msgspec.json.Encoder().encode
    if not settings.schema_registry:
        return EventParser(settings), encode_json
    registry = connect_registry(settings)
    from tactful.events.registry.decoder import RegistryDecoder
    from tactful.events.registry.verdicts import avro_encoder

    parser = EventParser(settings, RegistryDecoder(registry).decode)
    is_avro = settings.verdict_format == "avro"
    return parser, avro_encoder(registry, output_topic) if is_avro else encode_json


def connect_registry(settings: CodecSettings) -> "Registry":
    """Check the registry's address, certificate and login. It writes nothing."""
    try:
        import tactful.events.registry.decoder  # noqa: F401
        from tactful.events.registry.client import Registry
    except ImportError as error:
        raise UsageError(
            f"--schema-registry needs {error.name}: install the [registry] extra."
        ) from None
    return Registry(settings)
