"""Changes to a post that do not change its labels, so that a network learns to ignore them."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from tactful.models.datasets import templates
from tactful.models.datasets.examples import Example
from tactful.models.training.respelling import in_latin_letters, misspell, without_accents

# Whether a text, in a language, is short enough for the network to see all of it.
Fits = Callable[[str, str | None], bool]

# The share of posts that get each change.
_MISSPELT, _UNSPACED, _UNACCENTED = 0.14, 0.025, 0.12
_NUMBER, _AT_SIGNS, _HANDLE, _ENDING = 0.025, 0.015, 0.06, 0.25
_IN_LATIN_LETTERS, _WARM, _BESIDE, _BURIED = 0.09, 0.04, 0.12, 0.05

_OWN_LANGUAGE = 0.55
_LONGEST_TO_PAD = 200
_BURIED_IN = (140, 520)  # characters
_UNITS = "s s ms m h k km kg g mb gb x % p cm mm ml min v w b t st th am pm € $"
_ENDINGS = (".", ".", ".", "!", "!!", "...", " URL")
_FACES = "❤😊🙏😍🥰🌹💕✨👍😂🎉🌸"


class Noise:
    """`harmless` posts, of any language, are put round others as long as the whole `fits`."""

    def __init__(
        self, harmless: Iterable[Example], fits: Fits = lambda text, _: len(text) < 320
    ) -> None:
        self._fits = fits
        self._harmless: dict[str | None, list[str]] = defaultdict(list)
        for row in harmless:
            if len(row.text) < _LONGEST_TO_PAD and row.text.strip():
                self._harmless[row.lang].append(row.text)
        self._languages = list(self._harmless)
        # A language with many posts is the likelier neighbour, but does not crowd out the rest.
        self._weights = [len(own) ** 0.5 for own in self._harmless.values()]
        self._warm_words: dict[str | None, list[str]] = defaultdict(list)
        for frames in templates.frames("train").values():
            for frame in frames:
                if frame.kind == "warm_words":
                    self._warm_words[frame.lang].append(frame.text)

    def __call__(self, text: str, lang: str | None, rng: random.Random) -> str:
        text = _respell(text, lang, rng)
        if rng.random() < _ENDING and text[-1:].isalpha():
            text += rng.choice(_ENDINGS)
        if rng.random() < _WARM:
            faces = "".join(rng.sample(_FACES, rng.randint(1, 4)))
            text += " " + rng.choice((faces, rng.choice(self._warm_words[lang] or [faces])))
        if not self._languages:
            return text
        if rng.random() < _HANDLE:
            text = f"@{rng.choice(('USER', self._handle(lang, rng)))} " + text
        chance = rng.random()
        if len(text) < _LONGEST_TO_PAD and chance < _BESIDE + _BURIED:
            length = rng.randint(*_BURIED_IN) if chance < _BURIED else len(text) + 1
            text = self._pad(text, lang, length, rng)
        return text

    def _neighbour(self, lang: str | None, rng: random.Random) -> list[str]:
        if lang not in self._harmless or rng.random() > _OWN_LANGUAGE:
            (lang,) = rng.choices(self._languages, self._weights)
        return self._harmless[lang]

    def _handle(self, lang: str | None, rng: random.Random) -> str:
        words = rng.choice(self._neighbour(lang, rng)).split()
        letters = filter(str.isalpha, "".join(rng.choices(words, k=rng.randint(1, 2))).lower())
        return without_accents("".join(letters))[:15]

    def _pad(self, text: str, lang: str | None, length: int, rng: random.Random) -> str:
        harmless = self._neighbour(lang, rng)
        while len(text) < length:
            longer = rng.choice((" ", ". ")).join(rng.sample([text, rng.choice(harmless)], 2))
            if not self._fits(longer, lang):
                break
            text = longer
        return text


def _respell(text: str, lang: str | None, rng: random.Random) -> str:
    if lang and rng.random() < _IN_LATIN_LETTERS:
        text = in_latin_letters(text, lang, rng)
    words = text.split()
    if rng.random() < _NUMBER:
        number = rng.randrange(10 ** rng.randint(1, 4))
        words.insert(rng.randint(0, len(words)), str(number) + rng.choice(["", *_UNITS.split()]))
    chance, share = rng.random(), rng.choice((0.15, 0.3, 0.5, 0.8))
    if chance < _MISSPELT:
        words = [misspell(word, rng) if rng.random() < share else word for word in words]
    elif chance < _MISSPELT + _AT_SIGNS:
        words = [f"@{word}" if rng.random() < share / 2 else word for word in words]
    elif chance < _MISSPELT + _AT_SIGNS + _UNSPACED:
        gaps = ("" if rng.random() < share and word[0] != "@" else " " for word in words)
        words = "".join(word + gap for word, gap in zip(words, gaps, strict=True)).split()
    text = " ".join(words)
    return without_accents(text) if rng.random() < _UNACCENTED else text


def augment(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """One row for each of `examples`, with noise that draws on their own harmless rows."""
    noise = Noise(row for row in examples if row.a == "NOT" and not any(row.categories.values()))
    return [replace(row, text=noise(row.text, row.lang, rng)) for row in examples]
