"""A labelled post, and the ways in which people write its labels and language."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tactful.files.columns import ID, LANGUAGE, TEXT, fold
from tactful.labels import TASK_LABELS, Task
from tactful.posts import MAX_POST_CHARACTERS

_NO_LABEL = frozenset({"", "null", "nan", "na", "n/a", "_"})
_SPELLINGS: dict[Task, dict[str, str]] = {
    task: {label.lower(): label for label in labels} for task, labels in TASK_LABELS.items()
}
_SPELLINGS["a"] |= dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "offensive"), "OFF")
_SPELLINGS["a"] |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "not_offensive"), "NOT")
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:_[a-z0-9]{1,8})*")
_LANGUAGE_NAMES = {
    "arabic": "ar",
    "danish": "da",
    "english": "en",
    "gr": "el",
    "greek": "el",
    "turkish": "tr",
}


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

    @property
    def offense(self) -> float:
        """The probability of OFF to learn."""
        return self.confidence if self.a == "OFF" else 1 - self.confidence


def make_example(cells: Mapping[str, str], language: str | None) -> Example:
    """`language` stands in for a missing one. Raises ValueError, which quotes no cell."""
    text = cells.get(TEXT.key, "").replace("<LF>", "\n")  # As the Arabic files write a line break.
    if not text.strip():
        raise ValueError("the text is empty")
    if len(text) > MAX_POST_CHARACTERS:
        raise ValueError(f"the text has over {MAX_POST_CHARACTERS:,} characters")
    a, b, c = (_read_label(task, cells.get(task, "")) for task in TASK_LABELS)
    if a == "NOT" and (b or c):
        raise ValueError("a NOT post cannot have a B or C label")
    if b == "UNT" and c:
        raise ValueError("an UNT post cannot have a C label")
    lang = read_language(cells.get(LANGUAGE.key, "")) or language
    return Example(text, lang, a, b, c, cells.get(ID.key, "").strip() or None)


def read_language(written: str) -> str | None:
    """`EN`, `en-GB` and `English` are all `en`."""
    name = fold(written)
    if name in _NO_LABEL or name == "und":
        return None
    if name in _LANGUAGE_NAMES:
        return _LANGUAGE_NAMES[name]
    if tag := _LANGUAGE_TAG.fullmatch(name):
        return tag[1]
    raise ValueError("the language is not a code such as en or da")


def _read_label(task: Task, written: str) -> str | None:
    name = fold(written)
    if name in _SPELLINGS[task]:
        return _SPELLINGS[task][name]
    # For task A, "none" could as well mean "not offensive".
    if name in _NO_LABEL or (name == "none" and task != "a"):
        return None
    choices = " or ".join(TASK_LABELS[task]) + (" (or 0 or 1)" if task == "a" else "")
    raise ValueError(f"the task {task.upper()} label is not {choices}")
