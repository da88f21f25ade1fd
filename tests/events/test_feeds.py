import argparse
import json

import pytest

from tactful.cli.flags import add_flags, read_flags
from tactful.events import EventOptions, EventParser, Reject, Skip
from tactful.posts import Post
from tests.events.cases import CASES, MORE_CASES, record_of


def parse(event, **options):
    return EventParser(EventOptions(**options)).parse(json.dumps(event).encode())


def texts(event):
    return [post.text for post in parse(event)]


def status(content, **more):
    return {"id": "5", "account": {"id": "1"}, "content": content, "spoiler_text": "", **more}


def commit(**more):
    change = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", **more}
    return {"did": "did:plc:a", "kind": "commit", "commit": change}


def change(operation, after):
    return {"before": None, "after": after, "source": {"connector": "any"}, "op": operation}


@pytest.mark.parametrize("case", CASES + MORE_CASES, ids=lambda case: case["case"])
def test_each_case_gives_its_outcome(case):
    flags = argparse.ArgumentParser()
    add_flags(flags, EventOptions)
    options = read_flags(flags.parse_args(case.get("flags", [])), EventOptions)
    outcome, expect = EventParser(options).parse(record_of(case)), case["expect"]
    if "outcome" in expect:
        assert type(outcome) is {"skip": Skip, "dead_letter": Reject}[expect["outcome"]]
        return
    assert [post.id for post in outcome] == (expect.get("ids") or [expect["id"]])
    assert not outcome[0].truncated
    assert expect.get("text_contains", "") in outcome[0].text
    for unwanted in ("bio must not be scored", *expect.get("text_excludes", ())):
        assert unwanted not in outcome[0].text


@pytest.mark.parametrize(
    ("event", "post"),
    [
        ({"text": "hi"}, Post("hi")),
        ({"id": "", "text": "hi", "lang": ""}, Post("hi")),
        ({"id": 0, "text": "hi", "lang": None}, Post("hi", "0")),
        ({"id": "007", "text": "a &amp; b", "lang": "da"}, Post("a &amp; b", "007", "da")),
        ({"id": 10**30 + 1, "text": "hi"}, Post("hi", "1" + "0" * 29 + "1")),
        ({"id": float("nan"), "text": "hi", "lang": 7}, Post("hi")),
        ({"ID": 1, "Tweet": "hi", "Language": "el"}, Post("hi", "1", "el")),
    ],
)
def test_plain_events(event, post):
    assert parse(event) == [post]
    assert parse(event | {"unknown": [1]}) == [post]


@pytest.mark.parametrize(
    "extra",
    [
        {"data": {"id": "2", "text": "other"}},
        {"data": []},
        {"user": {"id": 1}, "created_at": "today"},
        {"payload": {"text": "other"}, "schema": {}},
        {"payload": None, "schema": None},
        {"delete": {"status": {}}},
        {"event": "delete", "payload": "1", "stream": ["public"]},
        {"did": "did:plc:a", "kind": "identity"},
        {"content": "other", "account": {}},
        {"event": "favorite", "target_object": {}},
    ],
)
def test_a_plain_event_stays_plain(extra):
    assert parse({"id": "1", "text": "a &amp; b"} | extra) == [Post("a &amp; b", "1")]


@pytest.mark.parametrize(
    "event",
    [
        {"body": "words", "data": []},
        {"body": "words", "limit": {"track": 1}},
        {"body": "words", "errors": []},
        {"warning": "words"},
        {"meta": {"body": "words"}},
        {"event": "purchase", "payload": {"body": "words"}},
        {"event": "delete", "payload": {"body": "words"}},
        {"event": "notification", "payload": {"body": "words"}},
        {},
    ],
)
def test_an_unknown_event_is_never_skipped(event):
    assert parse(event).reason == "unknown_shape"


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"scrub_geo": {"user_id": 1}}, "notice"),
        ({"status_withheld": {"id": 1}}, "notice"),
        ({"friends": [1, 2]}, "notice"),
        ({"event": "favorite", "source": {}, "target_object": {"text": "old"}}, "not_a_post"),
        ({"meta": {"result_count": 0}, "__twarc": {}}, "notice"),
        ({"data": [], "meta": {"result_count": 0}}, "notice"),
        ({"statuses": [], "search_metadata": {}}, "notice"),
        ({"data": {"delete": {"tweet": {"id": "1"}}}}, "delete"),
        ({"data": {"user_suspend": {"user": {"id": "1"}}}}, "notice"),
        ({"schema": {"type": "struct"}, "payload": {"StatusId": 1, "UserId": 2}}, "delete"),
        ({"schema": None, "payload": None}, "tombstone"),
        ({"did": "did:plc:a", "kind": "account", "account": {"active": False}}, "notice"),
        (commit(collection="app.bsky.graph.follow", record={}), "not_a_post"),
        ({"$type": "error", "error": "ConsumerTooSlow"}, "notice"),
        ({"stream": ["user"], "event": "filters_changed"}, "notice"),
        ({"event": "account.created", "object": {"id": "1"}}, "notice"),
    ],
)
def test_notices_are_skipped(event, reason):
    assert parse(event) == Skip(reason)


