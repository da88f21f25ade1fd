"""Turkish. It has two i's, and ı is never folded to i: that makes harmless words obscene."""

from tactful.normalizers.rules import LanguageRules, letter_table

RULES = LanguageRules(
    capitals=letter_table("Iİ", "ıi"),
    variants=letter_table("âîû", "aiu"),
    vowels="aeıioöuü",
    plain_keyboard=letter_table("çğıöşü", "cgiosu"),
    paper_letters=letter_table("îâöüğçş", "iaougcs"),
    paper_drops_single_letters=True,
)
