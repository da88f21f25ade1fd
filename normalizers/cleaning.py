"""The step before everything else: all that can be done to a post without knowing its language."""

import re

from tactful.normalizers import markup
from tactful.normalizers.characters import plain_characters
from tactful.normalizers.links import replace_links, replace_mentions
from tactful.normalizers.lookalikes.folding import fold_lookalikes
from tactful.normalizers.markdown import remove_markdown
from tactful.normalizers.spelling import join_spaced_letters, read_regional_indicators

# Most posts hold only these, which are plain already.
_UNUSUAL = re.compile(
    "[^\n -~¡£«°»¿-İıŒœŞşΆΈ-ώ،؛؟ء-غف-ي٠-٩–—‘’“”„•€\u2600-\u27bf\U0001f300-\U0001faff]"
)


def clean(text: str) -> str:
    """The text as a reader sees it, on one line. Empty if there is nothing to see.

    A link becomes `url` and a mention `@`. U+FFFD stays, as the sign that letters were lost.
    """
    if not (text.isascii() and text.isprintable()) and _UNUSUAL.search(text):
        # In this order, since an invisible character is what keeps two letters from being a flag.
        text = plain_characters(read_regional_indicators(text))
    text = markup.replace_entities(replace_mentions(replace_links(text.strip())))
    text = remove_markdown(markup.split_hashtags(text))
    text = join_spaced_letters(text)
    if not text.isascii():
        text = fold_lookalikes(text)
    return " ".join(text.split())
