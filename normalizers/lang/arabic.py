"""Arabic."""

from tactful.normalizers.rules import LanguageRules, letter_table

_DIACRITICS = dict.fromkeys(map(chr, [*range(0x064B, 0x0656), 0x0670]), "")
_COMMON = _DIACRITICS | letter_table("أإآ", "ااا") | {"ى": "ي", "ة": "ه", "گ": "ك"}
_PERSIAN_KEYBOARD = {"ک": "ك", "ی": "ي", "ڪ": "ك", "ھ": "ه", "ہ": "ه", "ٱ": "ا"}

RULES = LanguageRules(
    variants=_COMMON | _PERSIAN_KEYBOARD,
    leetspeak={},  # In Arabizi, digits are letters of their own.
    vowels="اوي",
    paper_letters=_COMMON | {"ؤ": "ء", "ئ": "ء"},
)
