"""What the names of the OffensEval and OLID files say about them."""

import re
from dataclasses import dataclass
from pathlib import Path

from tactful.models.datasets.examples import Part


@dataclass(frozen=True, slots=True)
class Layout:
    """What a file holds beyond what its rows say."""

    part: Part
    language: str | None = None
    task: str | None = None
    """The only task that its rows count for."""
    labels: Path | None = None
    """A file of `id,label` lines, for when the rows have no labels."""
    caveat: str | None = None
    """Why it is left out of a folder's data set."""


_MULTILINGUAL = re.compile(r"offenseval-(ar|da|gr|tr)-(training|dev|test|testset)-v\d+\.tsv")
_ENGLISH_2020 = re.compile(r"test_([abc])_tweets\.tsv")
_ENGLISH_2019 = re.compile(r"testset-level([abc])\.tsv")
_OLID = re.compile(r"olid-training-v[\d.]+\.tsv")
_SPLIT = re.compile(r"[a-z]{2,3}\.(dev|test)(?:_([abc]))?\.jsonl")
_LABEL_FILE = re.compile(
    r"(offenseval-..-labela-v\d+|danish-goldlabels|test_[abc]_labels|labels-level[abc])\.[ct]sv"
)
_GREEK_CAVEAT = (
    "the Greek test labels in circulation seem to be a baseline's predictions "
    "(242 are OFF, where the task's overview counts 425)"
)


def is_label_file(path: Path) -> bool:
    return bool(_LABEL_FILE.fullmatch(path.name))


def layout_of(path: Path) -> Layout | None:
    """None unless the file has an official name, or that of a split such as `en.test_b.jsonl`."""
    name = path.name.removesuffix(".gz")
    if match := _MULTILINGUAL.fullmatch(name):
        code = match[1]
        language = "el" if code == "gr" else code
        if not match[2].startswith("test"):
            # Only Arabic has a dev file. It is pooled, so that one rule splits every language.
            return Layout("train", language)
        labels = {"da": "danish-goldlabels.csv", "tr": "offenseval-tr-labela-v1.tsv"}.get(
            code, f"offenseval-{code}-labela-v1.csv"
        )
        caveat = _GREEK_CAVEAT if code == "gr" else None
        return Layout("test", language, "a", path.with_name(labels), caveat)
    if match := _ENGLISH_2020.fullmatch(name):
        return Layout("test", "en", match[1], path.with_name(f"test_{match[1]}_labels.csv"))
    if match := _ENGLISH_2019.fullmatch(name):
        return Layout("test", "en", match[1], path.with_name(f"labels-level{match[1]}.csv"))
    if _OLID.fullmatch(name):
        return Layout("train", "en")
    if match := _SPLIT.fullmatch(name):
        return Layout("dev" if match[1] == "dev" else "test", task=match[2])
    return None
