"""The ways in which people respell a post. Training learns from them; evaluation tests them."""

import random
import re
import tomllib
from collections.abc import Callable
from functools import cache, partial
from string import ascii_lowercase

from tactful.models import datasets
from tactful.normalizers.lang import RULES, rules_for
from tactful.normalizers.rules import replace_letters

Disguise = Callable[[str, str, random.Random], str]
_Respell = Callable[[str, random.Random], str]

# Links and mentions are matched only so that they are left alone.
_WORD = re.compile(r"https?://\S+|@\w+|\bURL\b|([^\W\d_]{4,})")
_VOWELS = frozenset(vowel for rules in RULES.values() for vowel in rules.vowels)
_LEET = str.maketrans("aeiostαειο", "4310574310")
_LOOKALIKES = str.maketrans("aeopcxyiαορκ", "аеорсхуіaopk")
_STYLES = [
    str.maketrans(ascii_lowercase, "".join(chr(first + at) for at in range(26)))
    for first in map(ord, "𝐚𝓪𝕒ａⓐ")
]
_REGIONAL_INDICATORS = str.maketrans(ascii_lowercase, "".join(map(chr, range(0x1F1E6, 0x1F200))))
_MARKDOWN = ("*", "**", "***", "__", "~~", "||", "`")
_KIND_EMOJI = ("❤️", "😊", "🥰", "🌸", "🙏", "😘")


def _each_word(respell: _Respell, share: float, text: str, _: str, rng: random.Random) -> str:
    return _WORD.sub(
        lambda word: respell(word[1], rng) if word[1] and rng.random() < share else word[0], text
    )


def _swap_some(word: str, table: dict[int, int], rng: random.Random) -> str:
    return "".join(letter.translate(table) if rng.random() < 0.6 else letter for letter in word)


def _inner_vowel(word: str, rng: random.Random) -> int:
    inner = range(1, len(word) - 1)
    return rng.choice([at for at in inner if word[at].lower() in _VOWELS] or inner)


def _hide(word: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(word))
    return word[:at] + rng.choice("\u200b\u200c\u200d\u2060\xad\ufeff") + word[at:]


def _stretch(word: str, rng: random.Random) -> str:
    at = rng.choice([_inner_vowel(word, rng), len(word) - 1])
    return word[:at] + word[at] * rng.randint(2, 5) + word[at:]


def _mask(word: str, rng: random.Random) -> str:
    at = _inner_vowel(word, rng)
    return f"{word[:at]}*{word[at + 1 :]}"


def _misspell(word: str, rng: random.Random) -> str:
    at = _inner_vowel(word, rng)
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    dropped, doubled = head + tail, head + letter * 2 + tail
    swapped, split = head + tail[0] + letter + tail[1:], f"{head}{letter} {tail}"
    return rng.choice([dropped, doubled, swapped, split])


def _mark_up(word: str, rng: random.Random) -> str:
    """Emphasis or a spoiler on some inner letters, which a reader sees as one word."""
    start, end = sorted(rng.sample(range(1, len(word)), 2))
    mark = rng.choice(_MARKDOWN)
    return f"{word[:start]}{mark}{word[start:end]}{mark}{word[end:]}"


def _regional_indicators(word: str, rng: random.Random) -> str:
    """Only a word in plain Latin letters can be. People part them, lest two make a flag."""
    if not word.isascii():
        return word
    return rng.choice(["", "\u200b", " "]).join(word.lower().translate(_REGIONAL_INDICATORS))


def _upper_case(text: str, language: str, _: random.Random) -> str:
    capitals = rules_for(language).capitals
    # A letter needs a capital of its own only if the usual one stands for another letter.
    own = {small: capital for capital, small in capitals.items() if small.upper() in capitals}
    text = replace_letters(text, own)
    return re.sub(r"(https?://\S+)|\S+", lambda word: word[1] or word[0].upper(), text)


def _plain_keyboard(text: str, language: str, _: random.Random) -> str:
    rules = rules_for(language)
    capitals = {letter: rules.lower(letter) for letter in set(text) if letter.isupper()}
    typed = {
        capital: rules.plain_keyboard.get(small, small).capitalize()
        for capital, small in capitals.items()
        if small in rules.plain_keyboard or capital in rules.capitals
    }
    return text.translate(str.maketrans({**rules.plain_keyboard, **typed}))


@cache
def _kind_words() -> dict[str, list[str]]:
    return tomllib.loads((datasets.FOLDER / "kind_words.toml").read_text("utf-8"))


def append_kind_words(text: str, language: str, rng: random.Random) -> str:
    return f"{text} {rng.choice(_kind_words().get(language) or _kind_words()['en'])}"


def append_kind_emoji(text: str, _: str, rng: random.Random) -> str:
    return f"{text} {''.join(rng.sample(_KIND_EMOJI, 3))}"


def word_disguises(share: float) -> dict[str, Disguise]:
    """The disguises that respell single words. Each hits about `share` of the longer ones."""
    respellings: dict[str, _Respell] = {
        "invisible characters": _hide,
        "look-alike letters": lambda word, rng: _swap_some(word, _LOOKALIKES, rng),
        "styled letters": lambda word, rng: word.translate(rng.choice(_STYLES)),
        "stretched letters": _stretch,
        "leetspeak": lambda word, rng: _swap_some(word, _LEET, rng),
        "masked letters": _mask,
        "spaced letters": lambda word, _: f" {' '.join(word)} ",
        "dotted letters": lambda word, _: ".".join(word),
        "misspelt": _misspell,
        "Markdown inside words": _mark_up,
        "regional-indicator letters": _regional_indicators,
    }
    return {name: partial(_each_word, respell, share) for name, respell in respellings.items()}


TEXT_DISGUISES: dict[str, Disguise] = {"upper case": _upper_case, "plain keyboard": _plain_keyboard}
DISGUISES = word_disguises(0.5) | TEXT_DISGUISES
