"""German."""

from tactful.normalizers.rules import LanguageRules

RULES = LanguageRules(
    vowels="aeiouyäöü", plain_keyboard={"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"}
)
