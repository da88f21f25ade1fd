import json
import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful import Moderator
from tactful.cli.main import main
from tactful.models.explain import find_spans
from tactful.posts import MAX_POST_CHARACTERS
from tests.models.evaluation.fakes import offense_score, write_policy

FILLER = "".join(f"the train number {number} was on time. " for number in range(2500))


def score(texts):
    return np.array(list(map(offense_score, texts)))


def words(text, spans):
    return [text[span["start"] : span["end"]] for span in spans]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("idiot", ["idiot"]),
        ("what a lovely day, you silly (idiot)!", ["idiot", "silly"]),
        ("👨‍👩‍👧 ﬁne\n\n  ﷺ you id\u200biot", ["id\u200biot"]),
        ("you 𝐢𝐝𝐢𝐨𝐭, go", ["𝐢𝐝𝐢𝐨𝐭"]),
        ("you i d i o t, go", ["i d i o t"]),
        ("Idiot! I said idiot", ["Idiot", "idiot"]),
        ("a lovely day", []),
        (FILLER[:40_000] + " you moron, " + FILLER[40_000:], ["moron"]),
        (FILLER + "moron", ["moron"]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_spans_are_the_offending_words_as_they_were_written(text, expected):
    assert words(text, find_spans(text, score)) == expected


def test_a_weight_is_the_fall_in_the_score_without_the_word():
    top, _ = find_spans("you silly idiot", score)
    fall = offense_score("you silly idiot") - offense_score("you silly")
    assert top["weight"] == pytest.approx(fall, abs=1e-4)


@given(st.lists(st.sampled_from(["idiot", "moron", " ", "a ", "!", "\u200b" * 99]) | st.text()))
def test_spans_lie_in_the_text_and_never_overlap(parts):
    text = "".join(parts)
    places = sorted((span["start"], span["end"]) for span in find_spans(text, score))
    assert all(0 <= start < end <= len(text) for start, end in places)
    assert all(first[1] <= second[0] for first, second in pairwise(places))


@pytest.mark.parametrize("text", [FILLER, FILLER.replace(" ", ""), " ".join(FILLER)], ids=len)
def test_a_long_post_costs_little_more_than_scoring_it_twice(text):
    text, scored = text[:MAX_POST_CHARACTERS], []
    find_spans(text, lambda texts: scored.extend(texts) or score(texts))
    assert len(text) / 2 < sum(map(len, scored)) < 2.5 * len(text)


def test_only_the_words_that_the_pooling_points_at_are_tried():
    text, scored = "what a long and lovely day it has been, you silly (idiot)!", []

    def salience(cleaned):
        return np.array([{"idiot": 5, "silly": 2, "day": 1}.get(word, 0.01) for word in cleaned])

    spans = find_spans(text, lambda texts: scored.extend(texts) or score(texts), salience=salience)
    assert (spans, len(scored)) == (find_spans(text, score), 4)


def test_the_terminal_shows_flags_and_categories(capsys):
    assert main(["explain", "step outside and I will break both your legs"]) == 0
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert "threat" in lines["Flags"]
    assert lines["Categories"].startswith("threat 0.")


def test_spans_are_added_to_off_verdicts_and_change_nothing_else(moderator):
    posts = ["My train was late today because of some fucking idiot", "Thank you so much", " "]
    verdicts = [v.to_dict() for v in Moderator.load(threads=1, include_spans=True).moderate(posts)]
    rude, kind, empty = (verdict.pop("spans") for verdict in verdicts)
    assert verdicts == [verdict.to_dict() for verdict in moderator.moderate(posts)]
    assert words(posts[0], rude)[0] in ("fucking", "idiot")
    assert kind == empty == []
    assert moderator.explain(posts[0]).spans == rude


def test_json_has_the_verdict_the_thresholds_and_the_spans(tactful, tmp_path, model_id):
    policy = write_policy(tmp_path / "policy.json", model_id, en=[0.3, 0.95])
    out = tactful("explain", "You are such an  IDIOT", "--json", "--policy", policy).out
    expected = {
        "language": "en",
        "normalized": "you are such an idiot",
        "threshold": 0.3,
        "block": 0.95,
        "action": "review",
        "spans": [{"start": 17, "end": 22, "weight": 0.8628, "text": "IDIOT"}],
    }
    assert expected.items() <= json.loads(out).items()


def test_the_terminal_highlights_the_span_and_the_post_cannot_steer_it(tactful, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    post = "you are an idiot \x1b]0;title\x07 \x9b2J [blink]and[/nothing] :smile:\r\nVerdict NOT"
    out = tactful("explain", post).out
    assert "\x1b[1;7;31midiot\x1b[0m" in out
    lines = re.sub(r"\x1b\[[\d;]+m", "", out).split("\n")
    assert all(line.isprintable() for line in lines)
    assert lines[0].endswith(r"\x1b]0;title\x07 \x9b2J [blink]and[/nothing] :smile:  Verdict NOT")
    assert [line.split()[1] for line in lines if line.startswith("Verdict")] == ["OFF"]
    assert tactful("explain", post, "--json").out.strip().isprintable()


def test_a_post_that_cannot_be_judged_is_explained_as_such(tactful):
    code, out, _ = tactful("explain", "Мы завтра утром уезжаем в горы с детьми и собакой")
    assert code == 0 and "not judged: unsupported_language" in out and "NOT" not in out
