"""Mastodon statuses: bare, from the streaming API or from an admin webhook."""

from tactful.events.decoding import Event, as_event
from tactful.events.drafts import Draft, Reading, join_texts, object_at, objects_in, require_text
from tactful.events.markup import html_to_text
from tactful.events.outcomes import Skip

_STATUS_EVENTS = ("update", "status.update", "status.created", "status.updated")
_OTHER_EVENTS = (
    *("announcement", "announcement.delete", "announcement.reaction"),
    *("encrypted_message", "filters_changed", "notifications_merged"),
    *("account.approved", "account.created", "account.updated", "report.created", "report.updated"),
)
# In the other notifications, such as a favourite, the status is the user's own old post.
_NOTIFICATIONS_OF_POSTS = ("mention", "quote", "status", "update")


def read_mastodon(event: Event) -> Reading:
    if _is_status(event):
        return [_draft(event)]
    if "text" in event or "event" not in event or not ("stream" in event or _carried(event)):
        return None
    name = event["event"]
    if name in _STATUS_EVENTS:
        status = as_event(_carried(event))
        return [_draft(status)] if _is_status(status) else None
    if name == "delete" and not isinstance(_carried(event), dict):
        return Skip("delete")
    if name in ("notification", "conversation"):
        return _read_holder(as_event(_carried(event)))
    return Skip("notice") if name in _OTHER_EVENTS else None


def _carried(event: Event) -> object:
    return event.get("payload", event.get("object"))


def _is_status(event: Event) -> bool:
    # Some servers add `text` (the source, or null), so that alone does not make it a plain event.
    return "content" in event and (
        "spoiler_text" in event or ("text" not in event and isinstance(event.get("account"), dict))
    )


def _read_holder(holder: Event) -> Reading:
    """A notification or a direct conversation."""
    if "account" not in holder and "accounts" not in holder:
        return None
    has_post = holder.get("type") in _NOTIFICATIONS_OF_POSTS
    status = holder.get("status" if has_post else "last_status")
    return Skip("not_a_post") if status is None else [_draft(as_event(status))]


def _draft(status: Event) -> Draft:
    original = as_event(status.get("reblog") or status)
    parts = (
        original.get("spoiler_text"),
        html_to_text(require_text(original.get("content"))),
        *(choice.get("title") for choice in objects_in(object_at(original, "poll").get("options"))),
        *(media.get("description") for media in objects_in(original.get("media_attachments"))),
    )
    return Draft(join_texts(parts), status.get("id"), original.get("language"), status)
