"""Finds a table's header, below any title."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Final, NamedTuple

from tactful.files.columns import ID, LABEL_A, LABEL_B, LABEL_C, LANGUAGE, Column

MAX_TITLE_LINES: Final = 30
_BESIDE_TEXT = (ID, LANGUAGE, LABEL_A, LABEL_B, LABEL_C)

logger = logging.getLogger(__name__)


class Cells(NamedTuple):
    """A row as the file has it, and the line that it starts on."""

    number: int
    values: list[str]

    def is_blank(self) -> bool:
        return not "".join(self.values).strip()


def known_columns(names: Sequence[str], wanted: Column) -> int:
    """How many of the usual columns these names have; 0 without the wanted one."""
    if not wanted.matches(names):
        return 0
    return sum(bool(column.matches(names)) for column in (wanted, *_BESIDE_TEXT))


def find_header(rows: Iterable[Cells], wanted: Column, name: str) -> Cells | None:
    """The first row that names the wanted column."""
    filled = islice((row for row in rows if not row.is_blank()), MAX_TITLE_LINES + 1)
    for titles, row in enumerate(filled):
        if wanted.matches(row.values):
            # A title or a row of group names can be "Text" too, so the next row gets its chance.
            rivals = [row, *islice(filled, 1)]
            header = max(rivals, key=lambda rival: known_columns(rival.values, wanted))
            if titles or header is not row:
                logger.warning(
                    "%s: the lines above line %d, the header, are ignored", name, header.number
                )
            return header
    return None


def allowed_widths(names: Sequence[str]) -> range:
    """A short row is usually half of a broken one. Only often empty cells may be left off."""
    least = len(names)
    while least > 1 and _may_be_left_off(names[least - 1]):
        least -= 1
    return range(least, len(names) + 1)


def _may_be_left_off(name: str) -> bool:
    return not name.strip() or any(column.matches([name]) for column in (LABEL_B, LABEL_C))
