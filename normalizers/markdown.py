"""Removes the Markdown that a reader would not see: emphasis, spoilers, strike-through and code."""

import re

# Nobody masks a letter with these, so they go wherever they touch a word, paired or not.
_FENCE = re.compile(r"(?<![|~])(?:(?<=\w)[|~]{2,}+|[|~]{2,}+(?=\w))")
_REDDIT_SPOILER = re.compile(r">!([^<>]*)!<")


def _pair(character: str) -> re.Pattern[str]:
    """Up to three of `character`, text without it, and as many again."""
    mark = re.escape(character)
    opening = rf"{mark}(?<!{mark}{mark}){mark}{{0,2}}+"
    return re.compile(rf"({opening})([^\s{mark}][^{mark}]*+)(?<!\s)\1(?!{mark})")


_PAIRS = {character: _pair(character) for character in "`*_"}


def remove_markdown(text: str) -> str:
    if "`" in text or "*" in text or "_" in text:
        for pair in _PAIRS.values():
            text = _remove_pairs(pair, text)
    if ">!" in text:
        text = _REDDIT_SPOILER.sub(r"\1", text)
    if "||" in text or "~~" in text:
        text = _FENCE.sub("", text)
    return text


def _remove_pairs(pair: re.Pattern[str], text: str) -> str:
    parts, done, start = [], 0, 0
    while match := pair.search(text, start):
        if _is_emphasis(match):
            parts += [text[done : match.start()], match[2]]
            done = start = match.end()
        else:  # Its second mark may open a real pair.
            start = match.end(2)
    return "".join(parts) + text[done:]


def _is_emphasis(match: re.Match[str]) -> bool:
    """The same marks also mask letters, as in `f**k this s**t`, and join words, as in `a_b_c`."""
    mark, inside = match.groups()
    if not any(map(str.isalpha, inside)) or (mark == "_" and not inside[0].isalnum()):
        return False  # a sum, or a face such as ¯\_(ツ)_/¯
    before = match.string[max(match.start() - 1, 0) : match.start()]
    after = match.string[match.end() : match.end() + 1]
    if not before.isalnum() and not after.isalnum():
        return True
    return mark not in ("*", "_") and " " not in inside
