"""HTML to text, in linear time. html.parser is quadratic on unclosed tags in some releases."""

import html
import re

_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_TAG = re.compile(r'</?([a-zA-Z][a-zA-Z0-9]*)(?:[\s/](?:[^<>"]|"[^<"]*")*)?>')
_BLOCK_TAGS = frozenset(
    {"blockquote", "br", "div", "hr", "li", "ol", "p", "pre", "td", "th", "tr", "ul"}
    | {f"h{level}" for level in range(1, 7)}
)


def unescape(text: str) -> str:
    """Undo one round of escaping. Unlike `html.unescape`, this leaves `?a=1&copy=2` alone."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def html_to_text(markup: str) -> str:
    """Block tags become line breaks. Inline tags vanish, so `#<span>tag</span>` stays one word."""
    text = _TAG.sub(lambda tag: "\n" if tag[1].lower() in _BLOCK_TAGS else "", markup)
    return unescape(text).strip()
