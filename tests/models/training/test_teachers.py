import csv
from importlib.resources import files

import pytest
import torch
from transformers import AutoModel

from tactful.models.bundles.folder import GATE, Bundle
from tactful.models.datasets.examples import Example, make_example
from tactful.models.training.recipes.default import teachers
from tactful.models.training.recipes.default.lexicon import hostile_emoji
from tactful.models.training.recipes.default.narrowing import narrow
from tests.models.training.tiny import QUICK, accuracy, labelled, run_train, train, write_rows


def post(text, lang="en", a=None):
    return Example(text, lang, a, None, None)


def test_grades_find_their_posts_however_mentions_and_capitals_are_written(tmp_path, monkeypatch):
    lines = [
        "digest,part,grade,b,c",
        f"{teachers.post_digest('@USER you clown URL')},train,2,TIN,IND",
        f"{teachers.post_digest('good morning')},dev,0,,",
    ]
    (tmp_path / "en.csv").write_text("\n".join(lines))
    monkeypatch.setattr(teachers, "_GRADES", tmp_path)
    texts = ["@sam You clown! https://t.co/x", "you clown", "Good morning", "never graded"]
    found = teachers.graded([post("good morning", "da"), *map(post, texts)])
    assert [(row.text, row.a, row.b, row.c) for row in found.train] == [
        (texts[0], "OFF", "TIN", "IND")
    ]
    assert [(row.text, row.a) for row in found.dev] == [(texts[2], "NOT")]
    assert found.dev[0].offense < 0.1 and 0.5 < found.train[0].offense < 0.9


@pytest.mark.parametrize("language", ["ar", "da", "el", "en", "tr"])
def test_the_stored_grades_are_valid_labels_and_hold_no_text(language):
    path = files("tactful.models.training") / "grades" / f"{language}.csv"
    rows = list(csv.DictReader(path.read_text("ascii").splitlines()))
    assert len({bytes.fromhex(row["digest"]) for row in rows}) == len(rows) > 1000
    assert {row["part"] for row in rows} <= {"train", "dev", "test"}
    for grade, b, c in {(row["grade"], row["b"], row["c"]) for row in rows}:
        a, _ = teachers._MEANINGS[grade]
        make_example({"text": "x", "a": a, "b": b, "c": c}, language)


def test_a_student_learns_from_its_teacher_what_its_own_labels_lack(data, base, tmp_path):
    small = {"base": base("xlm-roberta"), "language": "en", "written_share": 0, "max_tokens": 60}
    teacher = train("teacher", data=data, out=tmp_path / "teacher", **small, **QUICK)
    assert not Bundle.open(teacher).has(GATE)
    own = [row | {"b": None, "c": None} for row in labelled("en", 300, seed=3)]
    pool = [{"text": row["text"], "lang": "en"} for row in labelled("en", 700, seed=4)]
    student = train(
        "default",
        data=write_rows(tmp_path / "own.jsonl", own),
        unlabelled=write_rows(tmp_path / "pool.jsonl", pool),
        teacher=teacher,
        out=tmp_path / "student",
        **small,
        **QUICK,
    )
    assert accuracy(student, labelled("en", 100, seed=9), "b") > 0.9


def test_a_teacher_needs_posts_to_label(data, tmp_path, capsys):
    assert run_train("default", data=data, out=tmp_path / "model", teacher="any") == 2
    assert "--teacher needs --unlabelled" in capsys.readouterr().err


def test_narrowing_keeps_what_a_layer_computes_when_its_units_repeat(base):
    encoder = AutoModel.from_pretrained(base("bert")).eval().requires_grad_(False)
    layer = encoder.encoder.layer[0]
    torch.manual_seed(0)
    # Each unit gets a quiet twin, whose work only the refit can hand over.
    layer.intermediate.dense.weight.copy_(torch.eye(32)[:16].repeat(2, 1))
    layer.intermediate.dense.bias.fill_(2)
    layer.output.dense.weight.copy_(torch.cat([torch.randn(32, 16), torch.randn(32, 16) / 4], 1))
    ids = torch.randint(5, 100, (60, 12))
    before = encoder(ids[:5]).last_hidden_state
    narrow(encoder, 16, ids[5:].tolist())
    assert layer.intermediate.dense.out_features == encoder.config.intermediate_size == 16
    torch.testing.assert_close(encoder(ids[:5]).last_hidden_state, before, atol=0.03, rtol=0)


def test_only_emoji_that_come_with_abuse_are_read():
    rows = [post("a 🤬 😂", a="OFF")] * 10 + [post("b ❤️ 😂", a="NOT")] * 30 + [post("🌵", a="OFF")]
    assert hostile_emoji(rows) == ["🖕", "🤬"]
