"""Portuguese."""

from tactful.normalizers.rules import LanguageRules, letter_table

RULES = LanguageRules(
    vowels="aeiouáàâãéêíóôõú", plain_keyboard=letter_table("áàâãçéêíóôõú", "aaaaceeiooou")
)
