"""Cuts a long text into overlapping windows, each about as long as a tweet."""

import math

# Anything up to a full tweet, with an emoji or two spelt out, is judged whole.
LONGEST_WHOLE = 320
_WIDTH = 140
_OVERLAP = 40
_END_WIDTH = 55
_LONGEST_WORD = 30
_HANDICAP_WEIGHT = 0.35


def windows(text: str) -> list[str]:
    """The distinct windows of a normalised text. They break between words where they can."""
    if len(text) <= LONGEST_WHOLE:
        return [text]
    found: dict[str, None] = {}
    start = 0
    while start + _WIDTH < len(text):
        end = _break_before(text, start + _WIDTH)
        found[text[start:end].strip()] = None
        start = _break_before(text, end - _OVERLAP)
    found[text[start:].strip()] = None
    # Padding is mostly added before or after the abuse, so the two ends get a closer look.
    found[text[: _break_before(text, _END_WIDTH)]] = None
    found[text[_break_before(text, len(text) - _END_WIDTH + _LONGEST_WORD // 2) :].strip()] = None
    return list(found)


def _break_before(text: str, limit: int) -> int:
    space = text.rfind(" ", limit - _LONGEST_WORD, limit + 1)
    return limit if space < 0 else space


def handicap(count: int) -> float:
    """What the worst of `count` windows loses from its logit.

    Every window is another chance of a false alarm. The weight was chosen on dev rows: with it,
    a harmless post of a dozen tweets is flagged about as often as one tweet is.
    """
    return _HANDICAP_WEIGHT * math.log(count)
