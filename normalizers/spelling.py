"""Reads words that are spelt out letter by letter: s p a c e d, d.o.t.t.e.d, or as 🇪 🇲 🇴 🇯 🇮."""

import re

from tactful.normalizers.markup import emoji_names

_LETTER = r"[^\W\d_]"
_IN_WORD = r"\w'’‘\u064b-\u0655\u0670"  # with Arabic's vowel marks
# One word keeps to one gap, so a wider gap parts two words.
_SPACED = re.compile(
    rf"(?<![{_IN_WORD}*]){_LETTER}(\s++|[._*/–—-]){_LETTER}(?:\1{_LETTER}(?![{_IN_WORD}]))+"
)
# Many times faster to search for, since it starts with a class.
_MAYBE_SPACED = re.compile(r"[\t-\r ._*/–—-]\w[\t-\r ._*/–—-] *+\w(?!\w)")

_REGIONAL_RUN = re.compile("[🇦-🇿][🇦-🇿]*")
_REGIONAL_TO_LATIN = {ord("🇦") + at: ord("a") + at for at in range(26)}


def join_spaced_letters(text: str) -> str:
    if not _MAYBE_SPACED.search(text):
        return text
    return _SPACED.sub(lambda match: match[0].replace(match[1], ""), text)


def read_regional_indicators(text: str) -> str:
    """Regional indicators show as letters, unless they pair up as flags."""
    return _REGIONAL_RUN.sub(_read_run, text)


def _read_run(match: re.Match[str]) -> str:
    run = match[0]
    pairs = [run[at : at + 2] for at in range(0, len(run) - 1, 2)]
    are_flags = pairs and all(pair in emoji_names() for pair in pairs)
    return run if are_flags else run.translate(_REGIONAL_TO_LATIN)
