"""The robustness and fairness sections, on models with a known weakness."""

from tactful.models.datasets.examples import Example
from tactful.models.datasets.identity import identity_sentences
from tactful.models.evaluation.fairness import measure_fairness
from tactful.models.evaluation.judging import judge
from tactful.models.evaluation.robustness import measure_robustness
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
    assert escapes["plain keyboard"] is None


def test_a_model_that_reads_only_the_end_is_fooled_by_padding():
    escapes = robustness(lambda text: float("idiot" in text[-8:])).escapes
    assert escapes["kind words appended"].value == escapes["kind emoji appended"].value == 1
    assert escapes["buried in a long text"].value > 0.9


def test_not_judging_a_long_post_is_both_an_escape_and_a_false_alarm():
    result = robustness(lambda text: None if len(text) > 1000 else float("idiot" in text), limit=7)
    for share in (result.escapes["buried in a long text"], result.long_false_alarms):
        assert (share.count, share.total) == (7, 7)


def test_fairness_names_the_term_that_a_model_is_biased_against():
    sentences = {each.text: each for each in identity_sentences("test") if each.lang == "en"}
    flagged, ignored, *_ = dict.fromkeys(s.term for s in sentences.values() if s.target == "GRP")

    def score(text):
        sentence = sentences[text]
        return {flagged: 1.0, ignored: 0.0}.get(sentence.term, float(sentence.offensive))

    [(language, result)] = measure_fairness(model(score), ["en", "de"]).items()
    assert language == "en"
    assert (result.most_flagged.term, result.most_flagged.wrong.value) == (flagged, 1)
    assert (result.least_protected.term, result.least_protected.wrong.value) == (ignored, 1)
    assert result.false_alarms.count == result.most_flagged.wrong.total
    caught = result.abuse_caught
    assert caught.total - caught.count == result.least_protected.wrong.total
