"""Danish."""

from tactful.normalizers.rules import LanguageRules

RULES = LanguageRules(
    neighbours=("nb", "sv"),
    vowels="aeiouyæøå",
    plain_keyboard={"æ": "ae", "ø": "oe", "å": "aa"},
    paper_drops_single_letters=True,
)
