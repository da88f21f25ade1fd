"""What the parser promises for any bytes at all. The property tests and the fuzzer share it."""

import json

import msgspec

from tactful.events import (
    REJECT_REASONS,
    SKIP_REASONS,
    EventOptions,
    EventParser,
    Reject,
    Skip,
)
from tactful.posts import MAX_POST_CHARACTERS

PARSERS = (
    EventParser(),
    EventParser(EventOptions(text_field=["after.text", "title"], only=["op=c", "op=null"])),
    EventParser(EventOptions(id_field="user.id", keep_field=["user", "payload", "data.0"])),
    EventParser(
        EventOptions(text_field="commit.record.text", language_field="commit.record.langs")
    ),
)


def check_promises(record):
    for parser in PARSERS:
        outcome = parser.parse(record)
        if isinstance(outcome, Skip):
            assert outcome.reason in SKIP_REASONS
        elif isinstance(outcome, Reject):
            assert outcome.reason in REJECT_REASONS
            assert outcome.detail.isascii()
            assert 0 < len(outcome.detail) < 200
        else:
            assert outcome
            for post in outcome:
                _check_post(post)


def _check_post(post):
    assert len(post.text) <= MAX_POST_CHARACTERS
    for value in (post.id, post.lang):
        assert value is None or (isinstance(value, str) and value)
    assert json.loads(msgspec.json.encode(post))["text"] == post.text
