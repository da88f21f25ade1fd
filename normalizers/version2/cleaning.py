"""The step before everything else: removes what hides a word from detection and the model."""

import re

from tactful.normalizers.characters import plain_characters
from tactful.normalizers.version2.lookalikes import fold_lookalikes

# Most posts hold only these, which no step but the one for look-alikes would change.
_UNUSUAL = re.compile("[^\n -~«»À-İıŞşΆΈ-ώ،؛؟ء-غف-ي٠-٩–—‘’“”\u2600-\u27bf\U0001f300-\U0001faff]")


def clean(text: str) -> str:
    """The text as a reader sees it, on one line. Empty if there is nothing to see."""
    if _UNUSUAL.search(text):
        text = plain_characters(text.replace("\ufffd", ""))
    if not text.isascii():
        text = fold_lookalikes(text)
    return " ".join(text.split())
