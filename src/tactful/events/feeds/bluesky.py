"""Bluesky's Jetstream, in both of its formats. Its text is never escaped."""

from tactful.events.decoding import Event, as_event
from tactful.events.drafts import Draft, Reading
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
    return [Draft(record.get("text"), f"at://{did}/{_POSTS}/{key}", record.get("langs"), event)]
