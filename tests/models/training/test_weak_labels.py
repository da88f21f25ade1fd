import random
from collections import Counter

import pytest

from tactful.errors import DataError
from tactful.models.datasets.readers import Example
from tactful.models.training.settings import WeakSettings
from tactful.models.training.weak_labels import read_weak, sample, weak_examples
from tests.models.training.tiny import accuracy, labelled, run_train, train, write_rows


def solid(folder, rows, columns="average std"):
    lines = [["id", "text", *columns.split()], *([at, *row] for at, row in enumerate(rows))]
    (path := folder / "solid.tsv").write_text(
        "".join("\t".join(map(str, line)) + "\n" for line in lines)
    )
    return path


def test_disagreement_lowers_a_confidence_and_from_0_3_drops_the_row(tmp_path):
    rows = [("sure", 0.55, 0.1), ("unsure", 0.55, 0.29), ("disputed", 0.9, 0.3), ("low", 0.1, 0)]
    path = solid(tmp_path, rows)
    assert {r.text: r.a for r in read_weak(path, "a")} == {
        "sure": "OFF",
        "unsure": "NOT",
        "low": "NOT",
    }
    assert [row.a for row in read_weak(path, "a", penalty=0)] == ["OFF", "OFF", "NOT"]
    assert [row.b for row in read_weak(path, "b")] == ["UNT", "UNT", "TIN"]
    assert [row.b for row in read_weak(path, "b", threshold=0.5)] == ["UNT", "TIN", "TIN"]


def test_in_task_c_the_highest_penalised_confidence_wins(tmp_path):
    columns = "average_ind average_grp average_oth std_ind std_grp std_oth"
    rows = [("close", 0.45, 0.42, 0.13, 0.28, 0.05, 0.1), ("disputed", 0.1, 0.1, 0.8, 0, 0, 0.35)]
    assert [(r.text, r.c) for r in read_weak(solid(tmp_path, rows, columns), "c")] == [
        ("close", "GRP")
    ]


@pytest.mark.parametrize("average", ["high", "nan", "55", ""])
def test_the_file_is_streamed_and_a_bad_number_names_its_line(average, tmp_path):
    rows = read_weak(solid(tmp_path, [("fine", 0.5, 0.1), ("secret", average, 0.1)]), "b")
    assert next(rows).text == "fine"
    with pytest.raises(DataError, match="line 3") as error:
        next(rows)
    assert "secret" not in str(error.value)


def test_held_out_posts_are_left_out_and_task_b_rows_teach_no_task_a(tmp_path):
    path = solid(tmp_path, [("@USER Held out!", 0.9, 0), ("other", 0.9, 0)])
    settings = WeakSettings(data="d", out="o", weak_b=path)
    held_out = [Example("held out", "en", "OFF", None, None)]
    assert weak_examples(settings, held_out) == [Example("other", "en", None, "UNT", None)]


def test_a_sample_favours_no_part_of_the_stream():
    tenths = Counter(row // 1000 for row in sample(iter(range(10_000)), 2000, random.Random(0)))
    assert tenths.total() == 2000 and all(160 < tenths[at] < 240 for at in range(10))


def test_a_recipe_learns_from_weak_rows_alone(tmp_path, capsys):
    english = labelled("en", 400)
    data = write_rows(tmp_path / "a.jsonl", [{**r, "b": None, "c": None} for r in english[:40]])
    weak = solid(tmp_path, [(r["text"], int(r["b"] == "UNT"), 0.1) for r in english[::2]])
    settings = {"data": data, "out": tmp_path / "model", "weak_b": weak, "width": 16}
    assert run_train("attn-bilstm", **settings) == 2
    assert "--task b" in capsys.readouterr().err
    model = train("attn-bilstm", task="b", learning_rate=0.03, batch_size=16, **settings)
    assert accuracy(model, labelled("en", 60, seed=9), "b") > 0.9
