"""Who may call, and that no key or post is ever repeated."""

import os

import pytest

from tactful.errors import UsageError
from tactful.server.keys import VARIABLE, ApiKeys
from tactful.server.settings import ServerSettings
from tactful.server.transport.listening import reserved_address
from tests.server.process import ANALYZE, KEY, MODERATE, OPENAI, body_for, read_answer

SECRET = "zebra-7731"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0"])
def test_an_address_that_others_reach_needs_keys(host):
    with (
        pytest.raises(UsageError, match="needs API keys"),
        reserved_address(ServerSettings(host=host, port=0), has_keys=False),
    ):
        pass


@pytest.mark.parametrize(
    ("settings", "has_keys", "bound"),
    [
        ({}, False, "127.0.0.1"),
        ({"host": "localhost"}, False, "127.0.0.1"),
        ({"host": "0.0.0.0"}, True, "0.0.0.0"),
        ({"host": "0.0.0.0", "no_api_keys": True}, False, "0.0.0.0"),
    ],
)
def test_addresses_that_are_allowed(settings, has_keys, bound):
    """Reserving binds the address, and does not listen on it."""
    with reserved_address(ServerSettings(port=0, **settings), has_keys=has_keys) as address:
        assert address.where[0] == bound


@pytest.mark.parametrize(
    ("content", "variable", "words"),
    [
        (b"# none yet\n\n", "", "holds no key"),
        (None, " , ", "holds no key"),
        (f"{SECRET} for the forum".encode(), "", "entry 1 is not a key"),
        (SECRET.encode("utf-16"), "", "UTF-8"),
        (SECRET.encode(), SECRET, "only one of"),
    ],
)
def test_bad_keys_stop_the_start(tmp_path, monkeypatch, content, variable, words):
    monkeypatch.setenv(VARIABLE, variable)
    (tmp_path / "keys").write_bytes(content or b"")
    with pytest.raises(UsageError, match=words) as raised:
        ApiKeys(ServerSettings(api_keys_file=content and tmp_path / "keys"))
    assert SECRET not in str(raised.value)


def test_a_pipe_of_keys_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "keys")
    with pytest.raises(UsageError, match="plain file"):
        ApiKeys(ServerSettings(api_keys_file=tmp_path / "keys"))


def test_a_key_given_as_a_flag_is_refused_and_not_shown(start):
    server = start(api_keys=SECRET)
    assert server.wait() == 2
    assert "never in a flag" in server.log and SECRET not in server.log


def test_verdicts_and_thresholds_need_a_key_and_the_rest_does_not(server):
    for key in (None, "wrong", KEY + "x", "é"):
        assert server.judge("hi", key=key).status == 401
        assert server.request("/v1/model", method="GET", key=key).status == 401
    assert server.request(f"{MODERATE}?key={KEY}", {"posts": []}, key=None).json == {"verdicts": []}
    for path in ("/", "/openapi.json", "/$discovery/rest", "/metrics", "/healthz", "/readyz"):
        assert server.get(path)[0] == 200


def test_keys_follow_their_file(start, tmp_path):
    keys = tmp_path / "keys"
    keys.write_bytes(b"\xef\xbb\xbffirst\r\n# the forum\r\n second \r\n")
    server = start(api_keys_file=keys).wait_until_ready()

    def accepted():
        return [key for key in ("first", "second", "third") if server.judge("", key=key)[0] == 200]

    assert accepted() == ["first", "second"]
    keys.unlink()
    server.wait_until(lambda: "stay as they were" in server.log, "a warning")
    assert accepted() == ["first", "second"]
    keys.write_text("second\nthird\n")
    server.wait_until(lambda: accepted() == ["second", "third"], "the new keys")
    keys.write_text("")
    server.wait_until(lambda: accepted() == [], "every key to be revoked")
    assert server.judge("hi", key=None).status == 401


def test_no_key_or_post_reaches_a_log_a_metric_or_an_error(start):
    server = start(log_level="debug", env={VARIABLE: f"{KEY},{SECRET}"}).wait_until_ready()
    post = f"my {SECRET} post"
    bodies = [
        *({"posts": post}, {"posts": [{"text": [post]}]}, {"input": [{"type": post}]}, {post: 1}),
        {"comment": {"text": "hi", "type": post}},
        {"comment": {"text": "hi"}, "requestedAttributes": {post: {}}},
        {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}, "languages": [post]},
        *(post.encode(), b'{"input": "\xff' + post.encode(), b"[" * 100_000),
    ]
    answers = []
    for path in (MODERATE, ANALYZE, OPENAI):
        own = [body_for(path, text) for text in (f"explode {post}", post * 10_000)]
        answers += [server.request(f"{path}?key={SECRET}", b, key=None) for b in bodies + own]
        answers.append(server.judge(post, path, key=f"not-{SECRET}"))
    answers.append(server.request(f"/{SECRET}?key={SECRET}"))
    for broken in (
        f"POST {MODERATE}?key={SECRET} x HTTP/1.1\r\n\r\n",
        f"POST {MODERATE} HTTP/1.1\r\nHost: x\r\nAuthorization : Bearer {SECRET}\r\n\r\n",
        f"POST {MODERATE} HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n{post}\r\n",
        f"GET /?key={SECRET * 1000} HTTP/1.1\r\n\r\n",
    ):
        with server.connect(broken.encode()) as connection:
            answers.append(read_answer(connection))
    assert {answer.status for answer in answers} == {400, 401, 404, 413, 500}
    assert [answer.text for answer in answers if SECRET in answer.text] == []
    assert server.judge(post, key=SECRET).status == 200
    assert server.metric("tactful_http_requests_total", code="500") == 3
    assert SECRET not in server.get("/metrics")[1]
    assert server.stop() == 0
    assert "the model failed" in server.log and SECRET not in server.log


def test_only_named_sites_may_call_from_a_browser(server, start):
    site, allowed = "https://forum.example", "Access-Control-Allow-Origin"
    assert allowed not in server.judge("hi", headers={"Origin": site}).headers
    own = start(allow_origin=site).wait_until_ready()
    asking = {"Origin": site, "Access-Control-Request-Headers": "content-type"}
    preflight = own.request(ANALYZE, method="OPTIONS", key=None, headers=asking).headers
    assert (preflight[allowed], preflight["Access-Control-Allow-Headers"]) == (site, "content-type")
    assert own.judge("", ANALYZE, headers={"Origin": site}).headers[allowed] == site
    assert allowed not in own.judge("hi", headers={"Origin": "https://other.example"}).headers
