"""Twitter v1.1 and X v2, as streamed, paged or flattened by twarc.

Newer v2 responses say `post` in field names where older ones say `tweet`.
"""

from collections.abc import Callable, Iterator
from functools import cache

from tactful.events.decoding import Event, as_event
from tactful.events.drafts import Draft, Reading, objects_in, require_text
from tactful.events.markup import unescape
from tactful.events.outcomes import Skip

# Fields that tell a tweet, whose text is escaped, from a plain event, whose text is not.
_TWEET_FIELDS = frozenset(
    {"id_str", "full_text", "extended_tweet", "retweeted_status"}
    | {"edit_history_tweet_ids", "note_tweet", "referenced_tweets", "__twarc"}
    | {"edit_history_post_ids", "note_post", "referenced_posts"}
)
_LONG_TEXTS = {"note_tweet": "text", "note_post": "text", "extended_tweet": "full_text"}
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
        return [_draft(event, {}, unescape)] if _is_tweet(event) else None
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


def _drafts(tweets: list[object], page: Event) -> Iterator[Draft]:
    includes = page.get("includes")
    includes = includes if isinstance(includes, dict) else {}
    originals = objects_in(includes.get("tweets") or includes.get("posts"))
    by_id = {tweet["id"]: tweet for tweet in originals if isinstance(tweet.get("id"), str | int)}
    decode = cache(unescape)  # Many retweets may share one original.
    return (_draft(as_event(tweet), by_id, decode) for tweet in tweets)


def _draft(tweet: Event, included: dict[object, Event], decode: Callable[[str], str]) -> Draft:
    original = _retweeted(tweet, included) or tweet
    text = decode(require_text(_full_text(original)))
    # `id` may have been rounded on its way through JavaScript.
    post_id = tweet.get("id_str") or tweet.get("id")
    return Draft(text, post_id, original.get("lang") or tweet.get("lang"), tweet)


def _retweeted(tweet: Event, included: dict[object, Event]) -> Event | None:
    """The original of a retweet, whose own text is cut at 140 characters."""
    candidates = [tweet.get("retweeted_status")]
    for reference in objects_in(tweet.get("referenced_tweets") or tweet.get("referenced_posts")):
        if reference.get("type") in ("retweeted", "reposted"):
            candidates.append(reference)
            if isinstance(reference.get("id"), str | int):
                candidates.append(included.get(reference["id"]))
    return next((found for found in objects_in(candidates) if _full_text(found)), None)


def _full_text(tweet: Event) -> object:
    for holder, name in _LONG_TEXTS.items():
        longer = tweet.get(holder)
        if isinstance(longer, dict) and longer.get(name):
            return longer[name]
    return tweet.get("full_text") or tweet.get("text", tweet.get("full_text"))
