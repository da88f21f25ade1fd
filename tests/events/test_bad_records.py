import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.events import EventOptions, EventParser, Reject, Skip
from tactful.posts import MAX_POST_CHARACTERS, Post
from tests.events.cases import CASES, MORE_CASES, record_of
from tests.events.mutations import mutate
from tests.events.promises import check_promises

parse = EventParser().parse
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
FRAME = b"\0\0\0\0\x07"


def dumps(event):
    return json.dumps(event).encode()


BAD_RECORDS = {
    "plain text": (b"secret words", "invalid_json"),
    "two objects": (b'{"text": "secret"}{"text": "secret"}', "invalid_json"),
    "framed and cut": (FRAME + b'{"text": "secret', "invalid_json"),
    "latin-1": ('{"text": "secret æ"}'.encode("latin-1"), "invalid_utf8"),
    "avro": (FRAME + b"\x0csecret", "avro_or_protobuf"),
    "avro that opens with a quote": (FRAME + b'"secret secret sec', "avro_or_protobuf"),
    "avro file": (b"Obj\x01\x04\x14avro.codec secret", "avro_or_protobuf"),
    "framed protobuf": (FRAME + b"\0\n\x06secret", "avro_or_protobuf"),
    "bare protobuf": (b"\n\x06secret\x10\x01", "avro_or_protobuf"),
    "array": (b'["secret"]', "unknown_shape"),
    "string": (b'"secret"', "unknown_shape"),
    "null": (b"null", "unknown_shape"),
    "two texts": (b'{"Text": "secret", "TWEET": "secret"}', "unknown_shape"),
    "null text": (b'{"id": "secret", "text": null}', "invalid_text"),
    "boolean id": (b'{"id": true, "text": "secret"}', "invalid_id"),
    "object id": (b'{"id": {"secret": 1}, "text": "secret"}', "invalid_id"),
    "long id": (dumps({"id": "secret" * 200, "text": ""}), "invalid_id"),
    "long number": (b'{"text": "secret", "id": ' + b"9" * 900_000 + b"}", "too_large"),
    "long text": (dumps({"text": "secret" * 20_000}), "too_large"),
    "endless poll": (
        dumps({"data": {"text": "secret", "attachments": {"poll_ids": ["1"] * 21}}}),
        "too_large",
    ),
    "deep arrays": (b"[" * 1_000_000, "too_large"),
    "deep objects": (b'{"text": "secret", "a":' + b'{"a":' * 200_000, "too_large"),
    "deep envelopes": (b'{"schema": 1, "payload":' * 9 + b"{}" + b"}" * 9, "too_large"),
}


@pytest.mark.parametrize("name", BAD_RECORDS)
def test_a_reject_names_the_cause_and_quotes_nothing(name):
    record, reason = BAD_RECORDS[name]
    outcome = parse(record)
    assert outcome == Reject(reason, outcome.detail)
    assert "secret" not in outcome.detail


@pytest.mark.parametrize("record", [b"", b" \r\n", b":thump\n", b"\xef\xbb\xbf"])
def test_keep_alives(record):
    assert parse(record) == Skip("keep_alive")


@pytest.mark.parametrize(
    "wrap", [b"\xef\xbb\xbf".__add__, FRAME.__add__, lambda r: dumps(r.decode())]
)
def test_wrappers_do_not_change_a_post(wrap):
    assert parse(wrap(b'{"id": 1, "text": "hi"}')) == [Post("hi", "1")]


def test_the_limit_on_text_counts_characters():
    text = "ø" * MAX_POST_CHARACTERS
    assert parse(dumps({"text": text})) == [Post(text)]
    assert parse(dumps({"text": text + "ø"})).reason == "too_large"


def test_lone_surrogates_are_replaced_everywhere():
    event = {"id": "\ud800", "text": "a\udc00 😀", "lang": "\ud800", "more": {"\ud800": ["\ud800"]}}
    (post,) = EventParser(EventOptions(keep_field=["more"])).parse(dumps(event))
    assert post == Post("a\ufffd 😀", "\ufffd", "\ufffd", {"more": {"\ufffd": ["\ufffd"]}})


@pytest.mark.parametrize("kept", ["x" * 200_000, json.loads("[" * 100 + "]" * 100)], ids=type)
def test_kept_fields_that_could_not_be_written_are_rejected(kept):
    parser = EventParser(EventOptions(keep_field=["more"]))
    assert parser.parse(dumps({"text": "hi", "more": kept})).reason == "too_large"


def test_a_page_cannot_multiply_one_long_original():
    retweet = {"id": "1", "text": "RT", "referenced_tweets": [{"type": "retweeted", "id": "2"}]}
    page = {"data": [retweet] * 5_000, "includes": {"tweets": [{"id": "2", "text": "a" * 90_000}]}}
    assert parse(dumps(page)).reason == "too_large"


@pytest.mark.parametrize("piece", ["<", "<a ", '<a "', "<!--", "&#9", "&a"])
def test_a_megabyte_of_broken_html_is_refused(piece):
    content = "<a " + piece * (1_000_000 // len(piece))
    assert parse(dumps({"content": content, "spoiler_text": ""})).reason == "too_large"


@seeded
@given(st.sampled_from(CASES), st.integers(0, 800), st.integers(0, 8), st.binary(max_size=8))
def test_promises_hold_for_damaged_bytes(case, start, removed, inserted):
    record = record_of(case) or b""
    start %= len(record) + 1
    check_promises(record[:start] + inserted + record[start + removed :])


@seeded
@given(st.randoms(use_true_random=True))
def test_promises_hold_for_events_bent_out_of_shape(chance):
    event = chance.choice(CASES + 4 * MORE_CASES)["value"]
    for _ in range(8):
        event = mutate(event, chance)
        check_promises(dumps(event))


@seeded
@given(st.text(), st.none() | st.integers() | st.text(), st.none() | st.text(), st.booleans())
def test_an_unknown_field_never_changes_a_plain_post(text, post_id, lang, escaped):
    event = {"id": post_id, "text": text, "lang": lang}
    (post,) = parse(json.dumps(event, ensure_ascii=escaped).encode())
    assert (post.text, post.id) == (text, None if post_id in (None, "") else str(post_id))
    assert parse(dumps(event | {"unknown": 1})) == [post]


def test_reading_events_loads_no_kafka_client():
    program = "import sys, tactful.events.files; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert not {b"faust", b"aiokafka", b"confluent_kafka"} & set(loaded.stdout.split())
