"""The worker and the doctor on real listeners and ACLs. One file, so that one broker serves it."""

import asyncio
import os
import time

import pytest

from tactful.worker.kafka.checks.problems import Problem
from tactful.worker.kafka.checks.rights import describe_topic
from tactful.worker.kafka.publisher import Publisher
from tactful.worker.kafka.topics import ensure_topics
from tactful.worker.repair import doctor as checkup
from tactful.worker.security.connectivity import connect_to_cluster
from tactful.worker.settings import WorkerSettings
from tests.kafka.client import Topics
from tests.kafka.waiting import PATIENCE, free_port
from tests.worker.security.secured import (
    MARKER,
    PASSWORD,
    SESSION_SECONDS,
    USER,
    Certificates,
    TokenEndpoint,
    assert_no_secret,
    secured_kafka,
    token,
    worker_rights,
)

WAYS = [
    *("TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
    *("token", "flow", "named plaintext"),
]
WITHOUT_TLS = {"security_protocol": "SASL_PLAINTEXT", "ssl_ca_file": None}


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with secured_kafka(tmp_path_factory.mktemp("certificates")) as kafka:
        yield kafka


@pytest.fixture
def topics(kafka):
    topics = kafka.create_topics(partitions=1)
    kafka.allow(worker_rights(topics))
    return topics


@pytest.fixture
def endpoint(kafka):
    with TokenEndpoint(kafka.certificates.issue("endpoint")) as endpoint:
        yield endpoint


@pytest.fixture
def file(tmp_path):
    def write(text, name="secret"):
        (tmp_path / "new").write_text(f"{text}\n")
        return (tmp_path / "new").replace(tmp_path / name)

    return write


@pytest.fixture
def doctor(tactful, monkeypatch):
    """The doctor's result for the cluster alone."""
    monkeypatch.setattr(checkup, "check_model", lambda settings: [])

    def run(topics, **settings):
        settings = topics.settings() | settings
        result = tactful("doctor", connect_timeout=PATIENCE, log_level="debug", **settings)
        assert_no_secret(result.out + result.err)
        assert "Traceback" not in result.err
        return result

    return run


def tls(kafka, listener):
    return {"brokers": kafka.address(listener), "ssl_ca_file": kafka.certificates.ca}


def login(kafka, password_file, mechanism="SCRAM-SHA-512", listener="LOGIN"):
    return tls(kafka, listener) | {
        "sasl_mechanism": mechanism,
        "sasl_username": USER,
        "sasl_password_file": password_file,
    }


def flow(kafka, endpoint, secret_file, listener="LOGIN"):
    return tls(kafka, listener) | {
        "oauth_endpoint": endpoint.url,
        "oauth_client_id": USER,
        "oauth_client_secret_file": secret_file,
        "oauth_ca_file": kafka.certificates.ca,
    }


def failures(result):
    assert result.code == 1
    return [line.removeprefix("FAIL ") for line in result.out.splitlines() if line[:4] == "FAIL"]


@pytest.fixture
def settings(request, kafka, endpoint, file, monkeypatch):
    """The flags for the way to connect that the test names. Secrets go in files or variables."""
    way = request.param
    if way == "TLS":
        return tls(kafka, "TLS")
    if way == "mutual TLS":
        monkeypatch.setenv("TACTFUL_SSL_KEY_PASSWORD", PASSWORD)
        identity = kafka.certificates.issue(USER, password=PASSWORD)
        return tls(kafka, "MUTUAL") | {"ssl_cert_file": identity}
    if way == "token":
        return tls(kafka, "LOGIN") | {"oauth_token_file": file(token())}
    if way == "flow":
        return flow(kafka, endpoint, file(PASSWORD)) | {"oauth_extension": "cluster=one"}
    if way == "named plaintext":
        return login(kafka, file(PASSWORD), "PLAIN", "BARE") | WITHOUT_TLS
    monkeypatch.setenv("TACTFUL_SASL_PASSWORD", PASSWORD)
    return login(kafka, None, way)


# OAUTHBEARER has its workers in the two tests of sessions.
@pytest.mark.parametrize(
    "settings", ["mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], indirect=True
)
def test_a_worker_with_only_read_and_write_labels_and_shows_no_secret(
    settings, kafka, topics, start_worker
):
    env = {name: value for name, value in os.environ.items() if name.startswith("TACTFUL_")}
    ids = kafka.send_posts(topics.input_topic, 20)
    kafka.send(topics.input_topic, [b"not json"])
    worker = start_worker(
        kafka, topics, env=env, log_level="debug", connect_timeout=PATIENCE, **settings
    )
    kafka.wait_until_caught_up(topics, worker)
    metrics = worker.get("/metrics")[1]
    assert worker.stop() == 0
    kafka.audit(topics, ids).check()
    assert kafka.count(topics.dead_letter_topic) == 1
    assert "tactful_posts_total" in metrics
    assert_no_secret(worker.log + metrics)


def test_a_worker_outlives_its_sessions_and_its_tokens(kafka, topics, endpoint, file, start_worker):
    endpoint.lifetime = 2 * SESSION_SECONDS
    settings = flow(kafka, endpoint, file(PASSWORD), "BRIEF") | {"log_level": "debug"}
    worker = start_worker(kafka, topics, session_timeout=60, connect_timeout=PATIENCE, **settings)
    worker.wait_until_ready()
    ids, end = [], time.monotonic() + 2.1 * SESSION_SECONDS
    while time.monotonic() < end:
        ids += kafka.send_posts(topics.input_topic, 50, prefix=f"{len(ids)}-")
        time.sleep(0.2)
    kafka.wait_until_caught_up(topics, worker)
    assert kafka.audit(topics, ids).check().duplicates == 0
    assert worker.metric("tactful_rebalances_total") == 1
    assert_no_secret(worker.log)


def test_a_connection_renews_its_session_and_reads_a_rotated_password(kafka, topics, file):
    """Without a renewal the broker drops the connection, which no retry hides here."""
    kafka.set_password("rotating", PASSWORD)
    kafka.allow(worker_rights(topics), user="rotating")
    options = login(kafka, file(PASSWORD), listener="BRIEF") | {"sasl_username": "rotating"}
    settings = WorkerSettings(**options, connect_timeout=PATIENCE)

    async def ask_across_a_rotation():
        async with connect_to_cluster(settings) as broker:
            kafka.set_password("rotating", f"{MARKER}-new")
            kafka.settle()
            file(f"{MARKER}-new")
            await asyncio.sleep(SESSION_SECONDS + 0.2)
            return await asyncio.gather(
                *(describe_topic(broker.send, topics.input_topic) for _ in "abc")
            )

    assert [topic.partitions for topic in asyncio.run(ask_across_a_rotation())] == [1, 1, 1]


def test_a_worker_whose_login_is_withdrawn_exits_1(kafka, topics, file, start_worker):
    settings = tls(kafka, "BRIEF") | {"oauth_token_file": file(token()), "log_level": "debug"}
    worker = start_worker(kafka, topics, stall_timeout=8, connect_timeout=PATIENCE, **settings)
    ids = kafka.send_posts(topics.input_topic, 5)
    kafka.wait_until_caught_up(topics, worker)
    kafka.audit(topics, ids).check()
    file(token(-3600))
    assert worker.wait() == 1
    assert "cannot log in" in worker.log
    assert_no_secret(worker.log)


def test_a_wrong_password_ends_the_worker_at_once(kafka, topics, file, start_worker):
    settings = login(kafka, file(f"{MARKER}-wrong"), "PLAIN")
    worker = start_worker(kafka, topics, log_level="debug", connect_timeout=3600, **settings)
    assert worker.wait() == 1
    assert worker.log.splitlines()[-1].startswith("tactful: bad login: ")
    assert "Traceback" not in worker.log
    assert_no_secret(worker.log)


@pytest.mark.parametrize("settings", WAYS, indirect=True)
def test_the_doctor_passes_each_way_to_connect_and_changes_nothing(settings, kafka, topics, doctor):
    result = doctor(topics, **settings)
    assert result.code == 0
    lines = result.out.splitlines()
    if settings["brokers"] != kafka.address("TLS"):  # There, the client is a superuser.
        assert lines.pop(4).startswith(f"warn cannot tell if topic {topics.output_topic} is comp")
    assert [line.split()[:2] for line in lines] == [
        ["ok", what] for what in ("broker", "topic", "topic", "topic", "group")
    ]
    assert "does not say" not in result.out
    assert kafka.count(topics.output_topic) == kafka.count(topics.dead_letter_topic) == 0
    groups = kafka.admin.list_consumer_groups().result(PATIENCE).valid
    assert topics.group not in [group.group_id for group in groups]


FAULTS = {
    "nothing listens": ("unreachable broker", "--brokers"),
    "wrong advertised address": ("unreachable broker", "advertised.listeners"),
    "plaintext to TLS": ("wrong protocol", "--security-protocol SSL"),
    "TLS to plaintext": ("wrong protocol", "--security-protocol PLAINTEXT"),
    "login to a listener without": ("wrong protocol", "takes no login"),
    "unknown authority": ("bad certificate", "--ssl-ca-file"),
    "expired certificate": ("bad certificate", "Renew"),
    "other host's certificate": ("bad certificate", "a name in its certificate"),
    "no client certificate": ("bad certificate", "want a client certificate"),
    "stranger's client certificate": ("bad certificate", "refuses the client certificate"),
    "no login": ("bad login", "--sasl-mechanism"),
    "wrong PLAIN password": ("bad login", "TACTFUL_SASL_PASSWORD"),
    "wrong SCRAM password": ("bad login", "TACTFUL_SASL_PASSWORD"),
    "other mechanism": ("bad login", "one of: PLAIN."),
    "expired token": ("bad login", "refuses the token"),
    "wrong client secret": ("bad login", "HTTP 401"),
    "unknown endpoint": ("bad certificate", "--oauth-ca-file"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_doctor_and_the_worker_name_why_there_is_no_connection(
    fault, kafka, doctor, endpoint, file, tmp_path
):
    right, wrong = file(PASSWORD, "right"), file(f"{MARKER}-wrong", "wrong")
    stranger = Certificates(tmp_path)
    settings = {
        "nothing listens": {"brokers": f"127.0.0.1:{free_port()}"},
        "wrong advertised address": {"brokers": kafka.address("ASTRAY")},
        "plaintext to TLS": {"brokers": kafka.address("TLS")},
        "TLS to plaintext": tls(kafka, "PLAINTEXT"),
        "login to a listener without": login(kafka, right, listener="TLS"),
        "unknown authority": {"brokers": kafka.address("TLS"), "security_protocol": "SSL"},
        "expired certificate": tls(kafka, "EXPIRED"),
        "other host's certificate": tls(kafka, "MISNAMED"),
        "no client certificate": tls(kafka, "MUTUAL"),
        "stranger's client certificate": tls(kafka, "MUTUAL")
        | {"ssl_cert_file": stranger.issue(USER)},
        "no login": tls(kafka, "LOGIN"),
        "wrong PLAIN password": login(kafka, wrong, "PLAIN"),
        "wrong SCRAM password": login(kafka, wrong),
        "other mechanism": login(kafka, right, listener="BARE") | WITHOUT_TLS,
        "expired token": tls(kafka, "LOGIN") | {"oauth_token_file": file(token(-3600))},
        "wrong client secret": flow(kafka, endpoint, wrong),
        "unknown endpoint": flow(kafka, endpoint, right) | {"oauth_ca_file": stranger.ca},
    }[fault]
    cause, remedy = FAULTS[fault]
    line, *_ = failures(doctor(Topics.unique(), **settings))
    assert line.startswith(f"{cause}: ")
    assert remedy in line
    assert start_up_error(**settings) == line


def start_up_error(**settings):
    """What a worker says at its start. It tries once, and longer if this machine was too slow."""
    for seconds in (1, 20):
        with pytest.raises(Problem) as raised:
            asyncio.run(ensure_topics(WorkerSettings(**settings, connect_timeout=seconds)))
        if "no answer in time" not in str(raised.value):
            break
    return str(raised.value)


@pytest.mark.parametrize("lacking", range(4))
def test_the_doctor_and_the_worker_name_a_missing_right(lacking, kafka, doctor, file):
    topics = kafka.create_topics(partitions=1)
    rights = worker_rights(topics)
    kind, name, operation = rights[lacking]
    rights[lacking] = kind, name, "DESCRIBE"
    kafka.allow(rights)
    settings = login(kafka, file(PASSWORD))
    [line] = failures(doctor(topics, **settings))
    assert line.startswith(f"missing right: this login lacks {operation.title()} on ")
    assert f"{kind.lower()} {name}." in line
    assert start_up_error(**topics.settings(), **settings) == line


def test_no_write_stalls_on_a_broker_that_hangs_up_at_large_requests(kafka):
    topic = kafka.create_topics(partitions=8).output_topic
    rows = [(b"%d" % number, b"x" * 5000, []) for number in range(1000)]
    # The topic would take the first, but no request can carry it.
    rows[400], rows[600] = (b"400", b"x" * 1_047_000, []), (b"600", b"x" * 1_040_000, [])

    async def write():
        publisher = Publisher(WorkerSettings(brokers=kafka.brokers))
        await publisher.start()
        too_large = await asyncio.wait_for(publisher.write(topic, rows), PATIENCE)
        await publisher.stop()
        return too_large

    assert asyncio.run(write()) == [400]
    assert sorted(int(one.key()) for one in kafka.read(topic)) == [*range(400), *range(401, 1000)]


def test_a_hidden_topic_is_told_from_a_missing_one(kafka, topics, doctor, file):
    kafka.allow([("TOPIC", missing := f"{topics.group}.missing", "WRITE")])
    hidden = kafka.create_topics(partitions=1).input_topic
    settings = login(kafka, file(PASSWORD))
    first, second = failures(doctor(topics, input_topic=hidden, output_topic=missing, **settings))
    assert first.startswith(f"missing right: this login lacks Read and Describe on topic {hidden}")
    assert second.startswith(f"missing topic: topic {missing} does not exist")
    error = start_up_error(**topics.settings() | {"output_topic": missing}, **settings)
    assert error.startswith(second)


def test_repairs_need_only_the_rights_that_the_docs_name(
    kafka, topics, file, tactful, start_command
):
    ids = kafka.send_posts(topics.input_topic, 5)
    kafka.send(topics.input_topic, [b"not json"])
    settings = login(kafka, file(PASSWORD)) | {"connect_timeout": PATIENCE}
    refused = tactful("backfill", **topics.settings(), **settings)
    assert (refused.code, f"Read on group {topics.group}.backfill." in refused.err) == (1, True)
    kafka.allow([("GROUP", f"{topics.group}.backfill.*", "READ")])
    assert start_command("backfill", **topics.settings(), **settings).finish().code == 0
    kafka.audit(topics, ids).check()

    settings |= {"input_topic": topics.input_topic, "dead_letter_topic": topics.dead_letter_topic}
    kafka.allow([("TOPIC", topics.dead_letter_topic, "READ")])
    assert len(tactful("dead-letters", **settings).lines) == 1
    refused = tactful("dead-letters", "replay", **settings)
    assert (refused.code, f"Write on topic {topics.input_topic}" in refused.err) == (1, True)
    kafka.allow([("TOPIC", topics.input_topic, "WRITE")])
    assert tactful("dead-letters", "replay", **settings).lines[0]["state"] == "replayed"
