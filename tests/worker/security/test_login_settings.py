"""What the security settings accept, and what they do before any broker is involved."""

import asyncio
import pickle
import socket
import threading
import types

import pytest

from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.security.oauth import Tokens
from tactful.worker.settings import WorkerSettings
from tests.kafka.waiting import free_port, wait_for
from tests.worker.security.secured import (
    MARKER,
    PASSWORD,
    USER,
    Certificates,
    TokenEndpoint,
    assert_no_secret,
)

SCRAM = {"sasl_mechanism": "scram-sha-512", "sasl_username": USER}
FLOW = {"oauth_client_id": USER}
HAS_PASSWORD = {"TACTFUL_SASL_PASSWORD": PASSWORD}
HAS_SECRET = {"TACTFUL_OAUTH_CLIENT_SECRET": PASSWORD}


@pytest.mark.parametrize(
    ("settings", "env", "named"),
    [
        ({}, HAS_PASSWORD, "--sasl-mechanism"),
        ({"security_protocol": "SASL_SSL"}, {}, "--sasl-mechanism"),
        (SCRAM, {}, "TACTFUL_SASL_PASSWORD"),
        ({"sasl_mechanism": "PLAIN"}, HAS_PASSWORD, "--sasl-username"),
        (SCRAM | {"security_protocol": "PLAINTEXT"}, HAS_PASSWORD, "has no login"),
        (SCRAM | {"security_protocol": "SSL"}, HAS_PASSWORD, "has no login"),
        (SCRAM | {"sasl_password_file": __file__}, HAS_PASSWORD, "not both"),
        (SCRAM | {"sasl_password_file": __file__}, {}, "one line"),
        (SCRAM, HAS_PASSWORD | HAS_SECRET, "would ignore the --oauth-"),
        (SCRAM | {"sasl_password": MARKER}, {}, "never in a flag"),
        ({"oauth_token": MARKER}, {}, "never in a flag"),
        ({"security_protocol": "PLAINTEXT", "ssl_ca_file": "ca"}, {}, "would ignore the --ssl-"),
        ({"ssl_ca_file": __file__}, {}, "no PEM certificate"),
        ({"ssl_ca_file": "absent.pem"}, {}, "--ssl-ca-file: No such file"),
        ({"ssl_key_file": __file__}, {}, "--ssl-cert-file"),
        ({"sasl_mechanism": "OAUTHBEARER"}, {}, "needs either a token"),
        (FLOW | {"oauth_endpoint": "https://127.0.0.1"}, {}, "TACTFUL_OAUTH_CLIENT_SECRET"),
        (FLOW | {"oauth_endpoint": f"https://me:{MARKER}@127.0.0.1"}, HAS_SECRET, "no user"),
    ],
)
def test_unsafe_or_incomplete_settings_exit_2(settings, env, named, tactful, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    result = tactful("doctor", brokers=f"127.0.0.1:{free_port()}", **settings)
    assert result.code == 2
    assert named in result.err
    assert_no_secret(result.err)


def test_a_client_secret_leaves_the_host_unencrypted_only_if_plaintext_is_named(monkeypatch):
    monkeypatch.setenv("TACTFUL_OAUTH_CLIENT_SECRET", PASSWORD)
    remote = FLOW | {"oauth_endpoint": "http://login.example/token"}  # Validated, never called.
    with pytest.raises(ValueError, match="use https"):
        WorkerSettings(**remote)
    assert WorkerSettings(**remote, security_protocol="SASL_PLAINTEXT").mechanism == "OAUTHBEARER"


@pytest.mark.parametrize("password", [None, f"{MARKER}-wrong"])
def test_a_locked_key_is_refused_without_a_prompt(password, tactful, tmp_path, monkeypatch):
    if password:
        monkeypatch.setenv("TACTFUL_SSL_KEY_PASSWORD", password)
    identity = Certificates(tmp_path).issue(USER, password=PASSWORD)
    result = tactful("doctor", brokers=f"127.0.0.1:{free_port()}", ssl_cert_file=identity)
    assert result.code == 2
    assert "TACTFUL_SSL_KEY_PASSWORD" in result.err
    assert_no_secret(result.err)


def test_settings_and_client_options_hold_no_secret(monkeypatch):
    monkeypatch.setenv("TACTFUL_SASL_PASSWORD", PASSWORD)
    settings = WorkerSettings(**SCRAM)
    assert_no_secret(f"{settings!r} {pickle.dumps(settings)} {settings.client_options()}")


def test_a_login_starts_with_tls_unless_plaintext_is_named(tactful, monkeypatch):
    monkeypatch.setenv("TACTFUL_SASL_PASSWORD", PASSWORD)
    heard = []

    def hear_and_hang_up():
        with server.accept()[0] as peer:
            heard.append(peer.recv(65_536))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hear_and_hang_up, daemon=True).start()
        brokers = f"127.0.0.1:{server.getsockname()[1]}"
        login = {"sasl_mechanism": "PLAIN", "sasl_username": USER}
        result = tactful("dead-letters", brokers=brokers, connect_timeout=1, **login)
        wait_for(lambda: heard, "the first bytes")
    assert result.code == 1
    assert heard[0].startswith(b"\x16\x03")  # A TLS handshake.


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("TACTFUL_OAUTH_CLIENT_SECRET", PASSWORD)
    with TokenEndpoint() as endpoint:
        yield endpoint


def test_a_token_is_kept_for_half_its_life_and_longer_if_the_endpoint_is_down(
    endpoint, monkeypatch
):
    clock = types.SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("tactful.worker.security.oauth.time", clock)
    wanted = {"oauth_scope": "read write", "oauth_audience": "urn:kafka"}
    tokens = Tokens(WorkerSettings(**FLOW, oauth_endpoint=endpoint.url, **wanted))
    seen = []
    for now in (0, 1700, 1900, 3800):
        endpoint.answer = (503, "") if now == 3800 else None
        seen.append(asyncio.run(tokens.token()))
    assert seen[0] == seen[1] != seen[2] == seen[3]
    form = {
        "grant_type": ["client_credentials"],
        "scope": ["read write"],
        "audience": ["urn:kafka"],
    }
    assert endpoint.forms == 3 * [form]
    now = 1900 + 3600
    with pytest.raises(Problem, match="HTTP 503"):
        asyncio.run(tokens.token())


def test_a_token_without_a_lifetime_is_fetched_at_each_login(endpoint):
    tokens = Tokens(WorkerSettings(**FLOW, oauth_endpoint=endpoint.url))
    for number, lifetime in enumerate(["", ', "expires_in": null', ', "expires_in": "60"']):
        endpoint.answer = 200, f'{{"access_token": "t{number}"{lifetime}}}'
        assert asyncio.run(tokens.token()) == f"t{number}"
    endpoint.answer = 200, '{"access_token": "t", "expires_in": "soon"}'
    with pytest.raises(Problem, match="an expires_in that is no number"):
        asyncio.run(Tokens(WorkerSettings(**FLOW, oauth_endpoint=endpoint.url)).token())


@pytest.mark.parametrize(
    "answer",
    [(307, ""), (400, MARKER), (200, MARKER), (200, f'{{"access_token": "{MARKER}\\u0001"}}')],
)
def test_a_bad_answer_from_the_endpoint_is_neither_followed_nor_shown(answer, endpoint):
    endpoint.answer = answer
    with pytest.raises(Problem, match="bad login") as raised:
        asyncio.run(Tokens(WorkerSettings(**FLOW, oauth_endpoint=endpoint.url)).token())
    assert len(endpoint.forms) == 1
    assert_no_secret(str(raised.value))
