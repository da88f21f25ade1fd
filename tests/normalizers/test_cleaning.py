import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tactful.normalizers.cleaning import clean


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id\u200bi\xadot", "idiot"),
        ("id\x03iot\x00", "idiot"),
        ("one\ntwo\r\n\tthree\u2028four\xa0five", "one two three four five"),
        ("  \u200b \u3164", ""),
        ("𝐢𝐝𝐢𝐨𝐭 ｉｄｉｏｔ ⓘⓓⓘⓞⓣ ɪᴅɪᴏᴛ 🅸🅳🅸🅾🆃", "idiot idiot idiot idiot IDIOT"),
        ("i̶d̶i̶o̶t̶", "idiot"),
        ("e\u200b\u0301n bla\u030a", "én blå"),
        ("جمـــيل ﻻ", "جميل لا"),
        ("cut \ud83d", "cut"),
        ("what a mоrоn", "what a moron"),
        ("what an іdіοt", "what an idiot"),
        ("kiss my аѕѕ", "kiss my ass"),
        ("είσαι βλάκaς", "είσαι βλάκας"),
        ("είσαι βλάκаς", "είσαι βλάκας"),
        ("φέρε τo ποτό", "φέρε το ποτό"),
        ("çоk ѕаlаk", "çok salak"),
        ("you ꭱaꭲ, ᗷᖇᎪᎢ, fօօl", "you rat, BRAT, fool"),
        ("ΚΑΛO ΒΡΑΔΥ", "ΚΑΛΟ ΒΡΑΔΥ"),
        ("you i d i o t, f.o.o.l", "you idiot, fool"),
        ("g o o d  l u c k", "good luck"),
        ("g\no\no\nd", "good"),
        ("🇧 🇦 🇩  🇩 🇴 🇬", "bad dog"),
        ("🇲🇴🇷🇴🇳🇸 🇸\u200b🇭\u200b🇮\u200b🇹", "morons shit"),
        ("m**or**on id||io||t fo~~o~~l cl`ow`n du__mm__y", "moron idiot fool clown dummy"),
        ("*so* **very bad** _indeed_ ***now*** >!hidden!<", "so very bad indeed now hidden"),
        ("||**id**||iot f**k **you**", "idiot f**k you"),
        ("fish &amp; chips #UselessClowns", "fish & chips Useless Clowns"),
        ("see https://a.example/x_(y)?q=1,2&r=3#top. Bye", "see url Bye"),
        ("https://a.example,fool www.a.example/b...clown", "url ,fool url ...clown"),
        ("(https://a.example/b)fool http://clown www.idiot", "( url )fool url clown www.idiot"),
        ("[fo](https://a.example)o[l](http://b.example/c), [hi](URL)", "fool, url hi url"),
        ("@USER @sam_92 @SamSmith @sam@a.example @sam.bsky.social", "@ @ @ @ @"),
        ("you @utter @FOOL", "you @utter @FOOL"),
        (" @sam ", "@"),
    ],
)
def test_cleans(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Η Ελένη είδε Netflix και TV",
        "Сегодня мы с вами смотрели Netflix",
        "а ты",
        "Çok sıkıldım, İzmir'e gidiyorum",
        "Rødgrød med fløde på åen",
        "नमस्ते दुनिया",
        "τὸ καλὸν, الiPhone, Știu că ești",
        "🇩🇰🇬🇷 🇹🇷",
        "f**k this s**t, f*ck*ng b***",
        "my_file_name 2*3*4 a || b \\_(ツ)_/ don`t, can`t",
        "sch\ufffdn",
    ],
)
def test_leaves_real_words_alone(text):
    assert clean(text) == text


def test_no_control_or_format_character_survives():
    hidden = "".join(
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if unicodedata.category(character) in ("Cc", "Cf", "Cs")
    )
    assert clean(hidden) == ""


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_comes_out_as_one_encodable_line(text):
    cleaned = clean(text)
    assert cleaned.encode().decode() == " ".join(cleaned.split())


@given(st.text("abcæğαβیك ", max_size=30), st.sampled_from("\u200b\u200d\u2060\ufeff\xad"))
def test_invisible_characters_change_nothing(text, invisible):
    assert clean(invisible.join(text)) == clean(text)


def test_the_fast_path_gives_what_the_full_one_does():
    for character in map(chr, [*range(0x2800), *range(0x1F000, 0x1FB00)]):
        assert clean(f"a{character}") == clean(f"a{character}\u200b")
