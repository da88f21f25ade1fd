"""Judges a post again without the words that its policy allows, such as its swearing.

A network attends to a swear word so much that it can miss a quiet threat beside it. Where swearing
is allowed, one oath would then clear the whole post.
"""

from collections.abc import Callable, Mapping

from tactful.models.verdicts import Thresholds

# A cleaned text, and the language to score it as.
Input = tuple[str, str]
Row = list[float]


def look_again(
    inputs: Mapping[int, Input],
    rows: Mapping[int, Row],
    thresholds: Mapping[str, Thresholds],
    score: Callable[[list[Input]], list[Row]],
) -> set[int]:
    """Adds what the rest of each such post shows to its row. Gives those with more that is OFF."""
    posts = {
        at: (text.split(), language)
        for at, (text, language) in inputs.items()
        if thresholds[language].has_allowed_kind(rows[at])
    }
    # Each word is scored alone. Words recur, so the cache answers for most.
    words = sorted({(word, language) for own, language in posts.values() for word in own})
    allowed = {
        (word, language)
        for (word, language), row in zip(words, score(words), strict=True)
        if thresholds[language].has_allowed_kind(row)
    }
    rests = {
        at: (rest, language)
        for at, (own, language) in posts.items()
        if (rest := " ".join(word for word in own if (word, language) not in allowed))
    }
    offensive = set()
    for at, rest_row in zip(rests, score(list(rests.values())), strict=True):
        own_thresholds = thresholds[rests[at][1]]
        own_thresholds.raise_categories(rows[at], rest_row)
        if own_thresholds.is_offensive(rest_row) and not own_thresholds.has_allowed_kind(rest_row):
            offensive.add(at)
    return offensive