def test_twitter_text_is_unescaped_once():
    tweet = {"id_str": "1", "text": "&amp;lt; &gt; x.example/?a=1&copy=2"}
    trimmed = {"id": 1, "text": tweet["text"], "user": {"screen_name": "ann"}}
    for event in (tweet, trimmed, {"data": tweet}, {"statuses": [tweet], "search_metadata": {}}):
        assert texts(event) == ["&lt; > x.example/?a=1&copy=2"]


@pytest.mark.parametrize("word", ["tweet", "post"])
def test_a_retweet_takes_the_whole_of_a_long_original_and_its_language(word):
    original = {"id": "2", "text": "cut…", f"note_{word}": {"text": "whole"}, "lang": "da"}
    retweet = {
        "id": "1",
        "text": "RT cut",
        f"referenced_{word}s": [{"type": "retweeted", "id": "2"}],
    }
    assert parse({"data": retweet, "includes": {f"{word}s": [original]}}) == [
        Post("whole", "1", "da")
    ]
    assert texts({"data": retweet}) == ["RT cut"]


@pytest.mark.parametrize("relation", ["quoted", "replied_to"])
def test_quotes_and_replies_are_judged_on_their_own_words(relation):
    other = {"type": relation, "id": "2", "text": "theirs"}
    tweet = {"id": "1", "text": "mine", "referenced_tweets": [other]}
    assert texts(tweet) == texts({"data": tweet, "includes": {"tweets": [other]}}) == ["mine"]


def test_a_page_with_one_bad_tweet_is_rejected_whole():
    assert parse({"data": [{"id": "1", "text": "fine"}, {"id": "2"}]}).reason == "invalid_text"


def test_an_edited_bluesky_post_is_judged_again():
    event = commit(operation="update", record={"text": "new", "langs": ["tr", "en"]})
    assert parse(event) == [Post("new", "at://did:plc:a/app.bsky.feed.post/k", "tr")]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<p>one</p><p>two<BR>three</p>", "one\n\ntwo\nthree"),
        ("<ul><li>one</li><li>two</li></ul>", "one\n\ntwo"),
        ("<p>cl<b>ow</b>n</p>", "clown"),
        ('<a href="/a" title="1 > 0">@<span>ann</span></a> hi', "@ann hi"),
        ("<p>&lt;b&gt;typed&lt;/b&gt; &amp;amp;</p>", "<b>typed</b> &amp;"),
        ("1 < 2 and <3 > 0", "1 < 2 and <3 > 0"),
    ],
)
def test_mastodon_html_becomes_text(content, text):
    assert texts(status(content)) == [text]


def test_a_mastodon_post_includes_its_warning_and_poll():
    poll = {"options": [{"title": "yes"}, {"title": "<no>"}]}
    event = status("<p>body</p>", spoiler_text="a &amp; b", poll=poll, text=None)
    assert texts(event) == ["a &amp; b\n\nbody\n\nyes\n\n<no>"]
    assert texts(status("", reblog=event)) == texts(event)


def test_mastodon_events_that_carry_a_post():
    post = status("<p>hi</p>")
    mention = {"type": "mention", "account": {}, "status": post}

    def streamed(name, payload):
        return parse({"stream": ["user"], "event": name, "payload": json.dumps(payload)})

    assert streamed("status.update", post) == [Post("hi", "5")]
    assert streamed("notification", mention) == [Post("hi", "5")]
    assert streamed("conversation", {"accounts": [], "last_status": post}) == [Post("hi", "5")]
    assert parse({"event": "status.created", "object": post}) == [Post("hi", "5")]
    assert streamed("notification", mention | {"type": "favourite"}) == Skip("not_a_post")


def test_a_users_own_schema():
    event = {"text": "not this", "c": {"key": 42, "body": "this", "langs": ["da"]}, "a.b": [1]}
    options = {"text_field": "c.body", "id_field": "c.key", "language_field": "c.langs.0"}
    expected = [Post("this", "42", "da", {"a.b": [1], "absent": None})]
    for record in (event, {"schema": {}, "payload": event}):
        assert parse(record, **options, keep_field=["a.b", "absent"]) == expected


def test_a_missing_text_field_is_not_replaced_by_another():
    outcome = parse({"text": "not this"}, text_field="body")
    assert outcome.reason == "invalid_text"
    assert "'body'" in outcome.detail
    assert parse({"delete": {}}, text_field="body") == Skip("delete")


