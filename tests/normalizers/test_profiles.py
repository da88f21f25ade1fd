import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.normalizers.cleaning import clean
from tactful.normalizers.lang import RULES
from tactful.normalizers.profiles import make_normalizer
from tactful.normalizers.spelling import shorten_runs

PAPER = {
    "ar": [
        ("مُحَمَّدٌ", "محمد"),
        ("آمن أحمد إلى", "امن احمد الي"),
        ("على مؤمن سائل مدرسة گلب", "علي مءمن ساءل مدرسه كلب"),
        ("و ١٢٣ لا؟", "و لا"),
    ],
    "da": [("Han bor på en ø i år", "han bor på en år"), ("Såååå godt", "såååå godt")],
    "el": [
        ("άέ ήόώ", "αε ηοω"),
        ("ίΐϊ ύΰϋ", "ιιι υυυ"),
        ("Η ΜΈΡΑ μέρα", "η μερα"),
    ],
    "en": [
        ("Hhhhhaaaaaaattttteeeee", "hate"),
        ("lmaoooooo", "lmao"),
        ("Wholesomeeeeee", "wholesome"),
        ("HEEEEEELLLLLPPPPPP", "help"),
        ("Looool", "lol"),
        ("a good book", "good book"),
        ("well 😂", "well face with tears of joy"),
        ("#StopTheNHSCuts #no_more", "stop the nhs cuts no more"),
        ("very very very bad", "very bad"),
        ("won 3-0, didn't we?!", "won didnt we"),
        ("@USER @someone see https://example.org/a", "user see url"),
    ],
    "tr": [("îâöüğçş", "iaougcs"), ("O ILIK İyi", "ılık iyi")],
}

SOCIAL = {
    "ar": [
        ("أَنْتَ غبيييي", "انت غبي"),
        ("غ ب ي", "غبي"),
        ("ya 3am sa7bak", "ya 3am sa7bak"),
        ("مدرسة کبیرة", "مدرسه كبيره"),
    ],
    "da": [("Så GODT, i år!!!", "så godt, i år!!")],
    "de": [("@USER Schöne #GrüßeAus Köln", "@ schöne grüße aus köln")],
    "el": [("Βλάκας", "βλακασ"), ("ΒΛΑΚΑΣ", "βλακασ"), ("βλ4κ4ς βλ*κας", "βλακασ βλ*κασ")],
    "en": [
        ("@a_1 @b_2 Hi https://t.co/x", "@ hi url"),
        ("you @utter @fool, me@home", "you @ utter @ fool, me@home"),
        ("so❤️😊good 🇩🇰", "so ❤ 😊 good 🇩🇰"),
        ("stuuupiddd stupid, sooo kkkk 1000", "stupid stupid, soo kk 1000"),
        ("bad bad baaad", "bad"),
        ("1d10t, l0ser 5tupid", "idiot, loser stupid"),
        ("45s mp3 1st A55 covid19 b2b 4x4 1080p", "45s mp3 1st a55 covid19 b2b 4x4 1080p"),
        ("it’s “βλάκας” — fo\ufffdol", 'it\'s "βλακασ" - fool'),
    ],
    "es": [("¡Qué AÑO!", "¡qué año!")],
    "fr": [("L’été à la fête, sûr «ici»", 'l\'été à la fête, sur "ici"')],
    "it": [("PERCHÉ è così", "perché è così")],
    "pt": [("NÃO é você kkkkk", "não é você kk")],
    "tr": [("ÇOK SIKILDIM", "çok sıkıldım"), ("İYİ hâlâ", "iyi hala")],
    "nl": [("IJs in İzmir", "ijs in izmir")],
}


def cases(table):
    return [(language, *case) for language, rows in table.items() for case in rows]


@pytest.mark.parametrize(("language", "text", "expected"), cases(PAPER))
def test_paper_profile(language, text, expected):
    assert make_normalizer("paper", language)(clean(text)) == expected


@pytest.mark.parametrize(("language", "text", "expected"), cases(SOCIAL))
def test_social_profile(language, text, expected):
    assert make_normalizer("social", language)(clean(text)) == expected


def test_cased_profile_keeps_capitals_and_accents_and_names_each_emoji_once():
    cleaned = clean("@USER Βλάκας, Sooooo 🖕🏽🖕 🇩🇰 www.example.org")
    assert make_normalizer("cased", "el")(cleaned) == "@ Βλάκας, Soo middle finger Denmark url"


TWEET_LIKE = st.text("aAbIıİςΣά ي@#*$!._-/:015\n😂\u200b", max_size=60)


@pytest.mark.parametrize("profile", ["paper", "social"])
@given(text=st.text() | TWEET_LIKE, language=st.sampled_from(list(RULES)))
def test_any_text_comes_out_in_lower_case_with_single_spaces(profile, text, language):
    normalized = make_normalizer(profile, language)(clean(text))
    assert normalized == " ".join(normalized.lower().split())


@given(st.text("abçğıiöşü ", max_size=40))
def test_turkish_capitals_read_as_their_small_letters(text):
    normalize = make_normalizer("social", "tr")
    assert normalize(text.replace("i", "İ").upper()) == normalize(text)


@given(st.text("aaš1! \u0100😂", max_size=20))
def test_the_short_cut_finds_every_run(text):
    assert shorten_runs(text) == re.sub(r"(\D)\1\1+", r"\1\1", text)
