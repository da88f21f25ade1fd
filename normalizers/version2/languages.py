"""The five languages that version 2 has rules for. Any other gets the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tactful.normalizers.rules import letter_table, replace_letters


@dataclass(frozen=True)
class LanguageRules:
    capitals: Mapping[str, str] = field(default_factory=lambda: {"İ": "i"})
    variants: Mapping[str, str] = field(default_factory=dict)
    # What people type for the letters that their keyboard lacks.
    plain_keyboard: Mapping[str, str] = field(default_factory=dict)
    paper_letters: Mapping[str, str] = field(default_factory=dict)
    paper_drops_single_letters: bool = False
    paper_cuts_letter_runs: bool = False

    def lower(self, text: str) -> str:
        return replace_letters(text, self.capitals).lower()


_ARABIC_DIACRITICS = dict.fromkeys(map(chr, [*range(0x064B, 0x0656), 0x0670]), "")
_ARABIC = _ARABIC_DIACRITICS | letter_table("أإآ", "ااا") | {"ى": "ي", "ة": "ه", "گ": "ك"}
_PERSIAN_KEYBOARD = {"ک": "ك", "ی": "ي", "ڪ": "ك", "ھ": "ه", "ہ": "ه", "ٱ": "ا"}
_GREEK_ACCENTS = letter_table("άέήόώίΐϊύΰϋ", "αεηοωιιιυυυ")

_RULES = {
    "ar": LanguageRules(
        variants=_ARABIC | _PERSIAN_KEYBOARD, paper_letters=_ARABIC | {"ؤ": "ء", "ئ": "ء"}
    ),
    "da": LanguageRules(paper_drops_single_letters=True),
    "el": LanguageRules(variants=_GREEK_ACCENTS | {"ς": "σ"}, paper_letters=_GREEK_ACCENTS),
    "en": LanguageRules(paper_drops_single_letters=True, paper_cuts_letter_runs=True),
    "tr": LanguageRules(
        capitals=letter_table("Iİ", "ıi"),
        variants=letter_table("âîû", "aiu"),
        plain_keyboard=letter_table("çğıöşü", "cgiosu"),
        paper_letters=letter_table("îâöüğçş", "iaougcs"),
        paper_drops_single_letters=True,
    ),
}


def rules_for(language: str) -> LanguageRules:
    return _RULES.get(language) or LanguageRules()
