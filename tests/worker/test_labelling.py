"""What comes out of the worker for what goes in, on real Kafka."""

import json
import re
import socket
from collections import defaultdict
from contextlib import closing

from aiokafka.partitioner import murmur2

from tests.events.cases import CASES, record_of
from tests.kafka.client import Audit, Topics, post
from tests.kafka.waiting import free_port, wait_for


def test_the_default_model_labels_posts_through_the_real_command(kafka, topics, start_worker):
    texts = {
        "rude": "@USER you are a stupid fucking idiot",
        "kind": "Thank you for the lovely flowers, they made my day",
        "greek": "Καλημέρα σε όλους, ο καιρός είναι υπέροχος σήμερα",
        "finnish": "Huomenna lähdemme vuorille lasten ja koiran kanssa aikaisin aamulla",
        "blank": " ",
    }
    kafka.send(topics.input_topic, [post(id, text) for id, text in texts.items()])
    worker = start_worker(kafka, topics, stand_in=None)
    kafka.wait_until_caught_up(topics, worker)

    verdicts = {verdict["id"]: verdict for verdict in kafka.verdicts(topics)}
    assert {id: (v["status"], v["offense"]) for id, v in verdicts.items()} == {
        "rude": ("scored", "OFF"),
        "kind": ("scored", "NOT"),
        "greek": ("scored", "NOT"),
        "finnish": ("unsupported_language", None),
        "blank": ("empty", None),
    }
    assert list(verdicts["rude"]) == [
        *("schema", "id", "status", "language", "offense", "targeting", "target"),
        *("scores", "categories", "flags", "model", "source"),
    ]
    assert worker.metric("tactful_model_info", model=verdicts["rude"]["model"]) == 1
    assert worker.metric("tactful_posts_total", language="other", label="none") == 2
    assert worker.metric("tactful_flags_total", category="insult") == 1
    assert worker.metric("tactful_policy_info", policy="none") == 1
    for stage in ("clean", "detect", "normalize", "tokenize", "classify"):
        assert worker.metric("tactful_stage_seconds_count", stage=stage) > 0
    assert worker.stop() == 0


def test_an_idle_worker_follows_its_policy_and_reports_a_broken_one(
    kafka, topics, start_worker, tmp_path
):
    policy, text = tmp_path / "house.json", "Thank you for the lovely flowers, they made my day"

    def deny(term):
        (draft := tmp_path / "draft").write_text(
            json.dumps({"format_version": 2, "terms": {"deny": [term]}})
        )
        draft.replace(policy)

    def judge(id):
        kafka.send(topics.input_topic, [post(id, text)])
        kafka.wait_until_caught_up(topics, worker)
        return next(verdict for verdict in kafka.verdicts(topics) if verdict["id"] == id)

    deny("tulips")
    worker = start_worker(kafka, topics, stand_in=None, policy=policy)
    before = judge("before")
    policy.write_text("{")
    worker.wait_until(lambda: worker.metric("tactful_policy_broken") == 1, "the broken policy")
    assert worker.metric("tactful_policy_info", policy=before["policy"]) == 1
    worker.wait_until(lambda: f"keeping policy {before['policy']}" in worker.log, "the reason")

    deny("flowers")
    worker.wait_until(lambda: worker.metric("tactful_policy_broken") == 0, "the new policy")
    after = judge("after")
    assert (before["offense"], after["offense"]) == ("NOT", "OFF")
    assert worker.metric("tactful_policy_info", policy=before["policy"]) is None
    assert worker.metric("tactful_policy_info", policy=after["policy"]) == 1
    assert worker.metric("tactful_actions_total", action=after["action"]) == 1
    assert "flowers" not in worker.log + worker.get("/metrics")[1]


