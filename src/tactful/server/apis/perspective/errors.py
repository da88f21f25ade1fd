"""Errors in Google's shape. Clients branch on `errorType`, and many on the message too."""

from typing import Any, Final

from typing_extensions import TypedDict

from tactful.server.errors import RequestError

_PERSPECTIVE_ERROR: Final = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
_ERROR_INFO: Final = "type.googleapis.com/google.rpc.ErrorInfo"
_STATUS_NAMES: Final = {
    403: "PERMISSION_DENIED",
    408: "DEADLINE_EXCEEDED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}


class GoogleStatus(TypedDict):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]]


class GoogleError(TypedDict):
    error: GoogleStatus


class PerspectiveError(RequestError):
    """One of Perspective's own error types, with the fields that go with it."""

    def __init__(self, error_type: str, message: str, **fields: object) -> None:
        super().__init__("invalid_request", message)
        self.detail = {"@type": _PERSPECTIVE_ERROR, "errorType": error_type, **fields}


def unsupported_language(attribute: str, source: str, languages: list[str]) -> PerspectiveError:
    """`source` is `requested` or `detected`."""
    return PerspectiveError(
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        f"Attribute {attribute} does not support request languages: {', '.join(languages)}",
        languageNotSupportedByAttributeError={
            f"{source}Languages": languages,
            "attribute": attribute,
        },
    )


def word_error(error: RequestError) -> tuple[int, GoogleError]:
    code, message, details = _as_google_has_it(error)
    status = _STATUS_NAMES.get(code, "INVALID_ARGUMENT")
    return code, {"error": {"code": code, "message": message, "status": status, "details": details}}


def _as_google_has_it(error: RequestError) -> tuple[int, str, list[dict[str, Any]]]:
    if error.reason == "missing_key":
        return 403, error.message, []
    if error.reason == "invalid_key":
        return 400, error.message, [{"@type": _ERROR_INFO, "reason": "API_KEY_INVALID"}]
    if error.reason == "overloaded":
        details = [{"@type": _ERROR_INFO, "reason": "RATE_LIMIT_EXCEEDED"}]
        return 429, f"Quota exceeded. {error.message}", details
    if error.reason == "too_large" and error.field == "comment.text":
        error = PerspectiveError("COMMENT_TOO_LONG", f"Comment text too long. {error.message}")
    elif error.status == 400 and not isinstance(error, PerspectiveError):
        error = PerspectiveError("INVALID_REQUEST", error.message)
    return (
        error.status,
        error.message,
        [error.detail] if isinstance(error, PerspectiveError) else [],
    )
