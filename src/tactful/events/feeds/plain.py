"""Plain events, and those of a user's own schema."""

import json
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Final

from tactful.events.decoding import Event
from tactful.events.drafts import Draft, Reading, join_texts, object_at
from tactful.events.feeds.debezium import UNAVAILABLE_VALUE
from tactful.events.outcomes import Skip, UnreadableError

MISSING: Final = object()


def read_plain(event: Event) -> Reading:
    """Also reads the Kafka Connect Twitter source, whose `Text` is already unescaped."""
    if "StatusId" in event and event.keys() == {"StatusId", "UserId"}:
        return Skip("delete")
    text = _field(event, ("text", "tweet"))
    return None if text is MISSING else [plain_draft(text, event)]


def plain_draft(text: object, event: Event) -> Draft:
    post_id = _field(event, ("id",), None)
    lang = event.get("lang") or _language(event)
    return Draft(text, post_id, lang, event, _is_cut_short(text, event))


def find_texts(paths: Sequence[str], scopes: Sequence[Event]) -> object:
    """The text of all these fields together. MISSING if the event has none of them."""
    found = [text for path in paths if (text := find(path, scopes, MISSING)) is not MISSING]
    if not found:
        return MISSING
    return None if all(text is None for text in found) else join_texts(found)


def is_wanted(wanted: Mapping[str, Set[str]], scopes: Sequence[Event]) -> bool:
    """Whether each path has one of its values. Other types are compared as JSON writes them."""
    for path, values in wanted.items():
        found = find(path, scopes)
        items = found if isinstance(found, list) else [found]
        scalars = (item for item in items if not isinstance(item, dict | list))
        if values.isdisjoint(
            item if isinstance(item, str) else json.dumps(item) for item in scalars
        ):
            return False
    return True


def find(path: str, scopes: Iterable[Event], default: object = None) -> object:
    """The value at a path such as `post.langs.0`, in the first scope that has it."""
    for scope in scopes:
        value = scope[path] if path in scope else _walk(scope, path.split("."))
        if value is not MISSING:
            return value
    return default


def _walk(value: Any, steps: list[str]) -> object:
    for step in steps:
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return MISSING
    return value


def _is_cut_short(text: object, event: Event) -> bool:
    if not isinstance(text, str):
        return False
    if event.get("truncated", event.get("Truncated")) is True:
        whole = object_at(event, "extended_tweet").get("full_text")  # --text-field may name it.
        return not (isinstance(whole, str) and whole in text)
    is_cut_retweet = event.get("Retweet") is True and text.endswith("…")  # Kafka Connect's.
    return is_cut_retweet or UNAVAILABLE_VALUE in text


def _language(event: Event) -> object:
    for key in event:
        if key.lower() in ("lang", "language"):
            return event[key]
    return None


def _field(event: Event, names: tuple[str, ...], default: object = MISSING) -> object:
    """The field with the first name exactly, else the only one with any of them in any case."""
    if names[0] in event:
        return event[names[0]]
    found = [key for key in event if key.strip().lower() in names]
    if len(found) > 1:
        raise UnreadableError(
            "unknown_shape",
            f"several fields could be the {names[0]}; name one with --{names[0]}-field",
        )
    return event[found[0]] if found else default