def test_every_record_is_exactly_one_of_verdicts_a_skip_or_a_dead_letter(
    kafka, topics, start_worker
):
    records = [{"key": case["case"], "value": record_of(case)} for case in CASES]
    kafka.send(topics.input_topic, records)
    worker = start_worker(kafka, topics)
    kafka.wait_until_caught_up(topics, worker)

    names = {(r.partition(), r.offset()): r.key().decode() for r in kafka.read(topics.input_topic)}
    sources = [verdict["source"] for verdict in kafka.verdicts(topics)]
    labelled = {names[source["partition"], source["offset"]] for source in sources}
    dead = {record.key().decode() for record in kafka.read(topics.dead_letter_topic)}
    skipped = {case["case"] for case in CASES if case["expect"].get("outcome") == "skip"}
    assert dead == {
        case["case"] for case in CASES if case["expect"].get("outcome") == "dead_letter"
    }
    assert labelled == {case["case"] for case in CASES} - dead - skipped
    assert worker.metric("tactful_skips_total") == len(skipped) > 0
    assert worker.metric("tactful_dead_letters_total") == len(dead) > 0
    assert worker.metric("tactful_records_total") == len(CASES)


def test_keys_ids_headers_and_sources(kafka, topics, start_worker):
    trace = [("traceparent", b"00-ab-cd-01"), ("X-B3-TraceId", b"ab")]
    records = [
        {"key": b"author", "value": post("1"), "headers": [*trace, ("cookie", b"private")]},
        {"value": post(2**63 + 1)},
        {"key": b"by-key", "value": b'{"text": "no id"}'},
        {"value": b'{"text": "no id and no key"}'},
        {"key": b"\x00\xff", "value": b'{"text": "a binary key"}'},
    ]
    kafka.send(topics.input_topic, [record | {"partition": 1} for record in records])
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics, include_text=True))

    output = [(json.loads(record.value()), record) for record in kafka.read(topics.output_topic)]
    output.sort(key=lambda pair: pair[0]["source"]["offset"])
    position = f"{topics.input_topic}:1:3"
    assert [(verdict["id"], record.key()) for verdict, record in output] == [
        ("1", b"author"),
        ("9223372036854775809", b"9223372036854775809"),
        ("by-key", b"by-key"),
        (position, position.encode()),
        ("\x00\\xff", b"\x00\xff"),
    ]
    assert output[0][1].headers() == trace
    assert output[2][0]["source"] == {"topic": topics.input_topic, "partition": 1, "offset": 2}
    assert output[2][0]["text"] == "no id"


def test_verdicts_with_one_key_share_a_partition_and_keep_their_order(kafka, start_worker):
    # The small limit makes the broker refuse the first batches, which must not disturb the order.
    topics = kafka.create_topics(output={"max.message.bytes": "10000"})
    records = [{"key": f"user-{n % 50}", "value": post(str(n))} for n in range(10_000)]
    kafka.send(topics.input_topic, records)
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics))

    by_key = defaultdict(list)
    for record in kafka.stream(topics.output_topic):
        assert record.partition() == (murmur2(record.key()) & 0x7FFFFFFF) % 3
        by_key[record.key()].append(int(json.loads(record.value())["id"]))
    assert by_key == {b"user-%d" % n: list(range(n, 10_000, 50)) for n in range(50)}


def test_every_codec_is_read(kafka, topics, start_worker):
    ids = []
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        ids += kafka.send_posts(topics.input_topic, 2000, codec, **{"compression.type": codec})
    kafka.wait_until_caught_up(topics, start_worker(kafka, topics, compression="zstd"))
    assert kafka.audit(topics, ids) == Audit(set(), set(), 0)


def test_a_batch_is_one_post_when_idle_and_full_under_load(kafka, topics, start_worker):
    worker = start_worker(kafka, topics, batch_size=128)
    for sent in range(1, 4):
        kafka.send(topics.input_topic, [post(f"alone-{sent}")])
        worker.wait_until(lambda n=sent: worker.metric("tactful_records_total") == n, "a verdict")
    assert worker.metric("tactful_batch_size_posts_bucket", le="1.0") == 3
    assert worker.stop() == 0

    kafka.send_posts(topics.input_topic, 20_000)
    worker = start_worker(kafka, topics, batch_size=128)
    kafka.wait_until_caught_up(topics, worker)
    batches = worker.metric("tactful_batch_size_posts_count")
    assert worker.metric("tactful_batch_size_posts_bucket", le="128.0") == batches
    assert 20_000 / batches > 100


