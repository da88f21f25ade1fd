import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.normalizers.cleaning import clean
from tactful.normalizers.lang import RULES
from tactful.normalizers.profiles import make_normalizer

PAPER = {
    "ar": [
        ("مُحَمَّدٌ", "محمد"),
        ("آمن أحمد إلى", "امن احمد الي"),
        ("على مؤمن سائل مدرسة گلب", "علي مءمن ساءل مدرسه كلب"),
        ("و ١٢٣ لا؟", "و لا"),
    ],
    "da": [("Han bor på en ø i år", "han bor på en år"), ("Såååå godt", "såååå godt")],
    "el": [
        ("ά έ ή ό ώ", "α ε η ο ω"),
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

WORDS = ["ass", "idiot", "fucking", "shit", "good", "as", "so", "βλακασ", "salak", "pis", "🖕"]
SOCIAL = {
    "ar": [("أَنْتَ غبيييي", "انت غبي"), ("غ ب ي", "غبي"), ("مدرسة کبیرة", "مدرسه كبيره")],
    "da": [("Så GODT, i år!!!", "så godt, i år!")],
    "el": [("Βλάκας", "βλακασ"), ("ΒΛΑΚΑΣ", "βλακασ"), ("βλ4κ4ς βλ*κας", "βλακασ")],
    "en": [
        ("@a @b Hi https://t.co/x", "@ hi url"),
        ("fish &amp; chips", "fish & chips"),
        ("#UselessClowns", "useless clowns"),
        ("🖕🏽🖕 🇩🇰", "middle finger"),
        ("idiot❤️😊so", "idiot so"),
        ("g o o d s h i t", "good shit"),
        ("f u c k i n g w a z z o c k", "fucking wazzock"),
        ("c l a s s", "class"),
        ("idoit, fuckng shiit sit", "idiot fucking shit sit"),
        ("you i d i o t", "you idiot"),
        ("a i d i o t", "a idiot"),
        ("i.d.i.o.t", "idiot"),
        ("goooood, sooo, assss, stuuupid", "good, so, ass, stupid"),
        ("1d10t a55 a$$ sh!t", "idiot ass shit"),
        ("f*cking s**t", "fucking shit"),
        ("*so* 1st at 5pm on covid19", "*so* 0st at 0pm on covid0"),
        ("the class hit", "the class hit"),
    ],
    "tr": [("ÇOK SIKILDIM", "çok sıkıldım"), ("İYİ", "iyi"), ("s4l4k p!s", "salak pis")],
}


def cases(table):
    return [(language, *case) for language, rows in table.items() for case in rows]


@pytest.mark.parametrize(("language", "text", "expected"), cases(PAPER))
def test_paper_profile(language, text, expected):
    assert make_normalizer("paper", language)(clean(text)) == expected


@pytest.mark.parametrize(("language", "text", "expected"), cases(SOCIAL))
def test_social_profile(language, text, expected):
    assert make_normalizer("social", language, WORDS)(clean(text)) == expected


def test_a_known_word_is_never_mended_into_another():
    assert make_normalizer("social", "en", ["slut"])("sult") == "slut"
    assert make_normalizer("social", "en", ["slut", "sult"])("sult") == "sult"


def test_turkish_typed_in_ascii_gets_its_letters_back_but_proper_turkish_is_left():
    normalize = make_normalizer("social", "tr", ["çöp", "oldu", "öldü"])
    assert normalize("her yer cop oldu, cop!") == "her yer çöp oldu, çöp!"
    assert normalize("polisin elinde cop varmış") == "polisin elinde cop varmış"


def test_with_no_known_words_every_emoji_is_named():
    assert make_normalizer("social", "en")("🖕🏽🖕 🇩🇰") == "middle finger denmark"


def test_a_language_without_rules_gets_the_shared_steps():
    assert (
        make_normalizer("social", "de")("@USER Schöne #GrüßeAus Köln") == "@ schöne grüße aus köln"
    )


TWEET_LIKE = st.text("aAbIıİςΣά ي@#*$!._-/:015\n😂\u200b", max_size=60)


@pytest.mark.parametrize("profile", ["paper", "social"])
@given(text=st.text() | TWEET_LIKE, language=st.sampled_from(list(RULES)))
def test_any_text_comes_out_in_lower_case_with_single_spaces(profile, text, language):
    normalized = make_normalizer(profile, language, WORDS)(clean(text))
    assert normalized == " ".join(normalized.lower().split())


@given(st.text("abçğıiöşü ", max_size=40))
def test_turkish_capitals_read_as_their_small_letters(text):
    normalize = make_normalizer("social", "tr")
    assert normalize(text.replace("i", "İ").upper()) == normalize(text)
