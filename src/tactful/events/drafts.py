"""A post as a feed has it, and the checks that make it safe to score and to write."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from tactful.events.decoding import Event, kind_of
from tactful.events.outcomes import Skip, UnreadableError
from tactful.files.lines import replace_surrogates
from tactful.posts import MAX_POST_CHARACTERS, Post

MAX_ID_CHARACTERS = 1_000
MAX_LANGUAGE_CHARACTERS = 35  # What RFC 5646 asks a buffer for a language tag to hold.
_MAX_FIELD_DEPTH = 32
_MONGODB_IDS = {"$oid", "$numberInt", "$numberLong", "$uuid"}


class Draft(NamedTuple):
    """Unchecked values, and the object that they came from."""

    text: object
    id: object
    lang: object
    source: Event
    truncated: bool = False


# What a feed's reader makes of an event; None if the event is not of that feed.
Reading: TypeAlias = Iterable[Draft] | Skip | None


def make_post(text: object, post_id: object, lang: object, truncated: bool = False) -> Post:
    """Raises UnreadableError for a bad text or id. A bad language is only a hint, and dropped."""
    text = require_text(text)
    if len(text) > MAX_POST_CHARACTERS:
        raise UnreadableError(
            "too_large",
            f"the text has {len(text):,} characters; the limit is {MAX_POST_CHARACTERS:,}",
        )
    if isinstance(lang, list) and lang:
        lang = lang[0]
    hint = lang if isinstance(lang, str) and 0 < len(lang) <= MAX_LANGUAGE_CHARACTERS else None
    return Post(
        replace_surrogates(text),
        _read_id(post_id),
        hint and replace_surrogates(hint),
        truncated=truncated,
    )


def require_text(value: object) -> str:
    if not isinstance(value, str):
        raise UnreadableError("invalid_text", f"the text is {kind_of(value)}, not a string")
    return value


def join_texts(parts: Iterable[object]) -> str:
    """The parts of one post, a paragraph each. Null and empty ones are left out."""
    return "\n\n".join(require_text(part) for part in parts if part not in (None, ""))


def object_at(event: Event, name: str) -> Event:
    """An optional object, empty if it is missing."""
    value = event.get(name)
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Event]:
    """The objects of an optional array."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def encodable(value: Any, depth: int = 0) -> Any:
    """A JSON value that can be written again: lone surrogates become U+FFFD."""
    if isinstance(value, str):
        return replace_surrogates(value)
    if depth > _MAX_FIELD_DEPTH:
        raise UnreadableError("too_large", f"a kept field is over {_MAX_FIELD_DEPTH} levels deep")
    if isinstance(value, dict):
        return {encodable(key): encodable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [encodable(item, depth + 1) for item in value]
    return value


def _read_id(value: object) -> str | None:
    if isinstance(value, dict) and len(value) == 1 and value.keys() <= _MONGODB_IDS:
        [value] = value.values()
    if value is None or value == "":
        return None
    if isinstance(value, float):
        raise UnreadableError(
            "invalid_id", "the id is a floating-point number and may have lost digits"
        )
    if type(value) not in (str, int):
        raise UnreadableError("invalid_id", f"the id is {kind_of(value)}, not a string or integer")
    post_id = replace_surrogates(str(value))
    if len(post_id) > MAX_ID_CHARACTERS:
        raise UnreadableError("invalid_id", f"the id has over {MAX_ID_CHARACTERS:,} characters")
    return post_id
