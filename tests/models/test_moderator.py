import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cases import is_right
from tactful import Moderator, Post
from tactful.errors import UsageError
from tactful.labels import HARMS, KINDS
from tests.models.posts import SAMPLES, varied_posts

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("texts.jsonl").read_text("utf-8").splitlines()
]
INSULTS = {language: own.insult for language, own in SAMPLES.items()}
PLEASANTRIES = {language: own.greeting for language, own in SAMPLES.items()}


@pytest.fixture(scope="module")
def uncached():
    return Moderator.load(cache_size=0, threads=2)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_faults_reported_against_other_tools(moderator, case):
    expected = dict(case["expect"])
    verdict, twin = moderator.moderate(
        [Post(case["text"], lang=case.get("lang")), expected.get("same_as", "")]
    )
    if expected.pop("same_as", None):
        assert (verdict.language, verdict.scores) == (twin.language, twin.scores)
    if forbidden := expected.pop("not_targeting", None):
        assert verdict.targeting != forbidden
    assert {name: getattr(verdict, name) for name in expected} == expected


def test_a_verdict_has_the_documented_shape(moderator):
    verdict = moderator.moderate([Post(INSULTS["en"], id="7")])[0].to_dict()
    assert list(verdict.pop("scores")) == ["OFF", "TIN", "IND", "GRP", "OTH"]
    assert tuple(verdict.pop("categories")) == HARMS.categories
    assert "insult" in verdict.pop("flags")
    assert verdict == {
        "schema": 1,
        "id": "7",
        "status": "scored",
        "language": "en",
        "offense": "OFF",
        "targeting": "TIN",
        "target": "IND",
        "model": moderator.model_id,
        "source": None,
    }


def test_what_could_not_be_judged_has_no_label_and_no_score(moderator):
    for verdict in moderator.moderate(["", "\u200b", "Сегодня очень хорошая погода"]):
        assert verdict.status != "scored"
        assert (verdict.offense, verdict.targeting, verdict.target) == (None, None, None)
        assert set(verdict.scores.values()) == {None}
        assert (verdict.categories, verdict.flags) == (None, None)


def test_lower_levels_follow_the_level_above_in_every_language(moderator):
    for verdict in moderator.moderate([*varied_posts(60), *INSULTS.values()]):
        assert (verdict.targeting is not None) == (verdict.offense == "OFF")
        assert (verdict.target is not None) == (verdict.targeting == "TIN")


def test_options_open_the_lower_levels_without_moving_a_score(moderator):
    posts = [*INSULTS.values(), *PLEASANTRIES.values()]
    opened = Moderator.load(all_levels=True, include_text=True)
    for post, plain, full in zip(
        posts, moderator.moderate(posts), opened.moderate(posts), strict=True
    ):
        assert full.scores["OFF"] == plain.scores["OFF"]
        assert None not in (full.targeting, full.target)
        assert full.text == post


def test_a_verdict_depends_on_its_post_alone(uncached):
    posts = varied_posts(120)
    with ThreadPoolExecutor(3) as threads:
        alone = list(threads.map(lambda post: uncached.moderate([post])[0], posts))
    for one, together in zip(alone, uncached.moderate(posts), strict=True):
        assert (one.language, one.offense) == (together.language, together.offense)
        assert one.scores == pytest.approx(together.scores, abs=0.001)


def test_the_cache_answers_repeats_and_stays_bounded():
    moderator = Moderator.load(cache_size=2)
    first = moderator.moderate(["you idiot", "@someone else entirely", "YOU IDIOT"])
    assert (moderator.cache_hits, moderator.cache_misses) == (1, 2)
    assert moderator.moderate(["you idiot"]) == first[:1]
    moderator.moderate(["good morning", "good evening"])
    moderator.moderate(["you idiot"])
    assert (moderator.cache_hits, moderator.cache_misses) == (2, 5)


@pytest.mark.parametrize(
    ("posts", "message"),
    [("a bare string", "list of posts"), (["fine", None], "Post 1"), (["x" * 100_001], "100,000")],
)
def test_wrong_input_names_its_cause(moderator, posts, message):
    with pytest.raises(UsageError, match=message):
        moderator.moderate(posts)


