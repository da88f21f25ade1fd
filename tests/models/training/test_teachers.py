import csv
import shutil
from importlib.resources import files

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from transformers import AutoModel

from tactful.labels import HARMS
from tactful.models.datasets.examples import Example, make_example
from tactful.models.training.recipes.default import grades
from tactful.models.training.recipes.default.teacher_labels import TeacherLabels
from tactful.models.training.targets import probabilities
from tests.models.training.tiny import QUICK, accuracy, labelled, run_train, train, write_rows


def post(text, lang="en", a=None):
    return Example(text, lang, a, None, None)


def test_grades_find_their_posts_however_mentions_and_capitals_are_written(tmp_path, monkeypatch):
    lines = [
        "digest,part,grade,b,c",
        f"{grades.post_digest('@USER you clown URL')},train,2,TIN,IND",
        f"{grades.post_digest('good morning')},dev,0,,",
    ]
    (tmp_path / "en.csv").write_text("\n".join(lines))
    monkeypatch.setattr(grades, "_GRADES", tmp_path)
    texts = ["@sam You clown! https://t.co/x", "you clown", "Good morning", "never graded"]
    found = grades.graded([post("good morning", "da"), *map(post, texts)])
    assert [(row.text, row.a, row.b, row.c) for row in found.train] == [
        (texts[0], "OFF", "TIN", "IND")
    ]
    assert [(row.text, row.a) for row in found.dev] == [(texts[2], "NOT")]
    assert found.dev[0].offense < 0.1 and 0.5 < found.train[0].offense < 0.9


@pytest.mark.parametrize("language", ["ar", "da", "el", "en", "tr"])
def test_the_stored_grades_are_valid_labels_and_hold_no_text(language):
    path = files("tactful.models.datasets") / "grades" / f"{language}.csv"
    rows = list(csv.DictReader(path.read_text("ascii").splitlines()))
    assert len({bytes.fromhex(row["digest"]) for row in rows}) == len(rows) > 1000
    assert {row["part"] for row in rows} <= {"train", "dev", "test"}
    for grade, b, c in {(row["grade"], row["b"], row["c"]) for row in rows}:
        a, _ = grades._MEANINGS[grade]
        make_example({"text": "x", "a": a, "b": b, "c": c}, language)


def test_a_student_learns_from_its_teacher_what_its_own_labels_lack(data, base, tmp_path):
    # As in a pre-trained encoder, a token's state should say more of its word than of its place.
    encoder = AutoModel.from_pretrained(
        start := shutil.copytree(base("xlm-roberta"), tmp_path / "b")
    )
    encoder.get_input_embeddings().weight.data *= 20
    encoder.save_pretrained(start)
    pool = [{"text": row["text"], "lang": "en"} for row in labelled("en", 700, seed=4)]
    shared = QUICK | {"base": start, "language": "en", "written_share": 0}
    shared |= {"unlabelled": write_rows(tmp_path / "pool.jsonl", pool), "posts": 1000}
    lora = {"rank": 8, "dropout": 0, "learning_rate": 0.015}
    teacher = train("teacher", data=data, out=tmp_path / "teacher", variations=50, **shared | lora)
    assert accuracy(teacher, labelled("en", 100, seed=9)) > 0.9
    assert load_file(teacher / "adapter.safetensors")["layers.0.qkv.up"].shape == (96, 8)

    own = [row | {"a": None} for row in labelled("en", 500) if row.get("b")]
    student = train(
        "default",
        data=write_rows(tmp_path / "own.jsonl", own),
        teacher=teacher,
        out=tmp_path / "student",
        variations=0,
        gate_posts=0,
        **shared | {"epochs": 2},
    )
    assert accuracy(student, labelled("en", 100, seed=9)) > 0.9


def test_stored_logits_give_back_the_teachers_scores_for_its_posts_alone(tmp_path):
    rows = [post(f"post number {number}") for number in range(20)]
    logits = np.random.default_rng(0).normal(0, 2, (20, len(HARMS.labels))).astype(np.float32)
    TeacherLabels.of(rows, logits).save(tmp_path)
    *seen, unseen = TeacherLabels.load(tmp_path).targets([*rows, post("another")])
    np.testing.assert_allclose(seen, probabilities(torch.from_numpy(logits), HARMS), atol=0.04)
    assert np.isnan(unseen).all()


def test_a_file_that_no_teacher_wrote_is_refused_before_training(data, tmp_path, capsys):
    assert run_train("default", data=data, out=tmp_path / "model", teacher=data) != 0
    assert "is not a file that `tactful train teacher` wrote" in capsys.readouterr().err
