import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.models.bundles.folder import Bundle
from tactful.models.detection.router import Router
from tactful.models.detection.spec import TABLE_FILE
from tactful.normalizers.cleaning import clean

BUNDLE = Bundle.open()
TEN = tuple(BUNDLE.manifest.languages)
ENGLISH = "We spent the whole evening talking about the weather"
POLISH = "Wczoraj przez cały wieczór rozmawialiśmy o pogodzie"
SWEDISH = "Vi pratade om vädret hela kvällen och det var inte så roligt"


def router(served=TEN):
    return Router(BUNDLE.file(TABLE_FILE), BUNDLE.manifest.detection, served)


ROUTER = router()


def route(text, hint=None, by=ROUTER):
    return by.route([clean(text)], [hint])[0]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("شكرا", "ar"),
        ("ana mesh fahem 7aga ya sa7by", "ar"),
        ("HVAD LAVER DU I AFTEN", "da"),
        ("bis morgen dann", "de"),
        ("Είδα το νέο Spiderman χθες", "el"),
        ("ti kaneis simera file mou", "el"),
        ("#WhatALovelyMorning https://example.org/guten-morgen @szczepan", "en"),
        ("y0u 4r3 th3 b3st", "en"),
        ("nos vemos mañana", "es"),
        ("à demain les amis", "fr"),
        ("ci vediamo domani", "it"),
        ("a gente se vê amanhã", "pt"),
        ("bugun hava cok guzel", "tr"),
    ],
)
def test_short_and_informal_posts_get_their_language(text, language):
    assert route(text) == (language, language, True)


@pytest.mark.parametrize(
    "text",
    [
        "lol ok thx",
        "what?????",
        "¯\\_(ツ)_/¯",
        "not again (ノಠ益ಠ)ノ彡┻━┻",
        "I met Владимир Иванов at the station today",
        "j谩 viu esse v铆deo que eu te mandei ontem",
        f"{ENGLISH}. Ich komme morgen wieder vorbei. Haftaya görüşmek üzere",
    ],
)
def test_slang_faces_names_and_mixes_of_served_languages_can_be_cleared(text):
    assert route(text).certain


@pytest.mark.parametrize("text", ["🖕", "123", "???", "https://example.org", "@someone"])
def test_a_post_with_no_words_takes_its_declared_language_or_english(text):
    assert route(text) == route(text, "sw") == ("en", "en", True)
    assert route(text, "pt-BR") == ("pt", "pt", True)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (POLISH, "pl"),
        (SWEDISH, "sv"),
        ("Вчера мы весь вечер говорили о погоде", "ru"),
        ("ありがとう", "ja"),
        ("????? ??? ??????", None),
        ("\ufffd\ufffd\ufffd \ufffd\ufffd", None),
    ],
)
def test_a_post_with_nothing_served_is_not_scored_whatever_it_claims(text, language):
    assert route(text) == route(text, "en") == (language, None, False)


@pytest.mark.parametrize(
    "rest",
    [
        POLISH,
        SWEDISH,
        "придурок",
        "你是个大笨蛋",
        "????? ?? ??????",
        "καλημέρα σε όλους".encode().decode("cp1252", "ignore"),
    ],
)
def test_a_post_with_a_part_that_cannot_be_read_is_scored_but_not_cleared(rest):
    for served_part in (ENGLISH, "shut up you idiot"):
        found = route(f"{served_part} {rest}")
        assert found.scored_as and not found.certain


def test_a_hint_settles_a_word_but_not_a_sentence():
    assert route("idiot", "da-DK").language == "da"
    assert route("idiot", "EN").language == "en"
    assert route(ENGLISH, "da") == route(ENGLISH, "fi") == ("en", "en", True)


def test_an_added_language_is_served_with_or_without_a_column():
    added = router((*TEN, "pl", "sv"))
    assert route(POLISH, by=added) == ("pl", "pl", True)
    assert route("tak", "pl", by=added) == ("pl", "pl", True)
    assert route(SWEDISH, by=added) == ("sv", "sv", True)
    assert route(ENGLISH, by=added) == ("en", "en", True)


@pytest.mark.parametrize("only", ["da", "pl"])
def test_a_built_in_language_that_the_model_lacks_is_refused(only):
    assert route(ENGLISH, by=router([only])) == ("en", None, False)
    assert route("🖕", by=router([only])) == (only, only, True)


PIECES = st.sampled_from([*f"{ENGLISH} {POLISH} καλή Иван ツ ??? @sam url 4r3".split(), ""])
TEXTS = st.text(st.characters(exclude_categories=())) | st.lists(PIECES).map(" ".join)


@given(st.lists(TEXTS, max_size=5))
def test_any_texts_are_routed_as_each_would_be_alone(texts):
    assert ROUTER.route(list(map(clean, texts)), [None] * len(texts)) == list(map(route, texts))
