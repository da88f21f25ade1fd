"""Starting, stopping and stalling, in one process and in several."""

import json

import psutil
import pytest

from tests.server.process import MODERATE, body_for, read_answer


def test_while_the_model_loads_it_is_alive_and_not_ready(start, tmp_path):
    server = start(stand_in={"loading_gate": str(tmp_path / "gate")})
    server.wait_until(lambda: server.get("/healthz")[0] == 200, "the port")
    answer = server.judge("hi")
    assert server.get("/readyz") == (503, "starting\n")
    assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
    assert server.stop() == 0


@pytest.mark.parametrize("processes", [1, 2])
def test_sigterm_finishes_the_requests_in_flight(start, tmp_path, processes):
    gate = tmp_path / "gate"
    server = start(stand_in={"gate": str(gate)}, processes=processes).wait_until_ready()
    with (
        server.connect() as idle,
        server.start_request(b'{"posts": [{"text": "hi"}', missing=2) as sending,
        server.start_request(body_for(MODERATE, "wait")) as waiting,
    ):
        server.wait_until(lambda: server.metric("tactful_http_queue_requests") == 1, "the post")
        server.process.terminate()
        server.wait_until(lambda: server.log.count("stopping") == processes, "the signal")
        assert server.get("/readyz")[0] is None
        sending.sendall(b"]}")
        gate.touch()
        answers = [read_answer(sending), read_answer(waiting)]
        assert [(one.status, one.headers["Connection"]) for one in answers] == [(200, "close")] * 2
        assert server.wait() == 0
        assert idle.recv(1) == b""


def test_processes_share_the_port_and_add_up_their_metrics(start):
    server = start(processes=2).wait_until_ready()
    assert [server.judge("hi").status for _ in range(30)] == [200] * 30
    server.wait_until(lambda: server.metric("tactful_posts_total") == 30, "the sum")
    listening = [
        child
        for child in psutil.Process(server.process.pid).children()
        if any(one.status == psutil.CONN_LISTEN for one in child.net_connections())
    ]
    assert len(listening) == 2
    second = start(processes=2, port=server.port)
    assert second.wait() == 1 and "Choose another --host or --port" in second.log
    listening[0].kill()
    assert server.wait() == 1


def test_a_stalled_model_ends_the_server(start, tmp_path):
    server = start(stand_in={"gate": str(tmp_path / "never")}, stall_timeout=2).wait_until_ready()
    with server.start_request(body_for(MODERATE, "wait")):
        assert server.wait() == 1
    assert "stalled: waited" in server.log


def test_a_stop_that_takes_too_long_says_what_was_cut_off(start, tmp_path):
    gate = tmp_path / "gate"
    server = start(stand_in={"gate": str(gate)}, shutdown_timeout=0.3).wait_until_ready()
    with server.start_request(body_for(MODERATE, "wait")):
        server.wait_until(gate.with_suffix(".reached").exists, "the post")
        assert server.stop() == 1
    assert "could not finish 1 requests" in server.log


def test_a_model_that_cannot_load_ends_it_with_the_reason(start, tmp_path):
    server = start(stand_in=None, model=tmp_path, log_format="json")
    assert server.wait() == 1
    assert str(tmp_path) in json.loads(server.log.splitlines()[-1])["message"]
