"""One small module of rules per language."""

from tactful.normalizers.lang import (
    arabic,
    danish,
    english,
    french,
    german,
    greek,
    italian,
    portuguese,
    spanish,
    turkish,
)
from tactful.normalizers.rules import LanguageRules

RULES = {
    "ar": arabic.RULES,
    "da": danish.RULES,
    "de": german.RULES,
    "el": greek.RULES,
    "en": english.RULES,
    "es": spanish.RULES,
    "fr": french.RULES,
    "it": italian.RULES,
    "pt": portuguese.RULES,
    "tr": turkish.RULES,
}


def rules_for(language: str) -> LanguageRules:
    return RULES.get(language) or LanguageRules()
