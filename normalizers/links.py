"""Puts `url` for each link and `@` for each mention, and keeps the words that cling to them."""

import re
from typing import Final

LINK: Final = "url"

_HOST = r"[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++(?::\d++)?"
# An address ends where prose could begin: at `...`, or at a comma or the like before a letter.
_PATH_PART = r"[A-Za-z0-9/?#&=%+_~:@$-]++|\.(?!\.)|[,;!'](?![^\W\d])|\([!-'*-~]*+\)"
_ADDRESS = rf"{_HOST}(?:[/?#](?:{_PATH_PART})*+)?"
_CLOSING_PUNCTUATION = r"(?:[!-/:-@\[-`{-~]++(?!\S))?"
# Research data sets write a link as URL.
_LINK = re.compile(
    rf"[hH](?i:ttps?)://(?:{_ADDRESS})?{_CLOSING_PUNCTUATION}"
    rf"|www\.(?<![\w.-]www\.){_ADDRESS}{_CLOSING_PUNCTUATION}"
    r"|URL(?<!\wURL)\b"
)
_MARKDOWN_LINK = re.compile(rf"\[([^\[\]]*+)\]\(<? *+{LINK} *+>?\)")
_BARE_MARKDOWN_LINK = re.compile(r"\]\((<?(?:https?://|www\.)[^\s()\[\]]*+)\)")
# Control characters are gone by now, so one can mark where a Markdown link was.
_MARKED_WORD = re.compile(r"\0\S*")

# Mastodon adds @ and a server to a name, and Bluesky a domain.
_MENTION = re.compile(r"@(?<![\w@*]@)(\w+)(@[\w-]+(?:\.[\w-]+)+|(?:\.[a-z0-9-]+){2,})?")
_ANONYMOUS = "user"


def replace_links(text: str) -> str:
    if "://" not in text and "URL" not in text and "www." not in text:
        return text
    if "](" not in text:
        return _LINK.sub(f" {LINK} ", text)
    # A Markdown link may lie inside a word, so its `url` goes after that word.
    text = _LINK.sub(f" {LINK} ", _BARE_MARKDOWN_LINK.sub(f"]({LINK})", text))
    marked = _MARKDOWN_LINK.sub("\\1\0", text)
    return _MARKED_WORD.sub(lambda word: word[0].replace("\0", "") + f" {LINK} ", marked)


def replace_mentions(text: str) -> str:
    """`@sam_92` and `@SamSmith` become `@`. `@sam` stays, since it could be an ordinary word."""
    return _MENTION.sub(_replace_mention, text) if "@" in text else text


def _replace_mention(match: re.Match[str]) -> str:
    name, server = match.groups()
    if server or name.lower() == _ANONYMOUS or not name.isalpha():
        return " @ "
    has_inner_capitals = name[1:] != name[1:].lower() and not name.isupper()
    is_whole_post = len(match[0]) == len(match.string)
    return " @ " if has_inner_capitals or is_whole_post else f" @{name}"
