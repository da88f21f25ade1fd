"""CLD2, which names many more languages than the table has columns for, but needs a sentence."""

import pycld2

_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "un": None, "xxx": None}
_LONGEST = 2000


def ask_cld2(cleaned: str) -> tuple[str | None, bool]:
    """Its best guess, and whether it is sure."""
    text = cleaned[:_LONGEST]
    sure, _, languages = pycld2.detect(text, isPlainText=True)
    if not sure:
        _, _, languages = pycld2.detect(text, isPlainText=True, bestEffort=True)
    code = languages[0][1]
    language = _CODES.get(code, code if len(code) <= 3 else None)
    return language, sure and language is not None
