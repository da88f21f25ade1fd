"""A labelled post, and the ways in which people write its labels and language."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Final, Literal, get_args

import pycld2

from tactful.files.columns import ID, LANGUAGE, TEXT, fold
from tactful.labels import TASK_LABELS, Task
from tactful.models.datasets.columns import DRAWN, SPLIT, Labels
from tactful.posts import MAX_POST_CHARACTERS

Part = Literal["train", "dev", "test"]
# How `tactful sample` chose a post. Only the random ones stand for the feed.
Drawn = Literal["random", "uncertain"]

PART_WORDS: Final[dict[str, Part]] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
_DRAWN_WORDS: dict[str, Drawn] = {word: word for word in get_args(Drawn)}
_NO_LABEL = frozenset({"", "null", "nan", "na", "n/a", "_"})
_YES = ("1", "1.0", "1,0", "true", "yes")
_NO = ("0", "0.0", "0,0", "false", "no")
_SPELLINGS: dict[Task, dict[str, str]] = {
    task: {label.lower(): label for label in labels} for task, labels in TASK_LABELS.items()
}
_SPELLINGS["a"] |= dict.fromkeys((*_YES, "offensive", "block", "remove"), "OFF")
_SPELLINGS["a"] |= dict.fromkeys((*_NO, "not_offensive", "allow"), "NOT")
_SHARE_WORDS = dict.fromkeys((*_YES, "x"), 1.0) | dict.fromkeys(_NO, 0.0)
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:_[a-z0-9]{1,8})*")
# OffensEval's code for Greek, and two that ISO has withdrawn but CLD2 still uses.
_OTHER_CODES = {"gr": "el", "iw": "he", "jw": "jv"}


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled post. A label is None where the row does not count for that task."""

    text: str
    lang: str | None
    a: str | None
    b: str | None
    c: str | None
    id: str | None = None
    # How sure a teacher was of `a`. A person's label counts as certain.
    confidence: float = 1.0
    # 0, 1 or a share of raters. A category that is missing is unknown, not absent.
    categories: Mapping[str, float] = field(default_factory=dict, hash=False)
    # What the row's own `split` cell says.
    part: Part | None = None
    drawn: Drawn | None = None
    # It was read from beside a verdict, so `lang` is only what the detector said.
    reviewed: bool = False
    # The cells of other columns that were asked for.
    cells: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def offense(self) -> float:
        """The probability of OFF to learn."""
        return self.confidence if self.a == "OFF" else 1 - self.confidence

    @property
    def has_label(self) -> bool:
        return bool(self.a or self.b or self.c or self.categories)


def make_example(
    cells: Mapping[str, str], language: str | None, labels: Labels | None = None
) -> Example:
    """`language` stands in for a missing one. Raises ValueError, which quotes no cell."""
    text = cells.get(TEXT.key, "").replace("<LF>", "\n")  # As the Arabic files write a line break.
    if not text.strip():
        raise ValueError("the text is empty")
    if len(text) > MAX_POST_CHARACTERS:
        raise ValueError(f"the text has over {MAX_POST_CHARACTERS:,} characters")
    labels = labels or Labels(dict(cells), {}, None, beside_verdict=False)
    a, b, c = _read_tasks(labels)
    drawn = _DRAWN_WORDS.get(fold(cells.get(DRAWN.key, "")))
    if labels.beside_verdict and DRAWN.key in cells and drawn is None:
        raise ValueError("`drawn` is not random or uncertain, so no estimate can use the row")
    shares = {name: _read_share(name, written) for name, written in labels.categories.items()}
    return Example(
        text,
        read_language(cells.get(LANGUAGE.key, "")) or language,
        a,
        b,
        c,
        id=cells.get(ID.key, "").strip() or None,
        categories={name: share for name, share in shares.items() if share is not None},
        part=_read_part(cells.get(SPLIT.key, "")),
        drawn=drawn,
        reviewed=labels.beside_verdict,
    )


def is_blank(labels: Labels) -> bool:
    written = (*labels.tasks.values(), *labels.categories.values(), labels.decision or "")
    return all(fold(cell) in _NO_LABEL for cell in written)


def read_language(written: str) -> str | None:
    """`EN`, `en-GB` and `English` are all `en`."""
    name = fold(written)
    if name in _NO_LABEL or name == "und":
        return None
    tag = _LANGUAGE_TAG.fullmatch(_codes_by_name().get(name, name))
    if tag is None:
        raise ValueError("the language is not a code such as en or da")
    return _OTHER_CODES.get(tag[1], tag[1])


@cache
def _codes_by_name() -> dict[str, str]:
    # CLD2 also has a language named GA, which is the code of Irish.
    return {fold(name): fold(code) for name, code in pycld2.LANGUAGES if len(name) > 2}


def _read_tasks(labels: Labels) -> tuple[str | None, str | None, str | None]:
    a, b, c = (_read_label(task, labels.tasks.get(task, "")) for task in TASK_LABELS)
    decision = _read_label("a", labels.decision or "")
    if a and decision and a != decision:
        raise ValueError("its label and its decision disagree")
    a = a or decision
    if a == "NOT" and (b or c):
        raise ValueError("a NOT post cannot have a B or C label")
    if b == "UNT" and c:
        raise ValueError("an UNT post cannot have a C label")
    return a, b, c


def _read_share(category: str, written: str) -> float | None:
    word = written.strip().lower()
    if word in _NO_LABEL:
        return None
    if word in _SHARE_WORDS:
        return _SHARE_WORDS[word]
    try:
        share = float(word.replace(",", "."))
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise ValueError(f"the {category!r} label is not 0, 1 or a share between them")
    return share


def _read_part(written: str) -> Part | None:
    word = fold(written)
    if word not in PART_WORDS and word not in _NO_LABEL:
        raise ValueError("the split is not train, dev or test")
    return PART_WORDS.get(word)


def _read_label(task: Task, written: str) -> str | None:
    name = fold(written)
    if name in _SPELLINGS[task]:
        return _SPELLINGS[task][name]
    # For task A, "none" could as well mean "not offensive".
    if name in _NO_LABEL or (name == "none" and task != "a"):
        return None
    choices = " or ".join(TASK_LABELS[task]) + (" (or 0 or 1)" if task == "a" else "")
    raise ValueError(f"the task {task.upper()} label is not {choices}")
