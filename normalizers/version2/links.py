"""Links and mentions."""

import re

# Research data sets write a link as URL.
_LINK = re.compile(r"https?://[!-~]+|www\.(?<![\w.]www\.)[!-~]+|URL(?<!\wURL)\b")
_MENTION = re.compile(r"@(?<![\w@*]@)\w+(?:@[\w-]+(?:\.[\w-]+)+)?")


def replace_links(text: str, replacement: str) -> str:
    if "://" in text or "URL" in text or "www." in text:
        return _LINK.sub(replacement, text)
    return text


def replace_mentions(text: str, replacement: str) -> str:
    return _MENTION.sub(replacement, text) if "@" in text else text


def remove_links_and_mentions(text: str) -> str:
    return replace_mentions(replace_links(text, " "), " ")
