"""What an API is made of, and how the body of a request becomes its model."""

import json
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Final, Generic, Protocol, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from tactful.files.lines import replace_surrogates
from tactful.posts import MAX_POST_CHARACTERS, Post, Verdict
from tactful.server.errors import RequestError

MAX_POSTS: Final = 1_000
_FIELD_NAME: Final = re.compile(r"[A-Za-z_]{1,40}")


def _encodable(value: object) -> object:
    """A comment box that cuts its text to length leaves half an emoji at the end."""
    return replace_surrogates(value) if isinstance(value, str) else value


ENCODABLE: Final = BeforeValidator(_encodable)
Text = Annotated[str, Field(max_length=MAX_POST_CHARACTERS), ENCODABLE]
RequestT = TypeVar("RequestT", bound=BaseModel)


class Model(Protocol):
    """What an API needs of the loaded model."""

    @property
    def model_id(self) -> str: ...
    @property
    def languages(self) -> Sequence[str]: ...
    @property
    def categories(self) -> Collection[str]: ...

    async def moderate(
        self, posts: Sequence[Post], *, spans: bool = False, counted: bool = True
    ) -> list[Verdict]:
        """Parts of a post that has been judged are not `counted` in the metrics again."""


@dataclass(frozen=True)
class Api(Generic[RequestT]):
    """One POST endpoint. `response` and `error` are the types of its two kinds of answer."""

    name: str
    path: str
    summary: str
    request: type[RequestT]
    response: type
    error: type
    answer: Callable[[RequestT, Model], Awaitable[object]]
    # Gives the status code and the body.
    word_error: Callable[[RequestError], tuple[int, object]]
    decode: Callable[[bytes], Any] = json.loads

    def parse(self, body: bytes) -> RequestT:
        try:
            value = self.decode(body)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise RequestError("invalid_request", f"The body is not JSON: see {where}.") from None
        except UnicodeDecodeError:
            raise RequestError("invalid_request", "The body is not UTF-8.") from None
        except (RecursionError, ValueError):
            message = "The body is nested too deeply, or has a number with too many digits."
            raise RequestError("invalid_request", message) from None
        try:
            return self.request.model_validate(value, strict=True)
        except ValidationError as error:
            raise _first_problem(error) from None


def _first_problem(error: ValidationError) -> RequestError:
    problem = error.errors(include_input=False, include_url=False)[0]
    # The other steps are pydantic's names for the members of a union, or a client's own words.
    steps = [str(s) for s in problem["loc"] if isinstance(s, int) or _FIELD_NAME.fullmatch(s)]
    field, kind = ".".join(steps), problem["type"]
    is_over_limit = kind in ("too_long", "string_too_long")
    message = "Input should be an object" if kind == "model_type" else problem["msg"]
    return RequestError(
        "too_large" if is_over_limit else "invalid_request",
        f"{field or 'The body'}: {message.removeprefix('Value error, ')}.",
        field=field or None,
    )
