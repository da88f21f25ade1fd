"""Mixes a user's rows with sentences on which the model is held to its earlier answers."""

import random
from collections.abc import Collection, Sequence

from tactful.models import datasets
from tactful.models.datasets import templates
from tactful.models.datasets.examples import Example
from tactful.models.datasets.readers import read_examples
from tactful.models.training.noise import augment
from tactful.models.training.recipes.default.variations import variations

# A few rows are repeated, each time with new noise, until an epoch has this many.
_FEWEST_LABELLED = 200


def replay_posts(languages: Collection[str], count: int, seed: int) -> list[Example]:
    """`count` of the package's sentences in these languages, with no labels. Half are cut up.

    Whole, they are all far from the threshold. Cut and spliced, many are near it, as are the real
    posts whose verdicts would change first.
    """
    rng = random.Random(seed)
    written = [
        row
        for path in sorted((datasets.FOLDER / "written").iterdir())
        if path.suffix != ".md"
        for row in read_examples(path)
        if row.lang in languages
    ]
    frames = [one for own in templates.frames("train").values() for one in own]
    rows = written + [frame.fill(rng) for frame in frames if frame.lang in languages]
    if not rows:
        return []
    whole = [
        Example(row.text, row.lang, None, None, None) for row in rng.choices(rows, k=count // 2)
    ]
    return whole + variations(rows, count - len(whole), seed)


def draw_epoch(replay: int, rows: Sequence[Example], rng: random.Random) -> list[Example]:
    """The labelled `rows`, and `replay` of the others, all with the same kinds of noise."""
    labelled, others = ([row for row in rows if row.has_label == has] for has in (True, False))
    repeats = max(1, _FEWEST_LABELLED // len(labelled))
    return augment(labelled * repeats + rng.sample(others, min(replay, len(others))), rng)
