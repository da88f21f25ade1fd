"""The request and the response of `comments:analyze`, under Google's names."""

import json
import re
from typing import Annotated, Any, Final, Literal, NotRequired

from pydantic import AliasGenerator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from tactful.server.apis.base import ENCODABLE, Text

_STRING_OR_BARE_NAME: Final = re.compile(rb'"(?:[^"\\]|\\.)*+"?|\b(\w++)(?=\s*:)', re.DOTALL)
_STARTS_WITH_BARE_NAME: Final = re.compile(rb"\s*+\{\s*+\w")
# Three times Perspective's longest comment. Quoting names is slow, and holds up other requests.
_MOST_BYTES_WITH_BARE_NAMES: Final = 64 * 1024

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_@-]{1,40}$")]
_Token = Annotated[str, Field(max_length=1_000), ENCODABLE]


def decode(body: bytes) -> Any:
    """JSON as Google reads it. Its own examples send `{comment: {text: "…"}}`."""
    if len(body) <= _MOST_BYTES_WITH_BARE_NAMES and _STARTS_WITH_BARE_NAME.match(body):
        body = _STRING_OR_BARE_NAME.sub(lambda m: b'"%s"' % m[1] if m[1] else m[0], body)
    return json.loads(body)


class _Message(BaseModel):
    """As in Protobuf's JSON, a field has two spellings, and null is the same as leaving it out."""

    model_config = ConfigDict(alias_generator=AliasGenerator(to_camel), populate_by_name=True)


class TextEntry(_Message):
    text: Text | None = None
    type: Literal["TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT", "HTML"] | None = None


class AttributeParameters(_Message):
    score_type: Literal["SCORE_TYPE_UNSPECIFIED", "PROBABILITY"] | None = None
    score_threshold: float | None = Field(
        default=None, allow_inf_nan=False, description="Leave out lower scores."
    )


class AnalyzeCommentRequest(_Message):
    """`context`, `sessionId` and `communityId` are accepted and ignored."""

    comment: TextEntry | None = None
    requested_attributes: dict[_Name, AttributeParameters | None] | None = None
    languages: list[_Name] | None = Field(default=None, max_length=20, fail_fast=True)
    span_annotations: bool | None = Field(default=None, description="Score each sentence too.")
    drop_unsupported_attributes: bool | None = Field(
        default=None, description="Leave out what cannot be judged, in place of an error."
    )
    do_not_store: bool | None = Field(default=None, description="Nothing is stored either way.")
    client_token: _Token | None = Field(default=None, description="Copied to the response.")

    @model_validator(mode="before")
    @classmethod
    def _count_attributes_first(cls, value: object) -> object:
        """pydantic would check every entry of a huge map before its length."""
        for name in ("requestedAttributes", "requested_attributes"):
            attributes = value.get(name) if isinstance(value, dict) else None
            if isinstance(attributes, dict) and len(attributes) > 100:
                raise ValueError("there are over 100 requested attributes")
        return value


class Score(TypedDict):
    value: float
    type: Literal["PROBABILITY"]


class SpanScore(TypedDict):
    """`begin` and `end` count UTF-16 code units of the comment as it was sent."""

    begin: int
    end: int
    score: Score


class AttributeScores(TypedDict):
    spanScores: NotRequired[list[SpanScore]]
    summaryScore: NotRequired[Score]


class AnalyzeCommentResponse(TypedDict):
    attributeScores: dict[str, AttributeScores]
    languages: list[str]
    detectedLanguages: list[str]
    clientToken: NotRequired[str]
