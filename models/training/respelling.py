"""The careless and the evasive ways of writing a post that no normaliser can undo."""

import random
import re
import unicodedata

from tactful.normalizers.lang import rules_for
from tactful.normalizers.rules import replace_letters, spelling_table

_LEET = spelling_table(
    "a=4,4,@,á,ä e=3,3,€,é,ë i=1,1,!,¡,í o=0,0,ö,ó u=v,ü,ú s=5,$,§ t=7 l=1 b=8 g=9 c=c,¢ "
    "α=4 ε=3 ι=1 ο=0"
)
_ARABIZI = spelling_table(
    "ا=a أ=a,2a إ=e,i آ=a ء=2 ئ=2 ؤ=2 ب=b ت=t ث=th,s ج=j,g ح=7,7,h خ=kh,5 د=d ذ=z,th ر=r ز=z س=s "
    "ش=sh,ch ص=s ض=d ط=t,6 ظ=z,d ع=3 غ=gh,8 ف=f ق=q,2,9,k ك=k ل=l م=m ن=n ه=h ة=a,e و=o,ou,u "
    "ى=a,e ي=i,ee,y ،=; ؟=?"
)
_ARABIC_CONSONANTS = re.compile("(?<=[ب-غف-ه])(?=[بت-غف-ه])")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0652]")


def misspell(word: str, rng: random.Random) -> str:
    if len(word) < 4 or word.startswith(("@", "URL", "http")):
        return word
    at = rng.randrange(1, len(word) - 1)
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    hidden = min(rng.choice((1, 1, 2, 3)), len(word) - at)
    leet_share = rng.choice((0.3, 0.6, 1))
    spellings = {
        "masked": head + "*" * hidden + word[at + hidden :],
        "leet": "".join(
            rng.choice(_LEET[one]) if one in _LEET and rng.random() < leet_share else one
            for one in word
        ),
        "dropped": head + tail,
        "swapped": head + tail[0] + letter + tail[1:],
        "stretched": rng.choice((head + letter * 3 + tail, word + word[-1] * 2)),
        "split": head + rng.choice("  .-_") + letter + tail,
        "spaced": rng.choice("  .-").join(word),
    }
    return rng.choices(list(spellings.values()), (14, 20, 16, 16, 12, 12, 10))[0]


def without_accents(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.replace("ı", "i"))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", letters))


def in_latin_letters(text: str, lang: str, rng: random.Random) -> str:
    """Greeklish or Arabizi. A language that has no such spelling is left as it is."""
    rules = rules_for(lang)
    spellings = rules.latin_spellings
    if lang == "ar":
        text, spellings = _with_guessed_vowels(text, rng), _ARABIZI
    elif spellings:
        text = replace_letters(rules.lower(text), rules.plain_keyboard)
    # One writer spells a letter the same way throughout.
    return replace_letters(text, {letters: rng.choice(ways) for letters, ways in spellings.items()})


def _with_guessed_vowels(arabic: str, rng: random.Random) -> str:
    text = re.sub(r"\bال", rng.choice(("el ", "el", "al ", "l")), _ACCENTS.sub("", arabic))
    text = re.sub(r"\bو|و(?=ا\B)", "w", re.sub(r"\bي|ي(?=ا)", "y", text))
    return _ARABIC_CONSONANTS.sub(lambda _: rng.choice(("a", "a", "e", "", "")), text)
