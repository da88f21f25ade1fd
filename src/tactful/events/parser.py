"""Finds the posts in a record, whichever feed it came from."""

from collections.abc import Callable, Iterable
from typing import Annotated

import msgspec

from tactful.events.decoding import Event, decode_record
from tactful.events.drafts import (
    MAX_ID_CHARACTERS,
    MAX_LANGUAGE_CHARACTERS,
    Draft,
    Reading,
    encodable,
    make_post,
)
from tactful.events.feeds.bluesky import read_bluesky
from tactful.events.feeds.debezium import open_change
from tactful.events.feeds.mastodon import read_mastodon
from tactful.events.feeds.plain import MISSING, find, find_texts, is_wanted, plain_draft, read_plain
from tactful.events.feeds.twitter import read_twitter
from tactful.events.options import EventOptions
from tactful.events.outcomes import Outcome, Reject, Skip, UnreadableError
from tactful.posts import MAX_POST_CHARACTERS, Post

# With the limits on text and id, this keeps a verdict under Kafka's default of 1 MB.
MAX_KEPT_BYTES = 100_000
# A page can repeat one long original in every retweet, so its size does not bound its posts'.
MAX_RECORD_CHARACTERS = 2_000_000
_FEEDS = (read_mastodon, read_twitter, read_bluesky, read_plain)


class _PlainEvent(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The commonest record, decoded and checked in one call. Any other takes the long way."""

    text: Annotated[str, msgspec.Meta(max_length=MAX_POST_CHARACTERS)]
    id: (
        Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_CHARACTERS)]
        | Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
        | None
    ) = None
    lang: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_LANGUAGE_CHARACTERS)] | None = (
        None
    )


_decode_plain = msgspec.json.Decoder(_PlainEvent).decode


class EventParser:
    """Keeps no state between records, so threads can share one."""

    def __init__(
        self,
        options: EventOptions | None = None,
        decode: Callable[[bytes], list[Event] | Skip] = decode_record,
    ) -> None:
        self._options = options or EventOptions()
        self._decode = decode
        self._wanted = self._options.wanted_values()
        self._default_fields = not any(
            getattr(self._options, name) for name in EventOptions.model_fields
        )

    def parse(self, value: bytes | None) -> Outcome:
        """One or more posts, a skip or a reject, for any bytes at all.

        A post's id is None if the event has none. Every post can be encoded as UTF-8 JSON.
        Only a schema registry's decoder raises, with RegistryError.
        """
        if value is None:
            return Skip("tombstone")
        try:
            return self.parse_plain([value]) or self._parse_any(value)
        except UnreadableError as error:
            return error.reject

    def parse_plain(self, values: Iterable[bytes]) -> list[Post] | None:
        """The post that `parse` finds in each value, or None unless all are plain events."""
        if not self._default_fields:
            return None
        try:
            return [
                Post(plain.text, None if plain.id is None else str(plain.id), plain.lang)
                for plain in map(_decode_plain, values)
            ]
        except (msgspec.DecodeError, UnicodeError):
            return None

    def _parse_any(self, value: bytes) -> Outcome:
        layers = self._decode(value)
        if not isinstance(layers, Skip):
            layers = open_change(layers)
        if isinstance(layers, Skip):
            return layers
        if self._wanted and not is_wanted(self._wanted, layers):
            return Skip("filtered")
        paths = self._options.text_field
        if paths and (text := find_texts(paths, layers)) is not MISSING:
            return self._posts([plain_draft(text, layers[0])], layers)
        reading = _read_feed(layers[0])
        if isinstance(reading, Skip):
            return reading
        if paths:
            names = " or ".join(map(repr, paths))
            return Reject("invalid_text", f"the event has no field {names} (--text-field)")
        if reading is None:
            return Reject(
                "unknown_shape", "no text field and not a known feed; name one with --text-field"
            )
        return self._posts(reading, layers)

    def _posts(self, drafts: Iterable[Draft], layers: list[Event]) -> list[Post]:
        options = self._options
        posts = []
        size = 0
        for draft in drafts:
            scopes = (draft.source, *layers)
            post = make_post(
                draft.text,
                find(options.id_field, scopes) if options.id_field else draft.id,
                find(options.language_field, scopes) if options.language_field else draft.lang,
                draft.truncated,
            )
            size += len(post.text)
            if options.keep_field:
                post.fields = encodable({path: find(path, scopes) for path in options.keep_field})
                size += _kept_size(post)
            if size > MAX_RECORD_CHARACTERS:
                raise UnreadableError(
                    "too_large",
                    f"the record's posts have over {MAX_RECORD_CHARACTERS:,} characters",
                )
            posts.append(post)
        return posts


def _read_feed(event: Event) -> Reading:
    for read in _FEEDS:
        if (reading := read(event)) is not None:
            return reading
    return None


def _kept_size(post: Post) -> int:
    size = len(msgspec.json.encode(post.fields))
    if size > MAX_KEPT_BYTES:
        raise UnreadableError("too_large", f"the kept fields have over {MAX_KEPT_BYTES:,} bytes")
    return size
