"""Splits examples by a hash of their words, so that near-copies land in the same part."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tactful.models.datasets.examples import Example, Part

# On the first byte of the hash: about 10% for dev and 12.5% for test.
_DEV_BELOW = 26
_TEST_FROM = 224
_MENTION_OR_LINK = re.compile(r"@\w+|https?://\S+|\bURL\b")
_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]+")


@dataclass(slots=True)
class Dataset:
    train: list[Example] = field(default_factory=list)
    dev: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    overlap: int = 0
    """How many train and dev rows were dropped because a test file has the same text."""


def split_key(text: str) -> str:
    """The text's letters and digits, case-folded, less mentions and links; if none, the text."""
    words = _MENTION_OR_LINK.sub(" ", unicodedata.normalize("NFC", text))
    return _NOT_LETTER_OR_DIGIT.sub("", words.casefold()) or text


def split(given: Mapping[Part, Sequence[Example]], withheld: Collection[Example] = ()) -> Dataset:
    """Keep the parts that were given, and cut the others from `train`, language by language.

    A language without dev rows gets them; one with neither dev nor test rows gets both.
    Nothing like a test row or a `withheld` one stays in train or dev. Posts that were drawn for
    being uncertain would skew any estimate, so they are never held out.
    """
    uncertain = [row for rows in given.values() for row in rows if row.drawn == "uncertain"]
    given = {part: [r for r in rows if r.drawn != "uncertain"] for part, rows in given.items()}
    dataset = Dataset(test=list(given["test"]))
    test_keys = {split_key(example.text) for example in (*given["test"], *withheld)}
    has_dev = {example.lang for example in given["dev"]}
    has_test = {example.lang for example in given["test"]}
    for examples, keep in ((given["dev"], dataset.dev), (given["train"], dataset.train)):
        for example in examples:
            key = split_key(example.text)
            byte = hashlib.sha1(key.encode(), usedforsecurity=False).digest()[0]
            if key in test_keys:
                dataset.overlap += 1
            elif example.lang in has_dev:
                keep.append(example)
            elif byte < _DEV_BELOW:
                dataset.dev.append(example)
            elif byte >= _TEST_FROM and example.lang not in has_test:
                dataset.test.append(example)
            else:
                keep.append(example)
    if uncertain:
        held_out = test_keys | {split_key(row.text) for row in (*dataset.dev, *dataset.test)}
        unseen = [row for row in uncertain if split_key(row.text) not in held_out]
        dataset.train += unseen
        dataset.overlap += len(uncertain) - len(unseen)
    return dataset
