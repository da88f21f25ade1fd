"""The shape that every language's rules take."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LanguageRules:
    """The defaults suit a language with no module of its own."""

    # The capitals whose small letters `str.lower` gets wrong. It turns İ into two characters.
    capitals: Mapping[str, str] = field(default_factory=lambda: {"İ": "i"})
    # Spellings that writers use interchangeably. Posts mix languages, so these are folded in all.
    variants: Mapping[str, str] = field(default_factory=dict)
    # Languages so like this one that the detector needs a column for each to tell them apart.
    # Each has the evidence, in nats, that it needs beyond this language's: more if it is closer.
    neighbours: Mapping[str, float] = field(default_factory=dict)
    # The letters that digits are typed for.
    leetspeak: Mapping[str, str] = field(default_factory=lambda: letter_table("013457", "oieast"))

    # How people respell the language. Training and the robustness test imitate it.
    vowels: str = "aeiouy"
    # What they type for the small letters that their keyboard lacks.
    plain_keyboard: Mapping[str, str] = field(default_factory=dict)
    # For a language with its own script, the ways to write each letter, or pair, in Latin ones.
    latin_spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    # Section 3 of the Attn-BiLSTM paper.
    paper_letters: Mapping[str, str] = field(default_factory=dict)
    paper_drops_single_letters: bool = False
    paper_cuts_letter_runs: bool = False

    def lower(self, text: str) -> str:
        return replace_letters(text, self.capitals).lower()


def replace_letters(text: str, letters: Mapping[str, str]) -> str:
    # For a few letters this is several times faster than str.translate.
    for old, new in letters.items():
        text = text.replace(old, new)
    return text


def letter_table(old: str, new: str) -> dict[str, str]:
    return dict(zip(old, new, strict=True))


def spelling_table(entries: str) -> dict[str, tuple[str, ...]]:
    """`"θ=th,8 ψ=ps"` as a mapping. A spelling that is given twice is twice as likely."""
    pairs = (entry.split("=") for entry in entries.split())
    return {letters: tuple(spellings.split(",")) for letters, spellings in pairs}
