from tactful.models.bundles.folder import Bundle
from tests.kafka.client import post
from tests.models.training.tiny import labelled, train, write_rows


def test_a_worker_serves_danish_with_a_bilstm_and_german_as_a_sixth_language(
    bilstm, moderator, kafka, topics, start_worker, tmp_path
):
    danish = bilstm("a", "da")
    data = write_rows(tmp_path / "de.jsonl", labelled("de", 300))
    german = train("attn-bilstm", data=data, out=tmp_path / "german", width=16, learning_rate=0.03)
    rows = labelled("da", 2, seed=9) + labelled("de", 2, seed=9)
    texts = [*(row["text"] for row in rows), "you are a stupid fucking idiot"]
    assert moderator.moderate(texts)[2].status == "unsupported_language"

    kafka.send(topics.input_topic, [post(str(at), text) for at, text in enumerate(texts)])
    routes = {"TACTFUL_ROUTE": f"da={danish},de={german}"}
    worker = start_worker(kafka, topics, stand_in=None, env=routes, threads=1)
    kafka.wait_until_caught_up(topics, worker)
    verdicts = sorted(kafka.verdicts(topics), key=lambda verdict: verdict["id"])
    assert [(v["language"], v["offense"], v["model"]) for v in verdicts] == [
        ("da", "OFF", Bundle.open(danish).id),
        ("da", "NOT", Bundle.open(danish).id),
        ("de", "OFF", Bundle.open(german).id),
        ("de", "NOT", Bundle.open(german).id),
        ("en", "OFF", moderator.model_id),
    ]
    assert worker.stop() == 0
