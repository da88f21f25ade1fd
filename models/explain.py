"""Finds the words that drive a text's OFF score, by leaving each out and scoring again.

It cuts the text as it was written and puts each variant through cleaning and normalising. So it
needs no map from tokens back to the original, and works with any model. Where a model's pooling
points at a few words, only those are tried.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tactful.models.policy.file import Rule
from tactful.models.scoring.classifier import Clean, Floats
from tactful.normalizers import cleaning
from tactful.posts import Span, Verdict

# Gives the OFF score of each cleaned text.
Score = Callable[[list[str]], Floats]
# Guesses what each cleaned word of a text adds to its score, or gives None.
Salience = Callable[[list[str]], Floats | None]
_Place = tuple[int, int]

# S p a c e d letters are one word.
_WORD = re.compile(r"(?:[^\W_] ){2,30}[^\W_](?!\w)|\S{1,100}")
_EDGE_PUNCTUATION = ".,!?:;\"'()[]«»“”‘’…،؟"
# A longer text is searched in overlapping passages, and only the worst is taken apart.
_MOST_WORDS, _MOST_CHARACTERS = 64, 400
_PASSAGE_WORDS, _PASSAGE_STEP = 24, 16
# A word counts if it moves the log-odds by this share of what the strongest does.
_SHARE_OF_STRONGEST = 0.25
_MOST_REASONS = 5
# A word is worth trying if it has this share of the most salient one's salience.
_SHARE_OF_MOST_SALIENT = 0.1


@dataclass(frozen=True)
class Explanation:
    """`normalized` is the text as the model read it. Both it and `rule` are None unless scored."""

    verdict: Verdict
    normalized: str | None
    rule: Rule | None
    spans: list[Span]


def find_spans(
    text: str, score: Score, clean: Clean = cleaning.clean, salience: Salience | None = None
) -> list[Span]:
    """Spans of `text`, strongest first. A weight is the fall in the score without that word.

    It costs one pass over a long text, and at most 65 scorings of a short one or a passage.
    """
    places = [_without_punctuation(word) for word in _WORD.finditer(text)]
    whole = (0, len(text))
    if len(places) > _MOST_WORDS or (places and len(text) > _MOST_CHARACTERS):
        places = _worst_passage(text, places, score, clean)
        whole = (places[0][0], places[-1][1])
    # The copies of a word go together, or each would hide the loss of the other.
    words: dict[str, list[_Place]] = {}
    cleaned = [clean(text[start:end]) for start, end in places]
    for place, word in zip(places, cleaned, strict=True):
        if word.strip():
            words.setdefault(word.casefold(), []).append(place)
    if not words:
        return []
    if salience and len(words) > 2 and (guesses := salience(cleaned)) is not None:
        words = {word: words[word] for word in _most_salient(cleaned, guesses) if word in words}

    variants = [clean(_leave_out(text, whole, gaps)) for gaps in ([], *words.values())]
    scores = np.zeros(len(variants))  # Nothing is left to offend in an empty variant.
    scores[[bool(variant) for variant in variants]] = score(list(filter(None, variants)))
    # In log-odds, a word still stands out where another keeps the score close to 1.
    bounded = scores.clip(1e-9, 1 - 1e-9)
    log_odds = np.log(bounded / (1 - bounded))
    falls = log_odds[0] - log_odds[1:]
    copies = list(words.values())
    return [
        Span(start=start, end=end, weight=float(f"{scores[0] - scores[at + 1]:.4g}"))
        for at in np.argsort(-falls, kind="stable")[:_MOST_REASONS].tolist()
        if falls[at] > 0 and falls[at] >= _SHARE_OF_STRONGEST * falls.max(initial=0)
        for start, end in copies[at]
    ]


def _most_salient(words: list[str], guesses: Floats) -> list[str]:
    totals: Counter[str] = Counter()
    for word, guess in zip(words, guesses.tolist(), strict=True):
        totals[word.casefold()] += guess
    least = _SHARE_OF_MOST_SALIENT * max(totals.values())
    return [word for word, total in totals.most_common(_MOST_REASONS) if total >= least]


def _without_punctuation(word: re.Match[str]) -> _Place:
    if not (core := word[0].strip(_EDGE_PUNCTUATION)):
        return word.span()
    start = word.start() + word[0].index(core)
    return start, start + len(core)


def _worst_passage(text: str, places: list[_Place], score: Score, clean: Clean) -> list[_Place]:
    overlap = _PASSAGE_WORDS - _PASSAGE_STEP
    passages: dict[str, list[_Place]] = {}
    for first in range(0, max(1, len(places) - overlap), _PASSAGE_STEP):
        words = places[first : first + _PASSAGE_WORDS]
        if passage := clean(text[words[0][0] : words[-1][1]]):
            passages.setdefault(passage, words)
    if not passages:
        return places[:1]
    return list(passages.values())[score(list(passages)).argmax()]


def _leave_out(text: str, whole: _Place, gaps: Sequence[_Place]) -> str:
    edges = [whole[0], *(edge for gap in gaps for edge in gap), whole[1]]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
