"""Writes CSV and Excel files in which text stays text: no post becomes a formula."""

import csv
import io
import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from tactful.errors import TactfulError, UsageError
from tactful.files.lines import STDIN

# Where lists are separated by semicolons, as in Denmark, Greece and Turkey, Excel also starts a
# cell after each semicolon and line break of a comma-separated file, quoted or not.
_CELL_START = r"(?:^|(?<=[;\r\n]))"
_FORMULA = r"""(?=(?:[^\S\r\n]|["'])*[=+\-@＝＋－＠])"""
_BEFORE_FORMULA = re.compile(rf"^(?='*[\t\r])|{_CELL_START}{_FORMULA}")
_ADDED_APOSTROPHE = re.compile(rf"^'(?='*[\t\r])|{_CELL_START}'{_FORMULA}")
_MOST_ROWS, _MOST_CELL_CHARACTERS = 1_048_576, 32_767  # Excel's.
_TEXT_WIDTH, _OTHER_WIDTH = 80, 14

logger = logging.getLogger(__name__)


def as_cell(text: str) -> str:
    """The text with an apostrophe wherever a spreadsheet could start a formula."""
    return _BEFORE_FORMULA.sub("'", text)


def from_cell(cell: str) -> str:
    """The text that `as_cell` was given."""
    return _ADDED_APOSTROPHE.sub("", cell)


def encode_csv(rows: Iterable[Sequence[object]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows(
        [as_cell(value) if isinstance(value, str) else value for value in map(_flatten, row)]
        for row in rows
    )
    return out.getvalue().encode()


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write .csv or .xlsx, by the extension; `-` is CSV on standard output.

    In .xlsx, the columns named in `choices` get a drop-down list.
    """
    table = [header, *rows]
    if path == STDIN:
        sys.stdout.buffer.write(encode_csv(table))
        return
    if path.suffix.lower() == ".xlsx":
        content = _encode_workbook(table, choices or {})
    elif path.suffix.lower() == ".csv":
        content = "\ufeff".encode() + encode_csv(table)  # Excel needs the mark to see UTF-8.
    else:
        raise UsageError(f"{path} must end in .csv or .xlsx")
    try:
        path.write_bytes(content)
    except OSError as error:
        raise TactfulError(f"cannot write {path}: {error.strerror}") from None


def _flatten(value: object) -> object:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value


def _encode_workbook(
    table: Sequence[Sequence[object]], choices: Mapping[str, Sequence[str]]
) -> bytes:
    from xlsxwriter import Workbook  # Only this format pays for the import.

    if len(table) > _MOST_ROWS:
        raise UsageError(f"an .xlsx sheet holds {_MOST_ROWS:,} rows; write .csv instead")
    out = io.BytesIO()
    with Workbook(out, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        # With the text format, a cell also stays text when someone edits it.
        as_text = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        as_number = workbook.add_format({"valign": "top"})
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(table[0]):
            sheet.set_column(place, place, _TEXT_WIDTH if name == "text" else _OTHER_WIDTH)
            if name in choices and len(table) > 1:
                drop_down = {"validate": "list", "source": list(choices[str(name)])}
                sheet.data_validation(1, place, len(table) - 1, place, drop_down)
        for number, row in enumerate(table):
            for place, value in enumerate(map(_flatten, row)):
                if isinstance(value, str):
                    if len(value) > _MOST_CELL_CHARACTERS:
                        logger.warning("row %d is cut to what an .xlsx cell holds", number + 1)
                    sheet.write_string(number, place, value[:_MOST_CELL_CHARACTERS], as_text)
                else:
                    sheet.write(number, place, value, as_number)
    return out.getvalue()
