"""CPU time of each format without the model, at one size and at ten times it.

python -m benchmarks.formats [--quick]    # needs the [registry] extra
"""

import argparse
import json
import tempfile
import time
from functools import partial
from itertools import chain
from pathlib import Path

from confluent_kafka.schema_registry import SchemaRegistryClient

from tactful.events import Reject
from tactful.events.codecs import CodecSettings, open_codecs
from tactful.events.files import read_posts
from tactful.files.spreadsheet import write_table
from tactful.posts import Verdict
from tests.events.registry import MockRegistry, avro_writer, protobuf_writer, record

TEXT = "The ferry was late again this morning, and nobody at the desk could say why"
SCORES = {"OFF": 0.01, "TIN": None, "IND": None, "GRP": None, "OTH": None}


def dumps(event):
    return json.dumps(event).encode()


def as_change(post):
    return dumps({"after": post, "source": {"connector": "postgresql"}, "op": "c"})


def parse_all(parse, values):
    assert not any(isinstance(parse(value), Reject) for value in values)


def read_all(path, count):
    assert sum(isinstance(outcome, list) for _, outcome in read_posts(path)) == count


def record_jobs(posts, url):
    client = SchemaRegistryClient({"url": url})
    with_registry = {"schema_registry": url}
    formats = {
        "plain JSON": (dumps, {}),
        "JSON, two text fields and --only": (
            lambda post: dumps(post | {"title": "Late", "type": "comment"}),
            {"text_field": ["title", "text"], "only": ["type=comment"]},
        ),
        "X v2": (lambda post: dumps({"data": post}), {}),
        "Debezium": (as_change, {}),
        "Avro": (avro_writer(client, record("Post", id="long", text="string")), with_registry),
        "Protobuf": (protobuf_writer(client, "forum.Thread.Comment"), with_registry),
    }
    for name, (write, options) in formats.items():
        parser, _ = open_codecs(CodecSettings(**options), "verdicts")
        values = list(map(write, posts))
        parser.parse(values[0])  # It fetches the schema.
        yield f"Read a record: {name}", partial(parse_all, parser.parse, values)
    verdict = Verdict(1, "1", "scored", "en", "NOT", None, None, SCORES, None, None, "m@1")
    verdicts = [verdict] * len(posts)
    for name in ("json", "avro"):
        _, encode = open_codecs(CodecSettings(**with_registry, verdict_format=name), "verdicts")
        yield f"Write a verdict: {name}", partial(list, map(encode, verdicts))


def file_jobs(posts, folder):
    rows = [list(post.values()) for post in posts]
    for name in ("csv", "xlsx"):
        path = folder / f"posts.{name}"
        write_table(path, ["id", "text"], [])  # It imports the writer.
        yield f"Write a row: {name}", partial(write_table, path, ["id", "text"], rows)
    (folder / "posts.jsonl").write_bytes(b"\n".join(map(dumps, posts)))
    (folder / "posts.json").write_text(json.dumps(posts, indent=2))
    for name in ("jsonl", "json", "csv", "xlsx"):
        yield f"Read a row: {name}", partial(read_all, folder / f"posts.{name}", len(posts))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes")
    sizes = (500, 5_000) if parser.parse_args().quick else (5_000, 50_000)
    times = {}
    with MockRegistry() as registry, tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            posts = [{"id": number, "text": f"{TEXT} {number}"} for number in range(size)]
            for name, job in chain(
                record_jobs(posts, registry.url), file_jobs(posts, Path(folder))
            ):
                started = time.process_time()
                job()
                each = 1e6 * (time.process_time() - started) / size
                times.setdefault(name, []).append(f"{each:.1f}")
    rows = [["CPU µs each", *(f"{size:,} posts" for size in sizes)], ["---"] * 3]
    for row in rows + [[name, *each] for name, each in times.items()]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
