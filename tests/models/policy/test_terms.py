import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.models.datasets.disguises import TEXT_DISGUISES, word_disguises
from tactful.models.policy.terms import Terms, locate_denied

DENY = [
    "zorb",
    "ass",
    "penis",
    "glorping",
    "ban all grexes",
    "göt",
    "hore",
    "sik",
    "dick",
    "e-girl",
]
DENY += ["хуй", "傻逼", "🍆", "1488", "μαλάκας", "كلب", "चूत", "burn Scunthorpe", "slur"]
DENY += ["(((them)))", "c++"]
ALLOW = ["Dick's Sporting Goods", "Moby Dick", "Scunthorpe", "coño", "🍑"]
TERMS = Terms(ALLOW, DENY)

DISGUISED = {
    "zorb": [
        *("Z0RB!", "zooorb", "z o r b", "z.o.r.b", "zo||rb", "z**or**b", "zórb", "zоrb", "z*rb"),
        *("zo\u200brb", "𝐳𝐨𝐫𝐛", "zo🔥rb", "z o o o o o o r b", "#NoZorbHere", "@zorb", "zorb's"),
    ],
    "ass": ["a$$", "@ss", "a55", "a s s", "a$$!"],
    "slur": ["sIur", "s1ur", "$lur", "s|ur"],
    "glorping": ["glor ping", "gloorping", "g1ørp1ng", "g l o r p ! n g"],
    "ban all grexes": ["BAN  ALL\nGREXES", "#banallgrexes", "b a n a l l g r e x e s"],
    "e-girl": ["e girl", "egirl"],
    "göt": ["GÖT", "go\u0308t"],
    "хуй": ["ХУЙ", "xyй"],
    "μαλάκας": ["ΜΑΛΑΚΑΣ", "μαλακας", "μaλakaς"],
    "كلب": ["كـلـب", "كَلْب", "کلب"],
    "傻逼": ["你是傻逼吗"],
    "🍆": ["nice🍆"],
    "1488": ["1488"],
    "(((them)))": ["(((THEM)))"],
    "चूत": ["चूत"],
    "burn Scunthorpe": ["burn Scunthorpe"],
}


@pytest.mark.parametrize(
    ("term", "written"), [(term, one) for term, some in DISGUISED.items() for one in some]
)
def test_a_denied_term_is_found_through_its_disguise_and_located(term, written):
    text = f"Moby Dick says he's a {written} for sure"
    reading = TERMS.read(text)
    span = locate_denied(text, reading)
    assert (reading.denied, text[span["start"] : span["end"]]) == (term, written)


@pytest.mark.parametrize("name", sorted({*word_disguises(1), *TEXT_DISGUISES} - {"misspelt"}))
def test_no_disguise_that_the_project_knows_hides_a_denied_term(name):
    disguise, rng = (word_disguises(1) | TEXT_DISGUISES)[name], random.Random(0)
    for term in ("zorb", "glorping") * 20:
        assert TERMS.read(disguise(f"the {term} is up", "en", rng)).denied == term


@pytest.mark.parametrize(
    "text",
    [
        *("zorbing", "as", "class", "cl@ss", "c l a s s", "assess", "wait 45s", "room 455"),
        *("my pen is red", "it was s", "I got it", "kan du høre", "çok sık", "14888", "चूतड़"),
        *("ask them (all)", "plan c"),
        *("ban all the grexes", "", "?!", "Scunthorpe", "I read MOBY  DICK's first page"),
    ],
)
def test_other_words_are_not_denied(text):
    assert TERMS.read(text).denied is None


def test_an_allowed_term_is_hidden_and_the_rest_keeps_its_place():
    text = "𝐘𝐨𝐮 idiots at DICK’S sporting goods, in Scunthorpe!"
    reading = TERMS.read(text)
    assert reading.text.split() == ["𝐘𝐨𝐮", "idiots", "at", "@", ",", "in", "@", "!"]
    assert (len(reading.text), reading.allowed) == (len(text), "Dick's Sporting Goods")


@pytest.mark.parametrize(
    "text", ["Moby, dick!", "Moby Dick is for a dick", "moby d1ck", "mobydick dick"]
)
def test_an_allowed_term_excuses_only_itself_as_plainly_written(text):
    assert TERMS.read(text).denied == "dick"


def test_an_allowed_term_takes_no_other_word_with_it():
    assert TERMS.read("un cono").allowed is None
    assert TERMS.read("🍑idiot").text == " idiot"


@given(st.text(st.sampled_from("zorbas0$@!|*. '\n🍆İß\u0301\u200b") | st.characters(), max_size=30))
def test_any_text_can_be_read_and_hides_no_term_that_follows_it(text):
    assert len(TERMS.read(text).text) == len(text)
    assert TERMS.read(f"{text} the glorping").denied
