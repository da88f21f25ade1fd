"""What a model can say of a post: heads of labels, and the schemes that the recipes train."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final, Literal

Offense = Literal["NOT", "OFF"]
Targeting = Literal["UNT", "TIN"]
Target = Literal["IND", "GRP", "OTH"]
Status = Literal["scored", "unsupported_language", "truncated", "empty"]
Action = Literal["allow", "review", "block"]
Task = Literal["a", "b", "c"]


@dataclass(frozen=True)
class Head:
    """One question that a network answers, with a logit for each label.

    A `one_of` head picks a label. Each label of an `any_of` head is a category, which holds or not
    by itself. With a `parent` label, the question is only about posts that have that label.
    """

    name: str
    labels: tuple[str, ...]
    kind: Literal["one_of", "any_of"] = "one_of"
    parent: str | None = None


@dataclass(frozen=True)
class Scheme:
    """A model's heads, parents first. Its logits and scores have a column for each label."""

    heads: tuple[Head, ...]

    def __iter__(self) -> Iterator[Head]:
        return iter(self.heads)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for head in self for label in head.labels)

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return tuple(label for head in self if head.kind == "any_of" for label in head.labels)

    def column(self, label: str) -> int:
        return self.labels.index(label)

    def columns(self, head: Head) -> slice:
        first = self.column(head.labels[0])
        return slice(first, first + len(head.labels))

    def head_of(self, label: str) -> Head:
        return next(head for head in self if label in head.labels)


# OffensEval's tasks A, B and C. A verdict has a field for each.
OFFENSE: Final = Head("a", ("NOT", "OFF"))
TARGETING: Final = Head("b", ("UNT", "TIN"), parent="OFF")
TARGET: Final = Head("c", ("IND", "GRP", "OTH"), parent="TIN")
OFFENSEVAL: Final = Scheme((OFFENSE, TARGETING, TARGET))

KINDS: Final = Head("kinds", ("insult", "profanity", "threat", "hate", "sexual"), "any_of", "OFF")
# It does not make a post OFF: its author needs care, and not a penalty.
SELF_HARM: Final = Head("self_harm", ("self_harm",), "any_of")
HARMS: Final = Scheme((*OFFENSEVAL, KINDS, SELF_HARM))

# The label columns of a labelled file.
TASK_LABELS: Final[dict[Task, tuple[str, ...]]] = {
    "a": OFFENSE.labels,
    "b": TARGETING.labels,
    "c": TARGET.labels,
}
