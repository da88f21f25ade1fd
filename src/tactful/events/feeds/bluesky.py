"""Bluesky's Jetstream, in both of its formats. Its text is never escaped."""

from tactful.events.decoding import Event, as_event
from tactful.events.drafts import Draft, Reading, join_texts, object_at, objects_in, require_text
from tactful.events.outcomes import Skip, UnreadableError

_POSTS = "app.bsky.feed.post"
_V2_TYPE = "network.bsky.jetstream.subscribeEvents#"
_NOTICES = ("account", "identity", "info", "sync")


def read_bluesky(event: Event) -> Reading:
    if "text" in event:
        return None
    if event.get("$type") == "error" and "error" in event:
        return Skip("notice")
    if event.get("$type") == "message" and isinstance(event.get("payload"), dict):
        event = event["payload"]
    declared = event.get("$type")
    kind: object
    if isinstance(declared, str) and declared.startswith(_V2_TYPE):
        kind, commit = declared.removeprefix(_V2_TYPE), event
    elif "did" in event:
        kind, commit = event.get("kind"), event.get("commit", {})
    else:
        return None
    if kind in _NOTICES:
        return Skip("notice")
    return _read_commit(as_event(commit), event) if kind == "commit" else None


def _read_commit(commit: Event, event: Event) -> Reading:
    if commit.get("operation") == "delete":
        return Skip("delete")
    if not isinstance(commit.get("collection"), str):
        return None
    if commit["collection"] != _POSTS:
        return Skip("not_a_post")
    did, key = event.get("did"), commit.get("rkey")
    if not (isinstance(did, str) and isinstance(key, str)):
        raise UnreadableError("invalid_id", "a Jetstream post needs a did and an rkey")
    record = as_event(commit.get("record"))
    return [Draft(_written(record), f"at://{did}/{_POSTS}/{key}", record.get("langs"), event)]


def _written(record: Event) -> str:
    """A link's card and a quoted post are someone else's words."""
    embed = object_at(record, "embed")
    media = object_at(embed, "media") or embed  # Beside a quote, it is one level down.
    pictures = [media, *objects_in(media.get("images")), *objects_in(media.get("items"))]
    tags = record.get("tags")
    return join_texts(
        [
            require_text(record.get("text")),
            *(tags if isinstance(tags, list) else ()),
            *(picture.get("alt") for picture in pictures),
        ]
    )
