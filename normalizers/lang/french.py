"""French."""

from tactful.normalizers.rules import LanguageRules, letter_table

RULES = LanguageRules(
    vowels="aeiouyàâéèêëîïôùû",
    plain_keyboard=letter_table("àâçéèêëîïôùû", "aaceeeeiiouu") | {"œ": "oe"},
)
