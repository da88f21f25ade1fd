"""The review loop: sample, label, evaluate, calibrate."""

import csv
import json
import random
from pathlib import Path
from statistics import fmean

import openpyxl
import pytest

from tactful.models.datasets.readers import read_dataset, read_examples
from tactful.models.datasets.sampling import Candidate, Sampler
from tests.models.evaluation.fakes import scoring


def feed(posts, seed=0):
    """Each post's score and truth. The scores are honest, and most are near 0 or 1."""
    rng = random.Random(seed)
    scores = [round(rng.betavariate(0.15, 0.35), 4) for _ in range(posts)]
    return [(score, "OFF" if rng.random() < score else "NOT") for score in scores]


def draw(candidates, rows, share=0.5, seed=0):
    sampler = Sampler(rows, share, seed)
    for candidate in candidates:
        sampler.add(candidate)
    return sampler.picks()


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_random_rows_at_the_top_of_a_sheet_stand_for_the_feed():
    posts = sorted(feed(1000))  # A feed in order would show a draw that favours either end.
    candidates = [Candidate({}, str(at), f"post {at}", s) for at, (s, _) in enumerate(posts)]
    right = [(score >= 0.5) == (truth == "OFF") for score, truth in posts]
    found = {"random": [], "uncertain": []}
    for seed in range(40):
        for candidate, drawn in draw(candidates, 200, seed=seed)[:100]:
            found[drawn].append(int(candidate.id))
    assert fmean(found["random"]) == pytest.approx(500, abs=20)
    assert fmean(right[at] for at in found["random"]) == pytest.approx(fmean(right), abs=0.02)
    assert fmean(right[at] for at in found["uncertain"]) < fmean(right) - 0.2


def test_copies_neither_fill_the_uncertain_rows_nor_count_twice():
    wave = [Candidate({}, f"w{at}", f"@user{at} Buy now!", 0.5) for at in range(50)]
    others = [Candidate({}, str(at), f"post {at}", 0.51 + at / 200) for at in range(50)]
    assert {pick.candidate.id for pick in draw(wave + others, 3, share=0)} == {"w0", "0", "1"}
    delivered_twice = draw(others + others, 60)
    assert [pick.drawn for pick in delivered_twice] == ["random"] * 50


def test_the_loop_from_posts_to_a_policy(tactful, table, caplog):
    posts = {f"{10**18 + at}": post for at, post in enumerate(feed(2000))}
    rows = [(id, f"=1+1 {scoring(s, id)}", "ab"[int(id) % 2]) for id, (s, _) in posts.items()]
    table("posts.csv", "id text forum", rows)
    code, _, err = tactful("sample", "posts.csv", "--rows", 800, "--keep-field", "forum")
    assert code == 0 and "400 random and 400 uncertain posts, of 2,000" in err
    assert "no labels yet" in tactful("evaluate", "reviews.xlsx").err

    workbook = openpyxl.load_workbook("reviews.xlsx")
    header, *sheet = workbook.active.rows
    assert [cell.value for cell in header[:5]] == ["id", "text", "label", "drawn", "score_OFF"]
    for id, text, label, *_ in sheet[:600]:
        assert text.data_type == "s"
        label.value = posts[id.value][1]
    workbook.save("reviews.xlsx")
    at_random = [posts[row[0].value] for row in sheet[:600] if row[3].value == "random"]

    report = json.loads(tactful("evaluate", "reviews.xlsx", "--by", "fields.forum", "--json").out)
    result = report["results"]["en-A"]
    assert result["rows"] == len(at_random) == report["actions"]["now"]["posts"]
    assert result["accuracy"] == fmean((s >= 0.5) == (truth == "OFF") for s, truth in at_random)
    assert report["uncertain"]["results"]["en-A"]["accuracy"] < result["accuracy"] - 0.1
    assert set(report["actions"]["by_column"]["fields.forum"]) == {"a", "b"}
    assert "200 of 800 rows have no label" in caplog.text

    fitted = json.loads(tactful("calibrate", "reviews.xlsx", "--precision", 0.8, "--json").out)
    assert fitted["languages"]["en"]["rows"] == len(at_random)
    # What `train finetune` reads.
    dataset = read_dataset(Path("reviews.xlsx"))
    assert sum(row.drawn == "uncertain" for row in dataset.train) == 600 - len(at_random)
    assert "may hold reviews" in tactful("sample", "posts.csv").err


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_verdicts_are_drawn_as_they_stand_and_are_never_labels(tactful, table, tmp_path, format):
    texts = [f"@user {scoring(score, at, threat=0.6)}" for at, score in enumerate((0.9, 0.6, 0.1))]
    table("posts.csv", "text", [[text] for text in texts])
    verdicts = tmp_path / f"verdicts.{format}"
    verdicts.write_text(tactful("classify", "posts.csv", "--output-format", format).out)
    assert "without their text" in tactful("sample", verdicts).err
    out = tactful("classify", "posts.csv", "--output-format", format, "--include-text").out
    verdicts.write_text(out.replace("tactful-base", "older"))
    for words in (["evaluate"], ["calibrate", "--precision", 0.9]):
        assert "verdicts, which are not labels" in tactful(*words, verdicts).err

    assert "--only is for a file of posts" in tactful("sample", verdicts, "--only", "a=b").err
    assert tactful("sample", verdicts, "--out", "reviews.csv", "--categories").code == 0
    rows = read_csv("reviews.csv")
    assert {(row["model"][:5], row["label"], row["threat"]) for row in rows} == {("older", "", "")}
    assert sorted(row["flags"] for row in rows) == ["", "threat", "threat"]
    overturned = [(row | {"label": "NOT"}).values() for row in rows]
    examples = read_examples(table("reviews.csv", " ".join(rows[0]), overturned))
    assert sorted(row.text for row in examples) == texts
    assert [(row.a, row.b, row.categories) for row in examples] == [("NOT", None, {})] * 3


def test_uncertain_rows_alone_give_no_estimate(tactful, table):
    rows = [(scoring(0.5), "OFF", "uncertain", 0.5), (scoring(0.1), "", "random", 0.1)]
    code, out, err = tactful("evaluate", table("reviews.csv", "text label drawn score_OFF", rows))
    assert (code, out) == (1, "") and "do not stand for the feed" in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "either a FILE or --topic"),
        (("posts.csv", "--topic", "verdicts"), "either a FILE or --topic"),
        (("posts.csv", "--out", "reviews.json"), "must end in .xlsx or .csv"),
        (("posts.csv", "--since", "2026-01-01"), "go with --topic"),
    ],
)
def test_wrong_use_names_its_cause(tactful, words, cause):
    code, _, err = tactful("sample", *words)
    assert code == 2 and cause in err
