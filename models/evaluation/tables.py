"""Tables of plain text, which the terminal and the HTML report each escape in their own way."""

from collections.abc import Sequence
from typing import NamedTuple

from tactful.models.evaluation.shares import Estimate, RoughEstimate, Share

_JOINER = "\u200d"  # Holds emoji together, and can do no harm.


class Table(NamedTuple):
    """The columns in `prose` are set to the left, and the rest to the right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    prose: Sequence[int] = (0,)


def percent(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{100 * value:.{digits}f}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def interval(estimate: Estimate | RoughEstimate | None) -> str:
    if estimate is None:
        return "-"
    if estimate.low is None:
        return percent(estimate.value)
    return f"{percent(estimate.value)} ({percent(estimate.low)}–{percent(estimate.high)})"


def share(counted: Share) -> str:
    return f"{percent(counted.value)} ({counted.total})" if counted.total else "-"


def visible(text: str) -> str:
    """The text on one line, with controls and invisible characters written out as escapes."""
    return text if text.isprintable() else "".join(map(_visible, text))


def _visible(character: str) -> str:
    if character.isprintable() or character == _JOINER:
        return character
    return " " if character.isspace() else ascii(character)[1:-1]
