"""HTML entities, hashtags and emoji. Shared with version 2."""

import re
from collections.abc import Container
from functools import cache
from itertools import pairwise

_HASHTAG = re.compile(r"#(?<![\w#*&@]#)(\w+)")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
# A flag is a pair of regional indicators. Joiners are gone by now, so other emoji are single.
_REGION = "[\U0001f1e6-\U0001f1ff]"
EMOJI_RANGES = "©®\u2190-\u2bff\U0001f000-\U0001faff"
EMOJI = re.compile(f"([{EMOJI_RANGES}](?:(?<={_REGION}){_REGION})?)")
_PLACEHOLDER = re.compile(r"(?<!\S)(?:url(?!\S)|@\w*)")


def remove_links_and_mentions(cleaned: str) -> str:
    """Takes out what version 3's `clean` left of them."""
    return _PLACEHOLDER.sub(" ", cleaned)


def replace_entities(text: str) -> str:
    if "&" in text:
        for entity, character in _ENTITIES.items():
            text = text.replace(entity, character)
    return text


def split_hashtags(text: str) -> str:
    """`#StopTheNHSCuts_now` becomes `Stop The NHS Cuts now`."""
    return _HASHTAG.sub(_split_hashtag, text) if "#" in text else text


def _split_hashtag(match: re.Match[str]) -> str:
    tag = match[1].replace("_", " ")
    if tag.islower() or tag.isupper():
        return f" {tag}"
    starts = [
        at
        for at in range(1, len(tag))
        if tag[at].isupper() and (tag[at - 1].islower() or tag[at + 1 : at + 2].islower())
    ]
    return " " + " ".join(tag[start:end] for start, end in pairwise([0, *starts, len(tag)]))


def name_emoji(text: str, only: Container[str] | None = None) -> str:
    """Replace each emoji with its English name, once however often it occurs, or else drop it."""
    if text.isascii():
        return text
    seen = set()

    def name(match: re.Match[str]) -> str:
        if match[0] in seen or (only is not None and match[0] not in only):
            return " "
        seen.add(match[0])
        return f" {emoji_names().get(match[0], '')} "

    return EMOJI.sub(name, text)


@cache
def emoji_names() -> dict[str, str]:
    import emoji  # A table look-up is many times faster than emoji.demojize.

    return {
        symbol: re.sub(r"[\W_]+", " ", entry["en"]).strip()
        for symbol, entry in emoji.EMOJI_DATA.items()
        if entry["status"] != emoji.STATUS["component"]  # skin tones
    }
