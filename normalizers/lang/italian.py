"""Italian."""

from tactful.normalizers.rules import LanguageRules, letter_table

RULES = LanguageRules(vowels="aeiouàèéìòù", plain_keyboard=letter_table("àèéìòù", "aeeiou"))
