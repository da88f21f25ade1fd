import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from tactful.models.moderator import Moderator
from tests.models.evaluation.fakes import scoring, write_policy

RUSSIAN = "Завтра утром мы едем в горы с детьми и собакой"
DANISH = "Du er simpelthen den største idiot jeg nogensinde har mødt"
ROWS = [
    ("you are such an idiot and you know it", "en", "OFF", "TIN", "GRP"),
    ("people like them should never be trusted", "en", "OFF", "TIN", "IND"),
    ("what a lovely morning it is today", "en", "NOT", "", ""),
    (RUSSIAN, "en", "NOT", "", ""),
    (DANISH, "da", "OFF", "TIN", ""),
]


@pytest.fixture
def labels(table):
    return table("labels.csv", "text lang a b c", ROWS)


def test_each_language_and_task_is_scored_as_the_shared_task_does(tactful, labels):
    report = json.loads(tactful("evaluate", labels, "--json").out)
    results = report["results"]
    assert list(results) == ["da-A", "en-A", "all-A", "da-B", "en-B", "all-B", "en-C"]
    assert results["en-A"]["confusion"] == [[1, 0, 1], [1, 1, 0]]
    assert results["en-A"]["own_route"] == {"count": 3, "total": 4, "value": 0.75}
    # The post that task A missed still has its B and C labels.
    assert (results["en-B"]["accuracy"], results["en-C"]["accuracy"]) == (1, 0.5)


def test_categories_and_other_sources_are_reported_apart(tactful, labels, table):
    rows = [
        (scoring(0.9, 1, threat=0.8), "en", "OFF", 1, "test"),
        (scoring(0.9, 2, threat=0.2), "en", "OFF", 1, "test"),
        (scoring(0.9, 3, threat=0.7), "en", "", 0, "test"),
        ("ne güzel bir sabah, bugün hava çok iyi", "tr", "NOT", "", "test"),
        (scoring(0.9, 4), "en", "OFF", 1, "test"),
        (scoring(0.9, 5), "en", "OFF", 1, "train"),
    ]
    other = table("other.csv", "text lang label threat split", rows)
    flags = ("--sources", other, "--source-rows", 4, "--robustness", "--robustness-rows", 2)
    report = json.loads(tactful("evaluate", labels, *flags, "--json").out)
    threat = report["sources"]["other"]["categories"]["en-threat"]
    assert [threat[key] for key in ("rows", "precision", "recall")] == [3, 0.5, 0.5]
    assert (report["results"]["en-A"]["rows"], report["categories"]) == (4, {})
    # Only a language that the main data lacks is disguised from another source.
    assert list(report["robustness"]) == ["da", "en", "tr"]
    assert report["robustness"]["en"]["escapes"]["upper case"]["total"] == 1


def test_the_summary_counts_blocked_reviewed_and_missed_posts(tactful, table, tmp_path, model_id):
    rows = [
        *((scoring(score), "OFF", "news") for score in (0.95, 0.6, 0.35, 0.1)),
        *((scoring(score), "NOT", "chat") for score in (0.92, 0.55, 0.25, 0.02)),
        (RUSSIAN, "OFF", ""),
    ]
    labels = table("labels.csv", "text label Forum", rows)
    policy = write_policy(tmp_path / "policy.json", model_id, en=[0.5, 0.9])
    flags = ("--policy", policy, "--by", "forum", "--html", "report.html", "--json")
    actions = json.loads(tactful("evaluate", labels, *flags).out)["actions"]

    def counts(tally):
        return [tally[key] for key in ("blocked", "blocked_harmless", "reviewed", "missed")]

    assert counts(actions["now"]) == counts(actions["by_review_threshold"]["0.5"]) == [2, 1, 3, 2]
    assert counts(actions["by_review_threshold"]["0.2"]) == [2, 1, 5, 1]
    assert counts(actions["by_block_threshold"]["0.95"]) == [1, 0, 4, 2]
    assert {value: counts(tally) for value, tally in actions["by_column"]["forum"].items()} == {
        "news": [1, 0, 1, 2],
        "chat": [1, 1, 1, 0],
        "(empty)": [0, 0, 1, 0],
    }
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert page.text.index("2 offensive ones are missed") < page.text.index("Macro-F1")
    assert "By forum" in page.text and "svg" not in page.tags


def test_the_table_has_the_same_figures_and_post_text_is_printed_only_on_request(tactful, labels):
    code, out, _ = tactful(
        "evaluate", labels, "--robustness", "--fairness", "--language", "English"
    )
    [row] = [line.split() for line in out.splitlines() if line.split()[:2] == ["en-A", "4"]]
    assert (code, row[2:]) == (0, ["58.3", "50.0", "-", "75.0", "75.0", "1"])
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
    rows = [("<iframe>", post + "\u202e", "NOT"), ("2", scoring(0.9), "OFF")] * 10
    labels = table("<video>.csv", "id text label", rows)
    assert tactful("evaluate", labels, "--html", "report.html", "--by", "id").code == 0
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
        (("--fairness", "--language", "ru"), "no sentences"),
        (("labels.csv", "--by", "forum"), "a column named 'forum'"),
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
    assert "| en-A | 4 | 58.3 |" in card.read_text() and "Fairness" not in card.read_text()
    card.write_text(card.read_text() + "\n## Limits\n\nOurs.\n")
    assert tactful("evaluate", "--fairness", "--language", "da", "--card", card).code == 0
    assert "Fairness" in card.read_text() and "| en-A | 4 |" not in card.read_text()
    assert card.read_text().endswith("-->\n\n## Limits\n\nOurs.\n")


def test_the_card_replaces_no_other_file(tactful, labels, tmp_path):
    (other := tmp_path / "README.md").write_text("mine")
    code, _, err = tactful("evaluate", labels, "--card", other)
    assert (code, other.read_text()) == (2, "mine")
    assert "is not a model card" in err
