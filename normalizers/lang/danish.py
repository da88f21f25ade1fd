"""Danish."""

from tactful.normalizers.rules import LanguageRules

RULES = LanguageRules(
    neighbours={"nb": 4, "sv": 1},
    vowels="aeiouyæøå",
    plain_keyboard={"æ": "ae", "ø": "oe", "å": "aa"},
    paper_drops_single_letters=True,
)
