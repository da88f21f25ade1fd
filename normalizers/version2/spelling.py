"""Undoes spellings that slip past a filter: s p a c e d, stretttched, l33t, m*sked, msispelt."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product

from tactful.normalizers.rules import replace_letters

_LETTER = r"[^\W\d_]"
_SPACED = re.compile(rf"(?<![\w'*]){_LETTER}([ ._*/-]){_LETTER}(?:\1{_LETTER}(?![\w']))+")
_MAYBE_SPACED = re.compile(r"[ ._*/-]\w[ ._*/-]\w(?!\w)")
_STRETCH = re.compile(rf"({_LETTER})\1\1+")
_TRIPLE = re.compile(r"(.)\1\1")
_TOKEN = re.compile(r"[\w@$*#%]+(?:!+[\w@$*#%]+)*")
_MASK = re.compile(r"[*#%@$!]")
_LEET_INSIDE = re.compile(rf"{_LETTER}[013457@$]{{1,2}}{_LETTER}")
_LATIN_LEET = (
    str.maketrans("0134578@$!", "oieastbasi"),
    str.maketrans("0134578@$!", "oleastbasl"),
)
_GREEK_LEET = (str.maketrans("0134578@$!", "οιεαστθασι"),)
_PUNCTUATION = ".,:;?!"
_LONGEST_WORD = 24
_MOST_MENDED = 700
_MOST_RUNS_TRIED = 4
_MOST_MASK_CANDIDATES = 200


def join_spaced_letters(text: str) -> str:
    return _SPACED.sub(lambda match: match[0][::2], text)


def likely_misspellings(words: Sequence[str]) -> dict[str, str]:
    """For the first of `words`, each spelling with an inner letter swapped, doubled or dropped."""
    found = {}
    for word in reversed(words[:_MOST_MENDED]):
        # One slip turns a short word into another real one.
        for at in range(1, len(word) - 1) if len(word) > 3 else ():
            head, letter, tail = word[:at], word[at], word[at + 1 :]
            found[head + tail[0] + letter + tail[1:]] = found[head + letter * 2 + tail] = word
            if len(word) > 5:
                found[head + tail] = word
    return found


class Speller:
    """Restores disguised words in lower-case text.

    `words` are the known words, the likeliest to be disguised first. They only settle which
    reading is meant; whether it offends is the model's decision.
    """

    def __init__(self, words: Sequence[str], plain_keyboard: Mapping[str, str]) -> None:
        self._words, self._plain_keyboard = words, plain_keyboard
        self.known = frozenset(words)

    def words(self, text: str) -> list[str]:
        """The text split at spaces, with each disguised word restored."""
        if _MAYBE_SPACED.search(text):
            text = _SPACED.sub(self._join, text)
        plain = not _TRIPLE.search(text)
        mend = self._misspellings.get
        words = [
            mend(bare, word)
            if (bare := word.rstrip(_PUNCTUATION)).isalpha() and (plain or not _TRIPLE.search(word))
            else _TOKEN.sub(self._restore_token, word)
            for word in text.split()
        ]
        if self._plain_keyboard and not any(map(text.__contains__, self._plain_keyboard)):
            return list(map(self._accent, words))
        return words

    def _accent(self, word: str) -> str:
        bare = word.rstrip(_PUNCTUATION)
        return self._accented.get(bare, bare) + word[len(bare) :]

    def _join(self, match: re.Match[str]) -> str:
        letters = match[0][::2]
        return letters if letters in self.known or match[1] != " " else self._part(letters)

    def _part(self, letters: str) -> str:
        """Spaced words run into their neighbours. This is the cheapest way to cut them apart."""
        best = [(0.0, 0)]
        for end in range(1, len(letters) + 1):
            starts = range(max(0, end - _LONGEST_WORD), end)
            best.append(min((best[at][0] + self._cost(letters[at:end]), at) for at in starts))
        words, end = [], len(letters)
        while end:
            words.append(letters[best[end][1] : end])
            end = best[end][1]
        return " ".join(reversed(words))

    def _cost(self, word: str) -> float:
        if len(word) == 1:
            return 1.5
        # Short words turn up in longer ones by chance.
        return 1 + 8 / len(word) ** 3 if word in self.known else 1.3 + 0.4 * len(word)

    def _restore_token(self, match: re.Match[str]) -> str:
        token = match[0]
        if not token.isalpha() and len(token) <= _LONGEST_WORD and any(map(str.isalpha, token)):
            token = self._read_symbols(token)
        return self._shorten(token) if _STRETCH.search(token) else token

    def _read_symbols(self, token: str) -> str:
        tables = _GREEK_LEET if "α" <= max(token) <= "ω" else _LATIN_LEET
        readings = [token.translate(table) for table in tables]
        for reading in readings:
            if len(reading) > 2 and reading in self.known:
                return reading
        if _MASK.search(token) and (word := self._unmask(token)):
            return word
        return readings[0] if _LEET_INSIDE.search(token) else token

    def _unmask(self, token: str) -> str | None:
        if token.startswith("*") and token.endswith("*"):  # *emphasis*
            return None
        shown = [(at, letter) for at, letter in enumerate(token) if not _MASK.match(letter)]
        if token.rstrip("*") in self.known and len(shown) > 2:  # a footnote or a correction
            return None
        for word in self._by_outline.get((token[0], len(token)), ()):
            if all(word[at] == letter for at, letter in shown):
                return word
        return None

    def _shorten(self, token: str) -> str:
        """Each long run was one letter or two; a known word with two wins."""
        parts = _STRETCH.split(token)
        runs = parts[1::2]
        if len(runs) <= _MOST_RUNS_TRIED and not (len(runs) == 1 and parts[0] == parts[2] == ""):
            for spelling in product(*((letter * 2, letter) for letter in runs)):
                parts[1::2] = spelling
                if (word := "".join(parts)) in self.known:
                    return word
        elif len(runs) == 1:
            return runs[0] * 3  # laughter or an acronym, not a stretched word
        return "".join(parts)

    @cached_property
    def _misspellings(self) -> dict[str, str]:
        slips = likely_misspellings(self._words)
        return {slip: word for slip, word in slips.items() if slip not in self.known}

    @cached_property
    def _accented(self) -> dict[str, str]:
        return {replace_letters(word, self._plain_keyboard): word for word in reversed(self._words)}

    @cached_property
    def _by_outline(self) -> dict[tuple[str, int], list[str]]:
        outlines = defaultdict(list)
        for word in self._words:
            outlines[word[0], len(word)].append(word)
        return {outline: words[:_MOST_MASK_CANDIDATES] for outline, words in outlines.items()}
