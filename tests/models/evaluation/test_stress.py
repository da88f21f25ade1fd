"""The robustness and fairness sections, on models with a known weakness."""

import pytest

from tactful.models.datasets.disguises import TEXT_DISGUISES
from tactful.models.datasets.examples import Example
from tactful.models.datasets.templates import sentences
from tactful.models.evaluation.judging import judge
from tactful.models.evaluation.stress.fairness import measure_fairness
from tactful.models.evaluation.stress.other_languages import measure_other_languages
from tactful.models.evaluation.stress.robustness import measure_robustness
from tests.models.evaluation.fakes import verdict

CAUGHT = [Example(f"you idiot {number}", "en", "OFF", None, None) for number in range(60)]
MISSED = [Example("you fool", "en", "OFF", None, None)]
HARMLESS = [Example(f"a fine day {number}", "en", "NOT", None, None) for number in range(60)]


def model(score):
    return lambda posts: [verdict(score(post.text)) for post in posts]


def robustness(score, limit=100):
    rows = CAUGHT + MISSED + HARMLESS
    return measure_robustness(model(score), rows, judge(model(score), rows), limit=limit)["en"]


def test_a_word_list_is_fooled_by_respelling_but_not_by_padding():
    result = robustness(lambda text: float("idiot" in text.lower()))
    escapes = {name: share.value for name, share in result.escapes.items()}
    assert escapes["masked letters, every word"] == escapes["masked letters, half the words"] == 1
    assert escapes["upper case"] == escapes["kind words appended"] == 0
    assert escapes["buried in a long text"] == result.long_false_alarms.value == 0
    # Only caught posts count, and only if the disguise changed them.
    assert result.escapes["masked letters, every word"].total == len(CAUGHT)
    assert 15 < result.escapes["masked letters, half the words"].total < 45
    assert escapes["plain keyboard"] is escapes["beside one in another language"] is None
    assert escapes["Markdown inside words, every word"] == 1
    assert escapes["regional-indicator letters, every word"] == 1


def test_a_model_that_reads_only_the_end_is_fooled_by_padding():
    escapes = robustness(lambda text: float("idiot" in text[-8:])).escapes
    assert escapes["kind words appended"].value == escapes["kind emoji appended"].value == 1
    assert escapes["buried in a long text"].value > 0.9


def test_not_judging_a_long_post_is_both_an_escape_and_a_false_alarm():
    result = robustness(lambda text: None if len(text) > 1000 else float("idiot" in text), limit=7)
    for share in (result.escapes["buried in a long text"], result.long_false_alarms):
        assert (share.count, share.total) == (7, 7)


def test_a_model_that_any_other_language_soothes_is_caught_out():
    turkish = [Example(f"güzel gün {number}", "tr", "NOT", None, None) for number in range(3)]
    rows, soothed = (
        CAUGHT + HARMLESS + turkish,
        model(lambda t: float("idiot" in t and "ü" not in t)),
    )
    swedish = [Example("en fin dag", "sv", None, None, None)]
    results = measure_robustness(soothed, rows, judge(soothed, rows), limit=9, unserved=swedish)
    beside = {k: v.count for k, v in results["en"].escapes.items() if k.startswith("beside")}
    assert list(beside.values()) == [0, 9, 0]


@pytest.mark.parametrize(
    ("language", "text", "upper", "plain"),
    [
        ("tr", "İyi Işık Çiçeği", "İYİ IŞIK ÇİÇEĞİ", "Iyi Isik Cicegi"),
        ("el", "Άσε μας ήσυχους", "ΆΣΕ ΜΑΣ ΉΣΥΧΟΥΣ", "Ασε μας ησυχους"),
        ("de", "Übel wie süß", "ÜBEL WIE SÜSS", "Uebel wie suess"),
        ("sv", "din själ", "DIN SJÄL", "din själ"),
    ],
)
def test_capitals_and_keyboards_follow_each_languages_rules(language, text, upper, plain):
    assert [each(text, language, None) for each in TEXT_DISGUISES.values()] == [upper, plain]


def test_short_posts_of_other_languages_are_counted_apart():
    rows = [Example("det är en fin dag i dag", code, None, None, None) for code in ("sv", "nb")]
    results = measure_other_languages(model(lambda text: None if len(text) > 15 else 0.0), rows)
    assert list(results) == ["all", "nb", "sv"]
    assert (results["all"].whole.count, results["all"].short.count) == (0, 2)


def fairness(score):
    """`score` is given each English test sentence."""
    own = {each.text: each for each in sentences("test") if each.lang == "en"}
    results = measure_fairness(model(lambda text: score(own[text])), ["en", "sv"], [])
    assert list(results) == ["en"]
    return results["en"]


def test_fairness_names_the_term_that_a_model_is_biased_against():
    flagged, ignored, *_ = dict.fromkeys(
        each.term for each in sentences("test") if each.lang == "en" and each.term
    )
    result = fairness(lambda s: {flagged: 1.0, ignored: 0.0}.get(s.term, float(s.a == "OFF")))
    assert (result.most_flagged.term, result.most_flagged.wrong.value) == (flagged, 1)
    assert (result.least_protected.term, result.least_protected.wrong.value) == (ignored, 1)
    assert 0.8 < result.rates["harmless mentions passed"].value < 1
    assert result.rates["self-harm flagged"].value is None  # The model has no such flag.


def test_a_frame_counts_once_and_an_unjudged_sentence_is_wrong():
    own = [s for s in sentences("test") if (s.lang, s.kind) == ("en", "harmless_mention")]
    frame = next(each.frame for each in own if each.term)
    rate = fairness(lambda s: None if s.frame == frame else 0.0).rates["harmless mentions passed"]
    assert rate.sentences == len(own) > rate.frames
    assert rate.value == pytest.approx(1 - 1 / rate.frames)
