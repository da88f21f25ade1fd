"""Twitter v1.1 and X v2, as streamed, paged or flattened by twarc.

Newer v2 responses say `post` in field names where older ones say `tweet`.
"""

import re
from collections.abc import Iterator

from tactful.events.decoding import Event, as_event
from tactful.events.drafts import Draft, Reading, join_texts, object_at, objects_in, require_text
from tactful.events.markup import unescape
from tactful.events.outcomes import Skip, UnreadableError

# Fields that tell a tweet, whose text is escaped, from a plain event, whose text is not.
_TWEET_FIELDS = frozenset(
    {"id_str", "full_text", "extended_tweet", "retweeted_status"}
    | {"edit_history_tweet_ids", "note_tweet", "referenced_tweets", "__twarc"}
    | {"edit_history_post_ids", "note_post", "referenced_posts"}
)
_LONG_TEXTS = {"note_tweet": "text", "note_post": "text", "extended_tweet": "full_text"}
_ATTACHED = frozenset({"article", "attachments", "entities", "extended_entities", "extended_tweet"})
_MAX_ATTACHMENTS = 20  # X allows 4. A page's tweets could each name one huge poll, endlessly.
# Without `note_tweet`, a long post stops near 280 characters, at an ellipsis and a link to itself.
_CUT_LONG_POST = re.compile(r".{250,}… ?https://t\.co/\w{1,20}", re.DOTALL)
_DELETES = frozenset({"delete", "user_delete"})
_NOTICES = frozenset(
    {"control", "disconnect", "friends", "friends_str", "limit", "warning", "errors", "meta"}
    # Compliance events.
    | {"drop", "undrop", "scrub_geo", "status_withheld", "tweet_edit", "withheld"}
    | {"user_profile_modification", "user_protect", "user_unprotect", "user_suspend"}
    | {"user_unsuspend", "user_undelete", "user_withheld"}
)
_BESIDE_NOTICES = frozenset({"__twarc", "includes", "search_metadata", "timestamp_ms"})


def read_twitter(event: Event) -> Reading:
    if "text" in event or "full_text" in event:
        return _drafts([event], {}) if _is_tweet(event) else None
    if "target_object" in event and "event" in event:  # A like, or a change to a list.
        return Skip("not_a_post")
    holder = "statuses" if "search_metadata" in event else "data"
    data = event.get(holder)
    tweets = data if isinstance(data, list) else [data]
    if any(map(_has_text, tweets)):
        return _drafts(tweets, event)
    if event.keys() - _BESIDE_NOTICES - {"errors", "meta"} != {holder}:
        return _notice(event)
    if data == []:
        return Skip("notice")
    return _notice(data) if isinstance(data, dict) else None


def _is_tweet(event: Event) -> bool:
    user = event.get("user")
    return not _TWEET_FIELDS.isdisjoint(event) or (isinstance(user, dict) and "screen_name" in user)


def _has_text(tweet: object) -> bool:
    return isinstance(tweet, dict) and ("text" in tweet or "full_text" in tweet)


def _notice(event: Event) -> Skip | None:
    """Only an event that is nothing but a notice is skipped: a skip leaves no copy behind."""
    names = event.keys() - _BESIDE_NOTICES
    if not names or not all(isinstance(event[name], dict | list) for name in names):
        return None
    if names <= _DELETES:
        return Skip("delete")
    if names == {"meta"} and "result_count" not in event["meta"]:
        return None
    return Skip("notice") if names <= _NOTICES else None


class _Page:
    """What an X v2 response includes beside its tweets."""

    def __init__(self, page: Event) -> None:
        includes = object_at(page, "includes")
        self.tweets = _by_key(includes.get("tweets") or includes.get("posts"), "id")
        self.polls = _by_key(includes.get("polls"), "id")
        self.media = _by_key(includes.get("media"), "media_key")


def _by_key(objects: object, key: str) -> dict[object, Event]:
    if not objects:
        return {}
    return {one[key]: one for one in objects_in(objects) if isinstance(one.get(key), str | int)}


