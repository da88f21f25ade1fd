"""`POST /v1/moderate`: posts in, and the worker's verdicts out."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from tactful.events.drafts import MAX_ID_CHARACTERS, MAX_LANGUAGE_CHARACTERS
from tactful.posts import Post, Verdict
from tactful.server.apis.base import ENCODABLE, MAX_POSTS, Api, Model, Text
from tactful.server.errors import Reason, RequestError

_Id = Annotated[str, Field(max_length=MAX_ID_CHARACTERS), ENCODABLE]
_Language = Annotated[str, Field(max_length=MAX_LANGUAGE_CHARACTERS), ENCODABLE]


class PostToModerate(BaseModel):
    """Other fields are ignored."""

    text: Text
    id: _Id | int | None = Field(default=None, description="Copied to the verdict, as text.")
    lang: _Language | None = Field(default=None, description="A hint, such as en or en-GB.")
    truncated: bool = Field(default=False, description="Some of it is missing: it is never NOT.")


class ModerateRequest(BaseModel):
    posts: list[PostToModerate] = Field(max_length=MAX_POSTS, fail_fast=True)
    spans: bool = Field(default=False, description="Add the words that drove each OFF verdict.")


@with_config(ConfigDict(arbitrary_types_allowed=True))
class ModerateResponse(TypedDict):
    """A verdict for each post, in order."""

    verdicts: list[Verdict]


class ErrorDetail(TypedDict):
    reason: Reason
    message: str


class Error(TypedDict):
    error: ErrorDetail


async def _moderate(request: ModerateRequest, model: Model) -> ModerateResponse:
    posts = [
        Post(
            post.text,
            None if post.id is None else str(post.id),
            post.lang,
            truncated=post.truncated,
        )
        for post in request.posts
    ]
    return {"verdicts": await model.moderate(posts, spans=request.spans)}


def _word_error(error: RequestError) -> tuple[int, Error]:
    return error.status, {"error": {"reason": error.reason, "message": error.message}}


NATIVE = Api(
    name="moderate",
    path="/v1/moderate",
    summary="Label posts",
    request=ModerateRequest,
    response=ModerateResponse,
    error=Error,
    answer=_moderate,
    word_error=_word_error,
)
