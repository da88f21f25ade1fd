import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from tactful.models.moderator import Moderator
from tests.models.evaluation.fakes import scoring, write_policy

FRENCH = "Nous partons demain matin pour la montagne avec les enfants et le chien"
DANISH = "Du er simpelthen den største idiot jeg nogensinde har mødt"
ROWS = [
    ("you are such an idiot and you know it", "en", "OFF", "TIN", "GRP"),
    ("people like them should never be trusted", "en", "OFF", "TIN", "IND"),
    ("what a lovely morning it is today", "en", "NOT", "", ""),
    (FRENCH, "en", "NOT", "", ""),
    (DANISH, "da", "OFF", "TIN", ""),
]


@pytest.fixture
def labels(table):
    return table("labels.csv", "text lang a b c", ROWS)


def test_each_language_and_task_is_scored_as_the_shared_task_does(tactful, labels):
    report = json.loads(tactful("evaluate", labels, "--json").out)
    results = report["results"]
    assert list(results) == ["da-A", "en-A", "all-A", "en-B", "en-C"]
    assert results["en-A"]["confusion"] == [[1, 0, 1], [1, 1, 0]]
    assert results["en-A"]["own_route"] == {"count": 3, "total": 4, "value": 0.75}
    # The post that task A missed still has its B and C labels.
    assert (results["en-B"]["accuracy"], results["en-C"]["accuracy"]) == (1, 0.5)
    assert report["unanswered"] == ["da-B"]
    opted_in = tactful("evaluate", labels, "--json", "--targets-in-all-languages")
    assert json.loads(opted_in.out)["results"]["da-B"]["accuracy"] == 1


def test_the_table_has_the_same_figures_and_post_text_is_printed_only_on_request(tactful, labels):
    code, out, _ = tactful(
        "evaluate", labels, "--robustness", "--fairness", "--language", "English"
    )
    [row] = [line.split() for line in out.splitlines() if line.split()[:2] == ["en-A", "4"]]
    assert (code, row[2], row[4], row[-2:]) == (0, "58.3", "50.0", ["75.0", "1"])
    assert "buried in a long text" in out and "most flagged term" in out and "da-A" not in out
    assert "trusted" not in out + tactful("evaluate", labels, "--json").out
    assert "trusted" in tactful("evaluate", labels, "--json", "--include-text").out


def test_a_rows_language_reaches_the_detector_only_on_request(tactful, labels, monkeypatch):
    hints, moderate = [], Moderator.moderate

    def watching(self, posts):
        hints.extend(post.lang for post in posts)
        return moderate(self, posts)

    monkeypatch.setattr(Moderator, "moderate", watching)
    tactful("evaluate", labels, "--robustness")
    assert set(hints) == {None}
    tactful("evaluate", labels, "--language-hint")
    assert hints[-2:] == ["en", "da"]


def test_a_folder_gives_its_test_part_unless_dev_is_asked_for(tactful, table):
    for part, count in (("train", 5), ("dev", 2), ("test", 3)):
        rows = [(f"{part} {scoring(0.1, at)}", "NOT") for at in range(count)]
        table(f"data/{part}.csv", "text label", rows)
    for flags, rows in (((), 3), (("--part", "dev"), 2)):
        report = json.loads(tactful("evaluate", "data", "--json", *flags).out)
        assert report["results"]["en-A"]["rows"] == rows


def test_a_policy_is_scored_with_its_own_threshold(tactful, table, tmp_path, model_id):
    labels = table("labels.csv", "text label", [(scoring(0.3), "OFF"), (scoring(0.1), "NOT")])
    policy = write_policy(tmp_path / "policy.json", model_id, en=[0.2])
    for flags, accuracy in (((), 0.5), (("--policy", policy), 1)):
        report = json.loads(tactful("evaluate", labels, "--json", *flags).out)
        assert report["results"]["en-A"]["accuracy"] == accuracy


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_html_report_is_self_contained_and_posts_stay_text(tactful, table, tmp_path):
    post = "you idiot </td><script>alert(1)</script><img src=x onerror=alert(1)> &amp; the rest"
    rows = [("<iframe>", post + "\u202e", "NOT"), ("2", scoring(0.9), "OFF")]
    labels = table("<video>.csv", "id text label", rows)
    assert tactful("evaluate", labels, "--html", "report.html").code == 0
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert post + r"\u202e" in page.text and "Confusion matrix" in page.text
    assert "polyline" in page.tags
    assert not page.tags & {"script", "img", "iframe", "video", "link"}
    assert not page.attributes & {"src", "href", "onerror"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "give DATA"),
        (("missing.csv",), "does not exist"),
        (("missing.csv", "--part", "dev"), "does not exist"),
        (("labels.csv", "--html", "nowhere/report.html"), "nowhere is not a folder"),
        (("labels.csv", "--html", "labels.csv"), "is the input"),
        (("--fairness", "--language", "de"), "no templates"),
    ],
)
def test_wrong_use_names_its_cause(tactful, labels, words, cause):
    code, out, err = tactful("evaluate", *words)
    assert (code, out) == (2, "") and cause in err


def test_the_four_commands_run_on_the_real_model_without_the_train_extra(labels, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys("matplotlib onnx scipy sklearn torch transformers".split()))
from tactful.cli.main import main
commands = [
    ["evaluate", "labels.csv", "--html", "report.html"],
    ["calibrate", "labels.csv", "--precision", "0.9"],
    ["compare", "default", "default", "labels.csv"],
    ["explain", "you stupid idiot"],
]
print([main([*words, "--threads", "1"]) for words in commands])
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.splitlines()[-1:] == ["[0, 1, 0, 0]"], run.stderr
    assert "too thin" in run.stdout


def test_the_card_gets_the_results_and_keeps_what_people_added(tactful, labels, tmp_path):
    card = tmp_path / "card.md"
    assert tactful("evaluate", labels, "--card", card).code == 0
    assert "| en-A | 4 | 58.3 (" in card.read_text() and "Fairness" not in card.read_text()
    card.write_text(card.read_text() + "\n## Limits\n\nOurs.\n")
    assert tactful("evaluate", "--fairness", "--language", "da", "--card", card).code == 0
    assert "Fairness" in card.read_text() and "| en-A | 4 |" not in card.read_text()
    assert card.read_text().endswith("-->\n\n## Limits\n\nOurs.\n")


def test_the_card_replaces_no_other_file(tactful, labels, tmp_path):
    (other := tmp_path / "README.md").write_text("mine")
    code, _, err = tactful("evaluate", labels, "--card", other)
    assert (code, other.read_text()) == (2, "mine")
    assert "is not a model card" in err
