"""Past a limit the answer is quick, and one client never costs the others their answers."""

import gzip
from contextlib import ExitStack, suppress

import psutil
import pytest

from tactful.server.apis.base import MAX_POSTS
from tactful.server.transport.transfers import MAX_BODY_BYTES, MAX_TRANSFER_BYTES
from tests.server.process import ANALYZE, MODERATE, OPENAI, body_for, read_answer


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


def hold_the_model(server, gate, text="wait"):
    connection = server.start_request(body_for(MODERATE, text))
    server.wait_until(gate.with_suffix(".reached").exists, "the model to take the post")
    return connection


def wait_for_queue(server, size):
    server.wait_until(lambda: server.metric("tactful_http_queue_requests") == size, "the queue")


def test_requests_at_the_limits_pass_and_larger_ones_get_413(server):
    for extra, status in ((0, 200), (1, 413)):
        posts = MAX_POSTS + extra
        assert server.request(MODERATE, {"posts": [{"text": "hi"}] * posts}).status == status
        assert server.request(OPENAI, {"input": ["hi"] * posts}).status == status
        assert server.judge("😀" * (100_000 + extra)).status == status
        parts = [{"type": "text", "text": "a" * size} for size in (50_000, 49_999 + extra)]
        assert server.request(OPENAI, {"input": parts}).status == status
        body = b'{"posts": []}'.ljust(MAX_BODY_BYTES + extra)
        assert server.request(MODERATE, body).status == status
        assert server.request(MODERATE, iter([body])).status == status  # In chunks.
        packed = {"Content-Encoding": "gzip"}
        assert server.request(MODERATE, gzip.compress(body), headers=packed).status == status


def test_a_huge_body_is_refused_before_it_is_sent(server):
    with server.start_request(b"", missing=10**10) as connection:
        assert read_answer(connection).status == 413


@pytest.mark.parametrize(("encoding", "status"), [("br", 415), ("gzip", 400)])
def test_a_body_that_cannot_be_unpacked_is_named(server, encoding, status):
    answer = server.judge("hi", headers={"Content-Encoding": encoding})
    assert answer.status == status and "gzip" in answer.text


def test_a_full_queue_gives_429_and_a_vanished_client_leaves_it(start, gate, closing):
    server = start(stand_in={"gate": str(gate)}, queue_requests=3).wait_until_ready()
    first = closing(hold_the_model(server, gate))
    second, vanishing = (closing(server.start_request(body_for(MODERATE, "hi"))) for _ in range(2))
    wait_for_queue(server, 3)
    for path in (MODERATE, ANALYZE, OPENAI):
        answer = server.judge("hi", path)
        assert (answer.status, answer.headers["Retry-After"]) == (429, "1")
    vanishing.close()
    wait_for_queue(server, 2)
    gate.touch()
    assert [read_answer(one).status for one in (first, second)] == [200, 200]
    assert server.metric("tactful_http_requests_total", code="429") == 3
    assert server.metric("tactful_posts_total") == 2
    assert "Traceback" not in server.log


def test_huge_posts_neither_hold_up_nor_crowd_out_short_ones(start, gate, closing):
    server = start(stand_in={"gate": str(gate)}, queue_characters=50_000).wait_until_ready()
    huge = "wait " * 20_000
    closing(hold_the_model(server, gate, huge))
    closing(server.start_request(body_for(MODERATE, huge)))
    wait_for_queue(server, 2)
    assert server.judge(huge).status == 429
    assert server.judge("hi").status == 200


def test_waiting_requests_share_a_batch_and_keep_their_own_verdicts(start, gate, closing):
    server = start(stand_in={"gate": str(gate)}).wait_until_ready()
    for _ in range(3):  # The batcher starts with small batches, and learns that the model is fast.
        server.request(MODERATE, {"posts": [{"text": "hi"}] * 100})
    closing(hold_the_model(server, gate))
    scores = [number / 100 for number in range(10, 20)]
    waiting = [closing(server.start_request(body_for(MODERATE, f"OFF={one}"))) for one in scores]
    wait_for_queue(server, 11)
    batches = server.metric("tactful_batch_size_posts_count")
    gate.touch()
    assert [read_answer(one).json["verdicts"][0]["scores"]["OFF"] for one in waiting] == scores
    assert server.metric("tactful_batch_size_posts_count") - batches < 11


def test_a_slow_sender_gets_408_and_a_slow_reader_is_dropped(start):
    server = start(client_timeout=0.5).wait_until_ready()
    with server.start_request(b'{"posts', missing=10) as slow:
        assert read_answer(slow).status == 408
    # Spans make an answer that is larger than any socket's buffers.
    body = {"posts": [{"text": "a=0.1 " * 16_000}] * 20, "spans": True}
    with server.start_request(body) as deaf:
        deaf.recv(1)
        server.wait_until(lambda: server.metric("tactful_http_connections") == 1, "the drop")


def test_idle_connections_cannot_lock_a_client_out(start, gate, closing):
    server = start(stand_in={"gate": str(gate)}, queue_requests=2).wait_until_ready()
    busy = closing(hold_the_model(server, gate))
    idle = [closing(server.connect(b"POST /v1/mod")) for _ in range(30)]
    assert server.metric("tactful_http_connections") <= 8
    with suppress(ConnectionResetError):
        assert idle[0].recv(1) == b""
    gate.touch()
    assert [read_answer(busy).status, server.judge("hi").status] == [200, 200]


def test_stalled_uploads_hold_bounded_memory_and_are_the_ones_refused(start, closing):
    server = start(client_timeout=600).wait_until_ready()
    memory = psutil.Process(server.process.pid).memory_info
    before, body = memory().rss, b" " * (MAX_BODY_BYTES - 1)
    stalled = [closing(server.start_request(body, missing=1)) for _ in range(150)]
    assert read_answer(stalled[0]).status == 429
    assert server.request(MODERATE, body[20:] + b'{"posts": []}').status == 200
    assert memory().rss - before < 2 * MAX_TRANSFER_BYTES < len(stalled) * len(body)
    for connection in stalled:
        connection.close()
    server.wait_until(lambda: server.metric("tactful_http_connections") == 1, "them to close")
    assert "Traceback" not in server.log
