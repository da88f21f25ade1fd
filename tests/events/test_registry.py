"""Avro and Protobuf. With TEST_SCHEMA_REGISTRY=URL, the tests of formats use that registry."""

import base64
import json
import os
import ssl
import sys
import uuid
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest
import trustme
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import fields, replace

from tactful.errors import UsageError
from tactful.events import RegistryError, Reject, Skip
from tactful.events.codecs import CodecSettings, connect_registry, open_codecs
from tactful.events.registry import client as connection
from tactful.posts import Post, Verdict
from tests.events.registry import MockRegistry, avro_writer, protobuf_writer, record
from tests.events.test_schemas import FULL_VERDICT, VERDICT

COMMENT = record("Comment", id="long", text="string")
UNKNOWN = b"\0\x7f\0\0\x01\x02\x0csecret"


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setitem(connection._PATIENCE, "retries.wait.ms", 1)
    for name in list(os.environ):
        if name.startswith("TACTFUL_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def mock():
    with MockRegistry() as registry:
        yield registry


@pytest.fixture
def url(mock):
    return os.environ.get("TEST_SCHEMA_REGISTRY") or mock.url


def client_of(url):
    return SchemaRegistryClient({"url": url})


def parser(url, **options):
    return open_codecs(CodecSettings(schema_registry=url, **options), "out")[0].parse


def test_each_avro_record_is_read_by_the_schema_that_wrote_it(url):
    author = record("Author", id={"type": "string", "logicalType": "uuid"})
    time = {"type": "long", "logicalType": "timestamp-millis"}
    newer = record("Comment", id="long", body=["null", "string"], author="Author", at=time)
    who, when = uuid.uuid4(), datetime(2026, 3, 3, tzinfo=UTC)
    old = avro_writer(client_of(url), COMMENT)({"id": 2**62, "text": "old"})
    new = avro_writer(client_of(url), newer, author)(
        {"id": 2, "body": "νέο", "author": {"id": who}, "at": when}
    )
    parse = parser(url, text_field=["text", "body"], keep_field=["author.id", "at"])
    assert parse(old) == [Post("old", str(2**62), None, {"author.id": None, "at": None})]
    assert parse(new) == [
        Post("νέο", "2", None, {"author.id": str(who), "at": "2026-03-03T00:00:00Z"})
    ]


def test_protobuf_with_imports_and_nested_messages(url):
    comment = protobuf_writer(client_of(url), "forum.Thread.Comment")
    like = protobuf_writer(client_of(url), "forum.Like")({"kind": "like"})
    value = comment(
        {"id": 2**62, "text": "hi", "author": {"user_name": "ann"}, "at": {"seconds": 60}}
    )
    parse = parser(url, keep_field=["at"], only=["author.user_name=ann"])
    assert parse(value) == [Post("hi", str(2**62), None, {"at": "1970-01-01T00:01:00Z"})]
    assert parse(like) == Skip("filtered")
    assert parser(url)(comment({"id": 1})) == [Post("", "1")]


def test_json_is_still_read_with_or_without_a_schema(url):
    schema = Schema('{"$schema": "http://json-schema.org/draft-07/schema#"}', "JSON")
    schema_id = client_of(url).register_schema(uuid.uuid4().hex, schema)
    parse, value = parser(url), b'{"text": "hi", "more": 1}'
    assert parse(value) == parse(b"\0" + schema_id.to_bytes(4) + value) == [Post("hi")]
    assert parse(None) == Skip("tombstone")


def test_an_unknown_schema_id_is_a_reject(url):
    assert parser(url)(UNKNOWN).reason == "unknown_schema"


def test_avro_verdicts_are_read_by_confluents_deserialiser(url):
    avro, topic = CodecSettings(schema_registry=url, verdict_format="avro"), uuid.uuid4().hex
    encode, decode = open_codecs(avro, topic)[1], AvroDeserializer(client_of(url))
    assert {field.name for field in fields(Verdict)} <= decode(encode(VERDICT)).keys()
    for verdict in (VERDICT, replace(FULL_VERDICT, categories={"threat": 0.93}, flags=["threat"])):
        read = decode(encode(verdict))
        read["fields"] = json.loads(read["fields"] or "null")
        assert read == dict.fromkeys(read) | verdict.to_dict()
    assert open_codecs(avro, topic)[1](VERDICT) == encode(VERDICT)


def test_a_damaged_record_is_a_reject_that_quotes_nothing(mock):
    post = {"id": 1, "text": "secret"}
    values = [
        avro_writer(client_of(mock.url), COMMENT)(post),
        protobuf_writer(client_of(mock.url), "forum.Thread.Comment")(post),
    ]
    parse = parser(mock.url)
    assert [parse(value[:-1]).reason for value in values] == ["schema_mismatch"] * 2

    @settings(derandomize=True, deadline=None, database=None, max_examples=300)
    @given(st.sampled_from(values), st.integers(5, 16), st.integers(0, 4), st.binary(max_size=6))
    def check(value, start, removed, inserted):
        outcome = parse(value[:start] + inserted + value[start + removed :])
        assert "secret" not in outcome.detail if isinstance(outcome, Reject) else outcome

    check()


def test_the_registry_is_asked_once_for_each_id(mock):
    value, parse = (
        avro_writer(client_of(mock.url), COMMENT)({"id": 1, "text": "hi"}),
        parser(mock.url),
    )
    mock.requests.clear()
    assert [type(parse(one)) for one in [value, UNKNOWN] * 3] == [list, Reject] * 3
    assert len(mock.requests) == 2


@pytest.mark.parametrize(
    "failure",
    [
        (503, {}),
        (403, {"error_code": 40301}),
        (404, b"no such route"),
        (200, b"<html>"),
        (200, {}),
        None,
    ],
    ids=str,
)
def test_a_failing_registry_blames_no_record(mock, failure):
    parse, mock.failure = parser(mock.url), failure
    if failure is None:
        mock.__exit__()
    with pytest.raises(RegistryError, match=mock.url):
        parse(UNKNOWN)


def test_nor_does_one_that_fails_between_a_schema_and_its_reference(mock):
    write = avro_writer(client_of(mock.url), record("Thread", first="Comment"), COMMENT)
    value = write({"first": {"id": 1, "text": "hi"}})
    parse, answer = parser(mock.url, text_field=["first.text"]), mock.answer

    def answer_once(*request):
        mock.failure = (500, {})
        return answer(*request)

    mock.answer = answer_once
    with pytest.raises(RegistryError, match="refers to"):
        parse(value)
    mock.answer, mock.failure = answer, None
    assert parse(value) == [Post("hi")]


def test_login_from_the_environment_or_a_file(mock, monkeypatch, tmp_path):
    mock.login = "Basic " + base64.b64encode(b"key:sec:ret").decode()
    login = {"schema_registry": mock.url, "schema_registry_username": "key"}
    (tmp_path / "password").write_text("sec:ret\n")
    connect_registry(CodecSettings(**login, schema_registry_password_file=tmp_path / "password"))
    monkeypatch.setenv("TACTFUL_SCHEMA_REGISTRY_PASSWORD", "sec:ret")
    connect_registry(CodecSettings(**login))
    monkeypatch.setenv("TACTFUL_SCHEMA_REGISTRY_PASSWORD", "wrong-secret")
    with pytest.raises(RegistryError, match="refused the login") as raised:
        connect_registry(CodecSettings(**login))
    assert "secret" not in str(raised.value)
    with pytest.raises(ValueError, match="would show in `ps`") as raised:
        CodecSettings(schema_registry=mock.url.replace("//", "//key:secret@"))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "left_out", "cause"),
    [
        ("127.0.0.1", None, None),
        ("127.0.0.1", "schema_registry_ca_file", "--schema-registry-ca-file"),
        ("127.0.0.1", "schema_registry_cert_file", "could not be reached"),
        ("another.example", None, "mismatch"),
    ],
)
def test_tls_checks_both_sides(tmp_path, host, left_out, cause):
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(server)
    authority.configure_trust(server)
    server.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("worker").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own")
    files = {
        "schema_registry_ca_file": tmp_path / "ca",
        "schema_registry_cert_file": tmp_path / "own",
    }
    files.pop(left_out, None)
    with MockRegistry(server) as registry:
        with pytest.raises(RegistryError, match=cause) if cause else nullcontext():
            connect_registry(CodecSettings(schema_registry=registry.url, **files))
        assert bool(registry.requests) == (cause is None)


def test_without_the_extra_the_error_names_it(mock, monkeypatch):
    monkeypatch.setitem(sys.modules, "tactful.events.registry.decoder", None)
    with pytest.raises(UsageError, match=r"\[registry\] extra"):
        parser(mock.url)