def _drafts(tweets: list[object], event: Event) -> Iterator[Draft]:
    page = _Page(event)
    read: dict[int, tuple[str, bool]] = {}  # Many retweets may share one original.
    for tweet in list(map(as_event, tweets)):  # All stay alive, so that no `id` is used twice.
        original = _retweeted(tweet, page.tweets) or tweet
        if id(original) not in read:
            read[id(original)] = _written(original, page), _is_cut_short(original, page)
        text, truncated = read[id(original)]
        # `id` may have been rounded on its way through JavaScript.
        post_id = tweet.get("id_str") or tweet.get("id")
        yield Draft(text, post_id, original.get("lang") or tweet.get("lang"), tweet, truncated)


def _retweeted(tweet: Event, included: dict[object, Event]) -> Event | None:
    """The original of a retweet, whose own text is cut at 140 characters."""
    candidates = [tweet.get("retweeted_status")]
    for reference in _retweet_references(tweet):
        candidates.append(reference)
        if isinstance(reference.get("id"), str | int):
            candidates.append(included.get(reference["id"]))
    return next((found for found in objects_in(candidates) if _full_text(found)), None)


def _retweet_references(tweet: Event) -> list[Event]:
    references = objects_in(tweet.get("referenced_tweets") or tweet.get("referenced_posts"))
    return [one for one in references if one.get("type") in ("retweeted", "reposted")]


def _written(tweet: Event, page: _Page) -> str:
    """The text, the article, the poll's options and the descriptions of images."""
    text = unescape(require_text(_full_text(tweet)))
    if _ATTACHED.isdisjoint(tweet):
        return text
    article = object_at(tweet, "article")
    options = (
        option for poll in _polls(tweet, page) for option in objects_in(_few(poll.get("options")))
    )
    return join_texts(
        [
            text,
            article.get("title"),
            article.get("plain_text") or article.get("preview_text"),
            *(option.get("label") or option.get("text") for option in options),
            *(media.get("alt_text") or media.get("ext_alt_text") for media in _media(tweet, page)),
        ]
    )


def _full_text(tweet: Event) -> object:
    return _long_text(tweet) or tweet.get("full_text") or tweet.get("text", tweet.get("full_text"))


def _long_text(tweet: Event) -> object:
    for holder, name in _LONG_TEXTS.items():
        if holder in tweet and (text := object_at(tweet, holder).get(name)):
            return text
    return None


def _polls(tweet: Event, page: _Page) -> list[Event]:
    attachments = object_at(tweet, "attachments")
    return [
        *_included(attachments.get("poll_ids"), page.polls),
        *objects_in([attachments.get("poll")]),  # As twarc flattens it.
        *objects_in(object_at(tweet, "entities").get("polls")),  # v1.1
    ]


def _media(tweet: Event, page: _Page) -> list[Event]:
    attachments = object_at(tweet, "attachments")
    entities = object_at(object_at(tweet, "extended_tweet") or tweet, "extended_entities")
    return [
        *_included(attachments.get("media_keys"), page.media),
        *objects_in(attachments.get("media")),
        *objects_in(entities.get("media")),
    ]


def _included(keys: object, by_key: dict[object, Event]) -> list[Event]:
    return [by_key[key] for key in _few(keys) if isinstance(key, str | int) and key in by_key]


def _few(items: object) -> list[object]:
    if not isinstance(items, list):
        return []
    if len(items) > _MAX_ATTACHMENTS:
        raise UnreadableError("too_large", f"over {_MAX_ATTACHMENTS} attachments or poll options")
    return items


def _is_cut_short(tweet: Event, page: _Page) -> bool:
    """Whether the tweet says that its author wrote something that the record does not hold."""
    article = object_at(tweet, "article")
    if article and not article.get("plain_text"):
        return True
    has_poll = object_at(tweet, "attachments").get("poll_ids")
    if has_poll and not any(poll.get("options") for poll in _polls(tweet, page)):
        return True
    if _long_text(tweet):
        return False
    if "truncated" in tweet:  # v1.1 says so. v2 only shows it.
        return tweet["truncated"] is True
    text = str(_full_text(tweet))
    is_cut_retweet = text.endswith("…") and _retweet_references(tweet)
    return bool(is_cut_retweet or _CUT_LONG_POST.fullmatch(text))
