"""The labels that a large language model gave to some public posts, found by their digests."""

import csv
import hashlib
from collections.abc import Iterable
from dataclasses import replace

from tactful.models import datasets
from tactful.models.datasets.examples import Example
from tactful.models.datasets.splits import Dataset, split_key

_GRADES = datasets.FOLDER / "grades"
# From "clearly NOT" to "clearly OFF".
_MEANINGS = {"0": ("NOT", 0.98), "1": ("NOT", 0.7), "2": ("OFF", 0.6), "3": ("OFF", 0.97)}


def post_digest(text: str) -> str:
    """Names a post without quoting it."""
    return hashlib.sha256(split_key(text).encode()).hexdigest()[:12]


def graded(posts: Iterable[Example]) -> Dataset:
    """Those of `posts` that a large language model graded for this project, with its labels.

    Its test rows are from sources that none of its other rows are from.
    """
    grades = {}
    for path in _GRADES.glob("*.csv"):
        for row in csv.DictReader(path.read_text("utf-8").splitlines()):
            grades[path.stem, row["digest"]] = row
    dataset = Dataset()
    for post in posts:
        if grade := grades.pop((post.lang or "", post_digest(post.text)), None):
            a, confidence = _MEANINGS[grade["grade"]]
            labelled = Example(post.text, post.lang, a, grade["b"] or None, grade["c"] or None)
            getattr(dataset, grade["part"]).append(replace(labelled, confidence=confidence))
    return dataset
