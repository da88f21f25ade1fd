"""`POST /v1/moderations`: OpenAI's moderation API."""

import os
from functools import partial
from typing import Annotated, Literal

from msgspec import UNSET
from pydantic import BaseModel, Discriminator, Field, Tag, field_validator
from typing_extensions import TypedDict

from tactful.posts import MAX_POST_CHARACTERS, Post, Verdict
from tactful.server.apis.base import MAX_POSTS, Api, Model, Text
from tactful.server.apis.mappings import OPENAI_CATEGORIES, AnyOf, scores_of
from tactful.server.errors import Reason, RequestError
from tactful.server.settings import Unjudged

_CODES: dict[Reason, str] = {
    "missing_key": "invalid_api_key",
    "invalid_key": "invalid_api_key",
    "overloaded": "rate_limit_exceeded",
}


class TextPart(BaseModel):
    type: Literal["text"]
    text: Text

    @field_validator("type", mode="before")
    @classmethod
    def _refuse_images(cls, value: object) -> object:
        if value == "image_url":
            raise ValueError("tactful judges only text, and cannot judge an image")
        return value


def _kind_of_input(value: object) -> str:
    if not isinstance(value, list):
        return "<string>"
    return "<parts>" if value and isinstance(value[0], dict) else "<strings>"


_SOME = Field(min_length=1, max_length=MAX_POSTS, fail_fast=True)


class ModerationRequest(BaseModel):
    input: Annotated[
        Annotated[Text, Tag("<string>")]
        | Annotated[list[Text], _SOME, Tag("<strings>")]
        | Annotated[list[TextPart], _SOME, Tag("<parts>")],
        Discriminator(_kind_of_input),
    ] = Field(description="Each string gets a result. Parts are one post, and get one.")
    model: str | None = Field(default=None, description="Ignored: the server's model answers.")


class Moderation(TypedDict):
    """A category with no applied input type was not judged: its false and 0 mean nothing."""

    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[Literal["text"]]]


class ModerationResponse(TypedDict):
    id: str
    model: str
    results: list[Moderation]


class OpenAIErrorDetail(TypedDict):
    message: str
    type: Literal["invalid_request_error", "rate_limit_error", "server_error"]
    param: str | None
    code: str


class OpenAIError(TypedDict):
    error: OpenAIErrorDetail


async def _moderate(
    unjudged: Unjudged, request: ModerationRequest, model: Model
) -> ModerationResponse:
    judged = {
        name: mapping
        for name, mapping in OPENAI_CATEGORIES.items()
        if mapping and mapping.is_judged_by(model.categories)
    }
    if not judged:
        raise RequestError(
            "no_categories",
            f"The model {model.model_id} judges none of OpenAI's categories."
            " Serve a model with categories, or use /v1/moderate.",
        )
    results = []
    for index, verdict in enumerate(await model.moderate(_posts(request))):
        if scores := scores_of(verdict):
            results.append(_judged_result(verdict, scores, judged))
        elif unjudged == "error":
            raise _cannot_judge(index, verdict)
        else:
            results.append(_blank_result(flagged=unjudged == "flag"))
    return {"id": f"modr-{os.urandom(12).hex()}", "model": model.model_id, "results": results}


def _posts(request: ModerationRequest) -> list[Post]:
    items = [request.input] if isinstance(request.input, str) else request.input
    if strings := [item for item in items if isinstance(item, str)]:
        return [Post(text) for text in strings]
    text = "\n".join(item.text for item in items if isinstance(item, TextPart))
    if len(text) > MAX_POST_CHARACTERS:
        message = f"input: the parts together have over {MAX_POST_CHARACTERS:,} characters."
        raise RequestError("too_large", message, field="input")
    return [Post(text)]


def _blank_result(*, flagged: bool) -> Moderation:
    return {
        "flagged": flagged,
        "categories": dict.fromkeys(OPENAI_CATEGORIES, False),
        "category_scores": dict.fromkeys(OPENAI_CATEGORIES, 0.0),
        "category_applied_input_types": {name: [] for name in OPENAI_CATEGORIES},
    }


def _judged_result(
    verdict: Verdict, scores: dict[str, float], judged: dict[str, AnyOf]
) -> Moderation:
    result = _blank_result(flagged=_is_flagged(verdict))
    flags = {label: label in (verdict.flags or ()) for label in scores}
    for name, mapping in judged.items():
        # With --route, this post's model may lack a category that the main one has.
        if mapping.is_judged_by(scores):
            result["categories"][name] = mapping.of(flags)
            result["category_scores"][name] = mapping.of(scores)
            result["category_applied_input_types"][name] = ["text"]
    return result


def _is_flagged(verdict: Verdict) -> bool:
    if verdict.action is not UNSET:
        return verdict.action != "allow"
    # OpenAI has no category for swearing, and its clients do not expect it to be flagged.
    if verdict.flags == ["profanity"]:
        return False
    return verdict.offense == "OFF" or bool(verdict.flags)


def _cannot_judge(index: int, verdict: Verdict) -> RequestError:
    if verdict.status == "empty":
        return RequestError("empty", f"Input {index} has no text to judge.", field="input")
    language = f" ({verdict.language})" if verdict.language else ""
    message = f"Input {index} is in a language that the model cannot judge{language}."
    return RequestError("unsupported_language", message, field="input")


def _word_error(error: RequestError) -> tuple[int, OpenAIError]:
    detail: OpenAIErrorDetail = {
        "message": error.message,
        "type": "server_error" if error.status >= 500 else "invalid_request_error",
        "param": error.field,
        "code": _CODES.get(error.reason, error.reason),
    }
    if error.reason == "overloaded":
        detail["type"] = "rate_limit_error"
    return error.status, {"error": detail}


def openai_api(unjudged: Unjudged) -> Api[ModerationRequest]:
    """`unjudged` says what a post that could not be judged gets."""
    return Api(
        name="openai",
        path="/v1/moderations",
        summary="OpenAI's moderation API",
        request=ModerationRequest,
        response=ModerationResponse,
        error=OpenAIError,
        answer=partial(_moderate, unjudged),
        word_error=_word_error,
    )
