from tactful.models.bundles.folder import Bundle
from tests.kafka.client import post
from tests.models.training.tiny import labelled, train, write_rows


def dutch_rows(count):
    """Every other one has the word that offends."""
    start = "wij hebben gisteravond met onze vrienden een {} wedstrijd gezien, dat was nummer {}"
    return [
        {"text": start.format(word, number), "lang": "nl", "a": label}
        for number in range(count // 2)
        for word, label in (("paarse", "OFF"), ("mooie", "NOT"))
    ]


def test_a_worker_serves_danish_with_a_bilstm_and_dutch_as_a_new_language(
    bilstm, moderator, kafka, topics, start_worker, tmp_path
):
    danish = bilstm("a", "da")
    data = write_rows(tmp_path / "nl.jsonl", dutch_rows(300))
    dutch = train("attn-bilstm", data=data, out=tmp_path / "dutch", width=16, learning_rate=0.03)
    rows = labelled("da", 2, seed=9) + dutch_rows(2)
    texts = [*(row["text"] for row in rows), "you are a stupid fucking idiot"]
    assert moderator.moderate(texts)[2].status == "unsupported_language"

    kafka.send(topics.input_topic, [post(str(at), text) for at, text in enumerate(texts)])
    routes = {"TACTFUL_ROUTE": f"da={danish},nl={dutch}"}
    worker = start_worker(kafka, topics, stand_in=None, env=routes, threads=1)
    kafka.wait_until_caught_up(topics, worker)
    verdicts = sorted(kafka.verdicts(topics), key=lambda verdict: verdict["id"])
    assert [(v["language"], v["offense"], v["model"]) for v in verdicts] == [
        ("da", "OFF", Bundle.open(danish).id),
        ("da", "NOT", Bundle.open(danish).id),
        ("nl", "OFF", Bundle.open(dutch).id),
        ("nl", "NOT", Bundle.open(dutch).id),
        ("en", "OFF", moderator.model_id),
    ]
    assert worker.stop() == 0
