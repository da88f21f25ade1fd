"""Spanish."""

from tactful.normalizers.rules import LanguageRules, letter_table

RULES = LanguageRules(vowels="aeiouáéíóú", plain_keyboard=letter_table("áéíóúüñ", "aeiouun"))
