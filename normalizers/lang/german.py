"""German."""

from tactful.normalizers.rules import LanguageRules

RULES = LanguageRules(
    neighbours={"nl": 1},
    vowels="aeiouyäöü",
    plain_keyboard={"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"},
)
