"""The shape that every language's rules take."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LanguageRules:
    """The defaults suit a language with no module of its own."""

    # Replaced before `str.lower`, which would turn İ into two characters.
    capitals: Mapping[str, str] = field(default_factory=lambda: {"İ": "i"})
    # Spellings that writers use interchangeably, so that folding them loses no meaning.
    variants: Mapping[str, str] = field(default_factory=dict)
    # What people type for the letters that their keyboard lacks.
    plain_keyboard: Mapping[str, str] = field(default_factory=dict)
    # The rest is section 3 of the Attn-BiLSTM paper.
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
