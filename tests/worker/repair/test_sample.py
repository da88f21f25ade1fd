import csv
import json

import pytest
from msgspec.structs import replace

from tactful.events.codecs import CodecSettings, open_codecs
from tests.events.registry import MockRegistry
from tests.kafka.waiting import PATIENCE
from tests.models.evaluation.fakes import verdict


@pytest.fixture
def registry():
    with MockRegistry() as mock:
        yield mock.url


@pytest.mark.parametrize("format", ["json", "avro"])
def test_a_sample_of_the_verdict_topic_gets_its_text_from_the_posts(
    kafka, topics, tactful, tmp_path, registry, format
):
    page = {"data": [{"id": "a", "text": "first of a page"}, {"id": "b", "text": "second of it"}]}
    posts = [page, {"text": "no id"}, *({"id": n, "text": f"post {n}"} for n in range(2, 9))]
    values = [{"value": json.dumps(post).encode(), "partition": 0} for post in posts]
    kafka.send(topics.input_topic, values)
    url = registry if format == "avro" else None
    _, encode = open_codecs(CodecSettings(schema_registry=url, verdict_format=format), "out")

    def record(id, offset):
        source = {"topic": topics.input_topic, "partition": 0, "offset": offset}
        return {"value": encode(replace(verdict(0.7), id=id, source=source, fields={"likes": 0}))}

    found = [record("b", 0), record("its key", 1), record("3", 3), record("3", 3)]
    lost = [record("past the end", 9), record("another post's place", 4)]
    kafka.send(topics.output_topic, [*found, *lost, {"value": b"[1]"}])

    out = tmp_path / "reviews.csv"
    connection = {"brokers": kafka.brokers, "connect_timeout": PATIENCE, "schema_registry": url}
    result = tactful("sample", topic=topics.output_topic, out=out, **connection)
    assert "passed over 1 records" in result.err and "text of 2 drawn posts" in result.err
    assert result.code == 1
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    texts = sorted((row["id"], row["text"]) for row in rows)
    assert texts == [("3", "post 3"), ("b", "second of it"), ("its key", "no id")]
    assert {(row["label"], row["drawn"], row["fields.likes"]) for row in rows} == {
        ("", "random", "0")
    }
