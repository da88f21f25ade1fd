"""A request that gets no verdict. Each API words the error in its own shape."""

from typing import Literal

Reason = Literal[
    "invalid_request",
    "missing_key",
    "invalid_key",
    "timeout",
    "too_large",
    "unsupported_encoding",
    "overloaded",
    "not_ready",
    "internal",
    "not_found",
    # Only the Perspective and OpenAI APIs raise the rest. Our own says it in the verdict.
    "empty",
    "unsupported_language",
    "no_categories",
]
_STATUSES: dict[Reason, int] = {
    "missing_key": 401,
    "invalid_key": 401,
    "not_found": 404,
    "timeout": 408,
    "too_large": 413,
    "unsupported_encoding": 415,
    "overloaded": 429,
    "internal": 500,
    "not_ready": 503,
}


class RequestError(Exception):
    """Its message goes to the client, so it never quotes a post or a key."""

    def __init__(self, reason: Reason, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.reason, self.message, self.field = reason, message, field
        self.status = _STATUSES.get(reason, 400)