def test_kept_fields_come_from_the_post_and_then_from_its_page():
    page = {"data": [{"text": "a", "author": "x"}, {"text": "b", "author": "y"}], "rule": 7}
    posts = parse(page, keep_field=["author", "rule"])
    assert [post.fields for post in posts] == [{"author": name, "rule": 7} for name in "xy"]


POLL = {"options": [{"label": "words"}]}


@pytest.mark.parametrize(
    "event",
    [
        {"id_str": "1", "text": "hi", "entities": {"polls": [{"options": [{"text": "words"}]}]}},
        {"id_str": "1", "text": "hi", "extended_entities": {"media": [{"ext_alt_text": "words"}]}},
        {"text": "hi", "__twarc": {}, "attachments": {"poll_ids": ["5"], "poll": POLL}},
        {"text": "hi", "__twarc": {}, "attachments": {"media": [{"alt_text": "words"}]}},
        {
            "data": [{"text": "hi", "attachments": {"media_keys": ["3_1"]}}],
            "includes": {
                "media": [
                    {"media_key": "3_1", "alt_text": "words"},
                    {"media_key": "3_2", "alt_text": "theirs"},
                ]
            },
        },
        commit(record={"text": "hi", "embed": {"video": {}, "alt": "words"}}),
        commit(
            record={"text": "hi", "embed": {"record": {}, "media": {"images": [{"alt": "words"}]}}}
        ),
        commit(
            record={"text": "hi", "tags": ["words"], "embed": {"external": {"title": "theirs"}}}
        ),
        status("hi", media_attachments=[{"description": None}, {"description": "words"}]),
    ],
)
def test_all_that_the_author_wrote_is_judged(event):
    [post] = parse(event)
    assert (post.text, post.truncated) == ("hi\n\nwords", False)


@pytest.mark.parametrize(
    "event",
    [
        {"text": "cut", "truncated": True},
        {"Text": "cut", "Truncated": True},
        {"Text": "RT cut…", "Truncated": False, "Retweet": True},
        {"data": {"text": "long " * 55 + "cu… https://t.co/aaaaaaaaaa"}},
        {"id_str": "1", "text": "cut…", "truncated": True},
        {"id_str": "1", "text": "RT", "retweeted_status": {"text": "cut…", "truncated": True}},
        {"text": "RT cut…", "referenced_tweets": [{"type": "retweeted", "id": "2"}]},
        {"data": {"text": "https://t.co/a", "article": {"title": "only its title"}}},
        {"data": {"text": "Vote", "attachments": {"poll_ids": ["5"]}}},
        change("u", {"text": "__debezium_unavailable_value"}),
    ],
)
def test_a_record_that_lacks_some_of_the_text_says_so(event):
    assert [post.truncated for post in parse(event)] == [True]


def test_an_authors_own_ellipsis_is_no_cut():
    for text in ("well…", "well… https://t.co/aaaaaaaaaa", "long " * 55 + "well…"):
        assert not parse({"data": {"text": text}})[0].truncated


def test_a_named_field_is_cut_short_unless_it_is_the_long_form():
    tweet = {"text": "cut…", "truncated": True, "extended_tweet": {"full_text": "cut no more"}}
    assert parse(tweet, text_field="text")[0].truncated
    assert not parse(tweet, text_field="extended_tweet.full_text")[0].truncated


def test_every_text_field_is_judged_and_one_is_enough():
    fields = {"text_field": ["title", "body"]}
    assert parse({"title": "a", "body": "b"}, **fields) == [Post("a\n\nb")]
    assert parse({"title": None, "body": "b"}, **fields) == parse({"body": "b"}, **fields)
    for event in ({"text": "c"}, {"title": None}, {"title": ["a"], "body": "b"}):
        assert parse(event, **fields).reason == "invalid_text"


def test_debezium_changes():
    mongo = change("c", '{"_id": {"$oid": "5f0a"}, "text": "hi"}')
    assert parse(mongo, id_field="after._id") == [Post("hi", "5f0a")]
    assert parse({"schema": {}, "payload": change("r", {"id": 7, "text": "hi"})}) == [
        Post("hi", "7")
    ]
    assert parse(change("d", None)) == parse({"text": "", "__deleted": "true"}) == Skip("delete")
    assert parse(change("t", None)) == Skip("notice")
    assert parse(change("u", None), text_field="after.text").reason == "invalid_text"


@pytest.mark.parametrize(
    ("event", "is_judged"),
    [
        ({"type": "post", "meta": {"public": True}}, True),
        ({"type": ["old", "a=b"], "meta": {"public": "true"}}, True),
        ({"type": "like", "meta": {"public": True}}, False),
        ({"type": "post", "meta": {"public": False}}, False),
        ({"type": "post"}, False),
    ],
)
def test_only_takes_any_value_of_a_path_and_needs_every_path(event, is_judged):
    outcome = parse(event | {"text": "hi"}, only=["type=post", "type=a=b", "meta.public=true"])
    assert outcome == ([Post("hi")] if is_judged else Skip("filtered"))
