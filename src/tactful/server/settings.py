"""Everything that a server can be told, by flag or as TACTFUL_<NAME>."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from tactful.runtime.settings import RuntimeSettings

Unjudged = Literal["error", "flag", "pass"]
_Origin = Annotated[str, StringConstraints(pattern=r"^https?://[^/\s]+$")]


class ServerSettings(RuntimeSettings):
    host: str = Field(
        default="127.0.0.1",
        min_length=1,
        description="address to listen on; any but loopback needs API keys or --no-api-keys",
    )
    port: int = Field(default=8080, ge=0, le=65_535, description="0 takes a free port")
    api_keys_file: Path | None = Field(
        default=None,
        description="file with a key on each line, read again while the server runs;"
        " or set TACTFUL_API_KEYS to keys with commas between them",
    )
    no_api_keys: bool = Field(
        default=False, description="answer anyone who can reach --host, with no key"
    )
    allow_origin: list[_Origin] = Field(
        default=[], description="site whose pages may call the server, as https://example.com"
    )
    openai_unjudged: Unjudged = Field(
        default="error",
        description="what OpenAI's API gives for an empty post, or a language it cannot judge",
    )
    queue_requests: int = Field(
        default=1024, ge=1, description="requests that may wait for the model before 429"
    )
    queue_characters: int = Field(
        default=2_000_000,
        ge=1,
        description="characters that may wait before 429; short, long and very long posts"
        " are counted apart",
    )
    client_timeout: float = Field(
        default=10,
        gt=0,
        le=3600,
        description="seconds for a client to send a body, or to take a large answer",
    )