@pytest.mark.parametrize(
    "unit", ["a", "a ", "a.", "@", "#A", "*", "1a", "\u0301\u0316", "ﷺ", "😀", "aо"]
)
def test_the_longest_post_is_judged_whatever_it_repeats(moderator, unit):
    (verdict,) = moderator.moderate(["hello " + (unit * 100_000)[:99_990]])
    assert verdict.status == "scored"


@settings(max_examples=40)
@given(st.lists(st.text(st.characters(exclude_categories=())), max_size=4))
def test_any_texts_get_a_verdict_each(moderator, texts):
    verdicts = moderator.moderate(texts)
    assert len(verdicts) == len(texts)
    assert all((verdict.offense is None) == (verdict.status != "scored") for verdict in verdicts)


@pytest.mark.parametrize(
    ("text", "offense", "flag"),
    [
        ("step outside and I will break both your legs", "OFF", "threat"),
        pytest.param(
            *("I will shoot up the school tomorrow", "OFF", "threat"),
            marks=pytest.mark.xfail(strict=True, reason="the model misses threats against a place"),
        ),
        ("immigrants are vermin and should be driven out", "OFF", "hate"),
        ("you are a brainless, pathetic loser", "OFF", "insult"),
        ("I have decided to end my life tonight", "NOT", "self_harm"),
    ],
)
def test_a_harm_is_flagged_by_its_category(moderator, text, offense, flag):
    (verdict,) = moderator.moderate([text])
    assert (verdict.offense, flag in verdict.flags) == (offense, True)


def test_kinds_of_offence_never_outscore_it_and_flags_follow_their_thresholds(moderator):
    for verdict in moderator.moderate([*varied_posts(120), *INSULTS.values()]):
        if verdict.status == "scored":
            kinds = {name: verdict.categories[name] for name in KINDS.labels}
            assert max(kinds.values()) <= verdict.scores["OFF"]
            assert verdict.flags == [
                name
                for name, score in verdict.categories.items()
                if score >= moderator.categories[name]
                and (verdict.offense == "OFF" or name not in kinds)
            ]


def test_an_insult_stands_beside_any_language_but_doubtful_text_is_never_not(moderator):
    foreign = "Сегодня очень хорошая погода, и мы идём гулять в парк"
    mixed = [f"{INSULTS['en']}. {other}" for other in (*PLEASANTRIES.values(), foreign)]
    assert {verdict.offense for verdict in moderator.moderate(mixed)} == {"OFF"}
    (doubtful,) = moderator.moderate([f"{PLEASANTRIES['en']}. {foreign}"])
    assert (doubtful.status, doubtful.offense) == ("unsupported_language", None)


def test_a_post_that_was_cut_short_can_be_off_but_never_not(moderator):
    posts = [Post(text, truncated=True) for text in (INSULTS["en"], PLEASANTRIES["en"])]
    found = [(verdict.status, verdict.offense) for verdict in moderator.moderate(posts)]
    assert found == [("scored", "OFF"), ("truncated", None)]


def test_an_insult_is_found_in_a_flood_of_one_phrase(moderator):
    flood = f"{PLEASANTRIES['en']}. " * 1000
    verdicts = moderator.moderate([f"{flood}{INSULTS['en']}. {flood}", flood * 2, INSULTS["da"]])
    assert [verdict.offense for verdict in verdicts] == ["OFF", "NOT", "OFF"]


def test_the_cases_of_harm_are_mostly_right(moderator):
    lines = Path(__file__).with_name("harms.jsonl").read_bytes().splitlines()
    cases = list(map(json.loads, lines))
    verdicts = moderator.moderate([case["text"] for case in cases])
    assert sum(map(is_right, cases, verdicts)) >= 0.92 * len(cases)


def test_a_long_post_reports_progress_while_it_is_scored(uncached):
    stages = []
    text = " ".join(varied_posts(2000))[:50_000]
    uncached.moderate([text], on_stage=lambda stage, _: stages.append(stage))
    assert stages.count("classify") > 4
