"""New posts made of parts of real ones. Their labels differ, so a teacher has to give them."""

import random
from collections import defaultdict
from collections.abc import Iterable

from tactful.models.datasets.examples import Example

_MOST_WORDS = 50


def variations(posts: Iterable[Example], count: int, seed: int) -> list[Example]:
    """The same for the same posts and seed, so the student can make again what the teacher saw."""
    rng = random.Random(seed)
    by_language = defaultdict(list)
    for post in posts:
        by_language[post.lang].append(post.text)
    weights = [len(own) ** 0.5 for own in by_language.values()]
    made = []
    for lang in rng.choices(list(by_language), weights, k=count):
        own, other = rng.choices(by_language[lang], k=2)
        made.append(Example(_vary(own.split(), other.split(), rng), lang, None, None, None))
    return made


def _vary(own: list[str], other: list[str], rng: random.Random) -> str:
    if not own or not other:
        return " ".join(own + other)
    at, there = rng.randrange(len(own)), rng.randrange(len(other))
    ways = {
        "one word": [own[at]],
        "cropped": own[max(0, at - rng.randint(0, 6)) : at + rng.randint(1, 7)],
        "thinned": [word for word in own if rng.random() > 0.22] or own,
        "reworded": [rng.choice(other) if rng.random() < 0.2 else word for word in own],
        "inserted": other[:there][-10:] + own[at:][: rng.randint(1, 8)] + other[there:][:8],
        "spliced": own[: at + 1][-10:] + other[there:][:10],
    }
    return " ".join(rng.choices(list(ways.values()), (15, 28, 13, 22, 11, 11))[0][:_MOST_WORDS])