def test_metrics_start_at_zero_and_follow_the_work(kafka, topics, start_worker, tmp_path):
    gate = tmp_path / "gate"
    worker = start_worker(kafka, topics, stand_in={"gate": str(gate)}).wait_until_ready()
    assert worker.metric("tactful_posts_total", language="da", label="OFF") == 0
    assert worker.metric("tactful_dead_letters_total", reason="invalid_json") == 0

    posts = [post("1", "idiot", lang="da"), post("2"), post("3", lang="tlh")]
    kafka.send(topics.input_topic, [{"value": value, "timestamp": 1000} for value in posts])
    worker.wait_until(lambda: worker.metric("tactful_consumer_lag_records") == 3, "lag")
    worker.wait_until(lambda: worker.metric("tactful_oldest_waiting_age_seconds") > 1e9, "age")

    gate.touch()
    worker.wait_until(lambda: worker.metric("tactful_consumer_lag_records") == 0, "no lag")
    worker.wait_until(lambda: worker.metric("tactful_oldest_waiting_age_seconds") == 0, "no age")
    assert worker.metric("tactful_posts_total", language="da", label="OFF") == 1
    assert worker.metric("tactful_posts_total", language="other", label="NOT") == 1
    assert worker.metric("tactful_off_score_bucket", language="da", le="0.9") == 0
    assert worker.metric("tactful_off_score_bucket", language="da", le="1.0") == 1
    assert worker.metric("tactful_latency_seconds_count") == 3
    assert worker.get("/healthz") == (200, "ok\n")
    names = re.findall(r"^# TYPE (\S+)", worker.get("/metrics")[1], re.MULTILINE)
    assert {name.partition("_")[0] for name in names} == {"tactful"}


def test_missing_topics_are_created(kafka, start_worker):
    topics = Topics.unique()
    start_worker(kafka, topics, topic_partitions=2).wait_until_ready()
    for topic in (topics.input_topic, topics.output_topic, topics.dead_letter_topic):
        assert kafka.end_offsets(topic) == {0: 0, 1: 0}


def test_a_topic_that_cannot_be_created_is_named(kafka, topics, start_worker):
    # Kafka refuses a name that differs from an existing one only in "." and "_".
    impossible = topics.output_topic.replace(".", "_")
    worker = start_worker(kafka, topics, output_topic=impossible)
    assert worker.wait() == 1
    assert f"topic {impossible} does not exist" in worker.log


def test_a_group_that_shuts_the_worker_out_exits_1_with_the_reason(kafka, topics, start_worker):
    foreign = {"group.id": topics.group, "partition.assignment.strategy": "range"}
    with closing(kafka.consumer(**foreign)) as other:
        other.subscribe([topics.input_topic])
        wait_for(lambda: other.poll(0.1) or other.assignment(), "the other consumer")
        worker = start_worker(kafka, topics, stall_timeout=600)
        assert worker.wait() == 1
    assert "InconsistentGroupProtocol" in worker.log.splitlines()[-1]


def test_end_offsets_bound_the_work(kafka, topics, start_worker):
    records = [{"value": post(f"{p}-{n}"), "partition": p} for p in range(3) for n in range(500)]
    kafka.send(topics.input_topic, records)
    assert start_worker(kafka, topics, stand_in={"end_offsets": [500, 123]}).wait() == 0
    wanted = [f"0-{n}" for n in range(500)] + [f"1-{n}" for n in range(123)]
    assert kafka.audit(topics, wanted) == Audit(set(), set(), 0)


class Nowhere:
    brokers = f"127.0.0.1:{free_port()}"


def test_unreachable_brokers_are_named(start_worker):
    worker = start_worker(Nowhere, Topics.unique(), connect_timeout=1)
    assert worker.wait() == 1
    assert Nowhere.brokers in worker.log.splitlines()[-1]
    assert "Traceback" not in worker.log


def test_sigterm_while_starting_is_a_clean_stop(start_worker):
    worker = start_worker(Nowhere, Topics.unique(), connect_timeout=600)
    worker.wait_until(lambda: "loaded model" in worker.log, "the model")
    assert worker.get("/readyz") == (503, "starting\n")
    assert worker.stop() == 0


def test_a_metrics_port_that_is_taken_is_named(start_worker):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        worker = start_worker(Nowhere, Topics.unique(), metrics_port=port)
        assert worker.wait() == 1
    assert f"cannot serve metrics on 127.0.0.1:{port}" in worker.log
