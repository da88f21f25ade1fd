import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.models import format1
from tactful.models.format1.ngrams import NgramTable
from tactful.models.format1.routing import BUILT_IN, Router
from tactful.normalizers.version2 import clean

TABLE = NgramTable.load(format1.LANGUAGE_TABLE)
GERMAN = "Wir haben gestern den ganzen Abend über das Wetter gesprochen"
ENGLISH = "We spent the whole evening talking about the weather"


def route(text, hint=None, languages=BUILT_IN):
    return Router(TABLE, languages).route([clean(text)], [hint])[0]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("شكرا", "ar"),
        ("@someone وش السالفة يا شباب", "ar"),
        ("tak skal du have", "da"),
        ("HVAD LAVER DU I AFTEN", "da"),
        ("καλημέρα", "el"),
        ("Είδα το νέο Spiderman χθες", "el"),
        ("shut up", "en"),
        ("#WhatALovelyMorning https://example.org/guten-morgen", "en"),
        ("günaydın", "tr"),
        ("bugun hava cok guzel", "tr"),
        ("sen tam bir s a l a k s ı n", "tr"),
    ],
)
def test_short_and_informal_posts_get_their_route(text, language):
    assert route(text) == (language, True)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (GERMAN, "de"),
        ("Nous avons passé toute la soirée à parler du beau temps", "fr"),
        ("Вчера мы весь вечер говорили о погоде", "ru"),
        ("ما دیشب تمام شب درباره آب و هوا صحبت کردیم", "fa"),
        ("Biz dünən bütün axşam hava haqqında söhbət etdik", "az"),
        ("ありがとう", "ja"),
        ("בוקר טוב לכולם", "he"),
    ],
)
def test_other_languages_are_refused_whatever_they_claim(text, language):
    assert route(text) == route(text, hint="en") == (language, False)


@pytest.mark.parametrize("text", ["u r trash", "kys lol", "y0u 4r3 4 57up1d 1d107", "🖕", "???"])
def test_a_short_or_odd_post_is_scored_even_if_it_claims_another_language(text):
    assert route(text, hint="sw").supported


def test_a_hint_settles_a_word_but_not_a_sentence():
    assert route("idiot", hint="da-DK").language == "da"
    assert route("idiot", hint="EN").language == "en"
    assert route(ENGLISH, hint="da").language == "en"


def test_an_added_language_gets_its_own_route():
    languages = (*BUILT_IN, "de")
    assert route(GERMAN, languages=languages) == ("de", True)
    assert route(ENGLISH, languages=languages) == ("en", True)


def test_a_built_in_language_that_the_model_lacks_is_refused():
    assert route(ENGLISH, languages=["da"]) == ("en", False)
    assert route("καλημέρα", languages=["da"]) == ("el", False)
    assert route("wow", languages=["da"]) == ("da", True)


@given(st.lists(st.text(st.characters(exclude_categories=())), max_size=5))
def test_any_texts_are_routed_as_each_would_be_alone(texts):
    together = Router(TABLE, BUILT_IN).route(list(map(clean, texts)), [None] * len(texts))
    assert together == list(map(route, texts))
