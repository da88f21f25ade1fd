"""The rows of an Excel workbook, as text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tactful.errors import DataError, UsageError
from tactful.files.columns import Column
from tactful.files.header import Cells, find_header

_MOST_EXACT_NUMBER = 1e15  # Excel keeps 15 digits.


def read_workbook(path: Path, wanted: Column) -> Iterator[Cells]:
    """The header, then each row below it, of the one visible sheet that has the wanted column."""
    sheets = _visible_sheets(path)
    headers = {
        title: header
        for title, rows in sheets.items()
        if (header := find_header(_as_cells(rows), wanted, str(path)))
    }
    if len(headers) > 1:
        titles = " and ".join(map(repr, headers))
        raise DataError(f"{path}: the sheets {titles} each hold posts; hide or delete all but one")
    if not headers and any(sheets.values()):
        raise DataError(f"{path} has no header with a column named {wanted.describe()}")
    for title, header in headers.items():
        yield from (row for row in _as_cells(sheets[title]) if row.number >= header.number)


def _visible_sheets(path: Path) -> dict[str, list[list[Any]]]:
    # Imported here, so that reading any other format does not pay for it.
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            return {
                sheet.name: workbook.get_sheet_by_name(
                    sheet.name, load_merged_cells=False
                ).to_python(skip_empty_area=False)
                for sheet in workbook.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            }
    except OSError as error:
        raise UsageError(f"cannot open {path}: {error.strerror}") from None
    except CalamineError:  # Its message may quote a cell.
        raise DataError(
            f"{path} is not an .xlsx workbook, or is damaged, locked with a password"
            " or over 100 million cells in extent"
        ) from None


def _as_cells(rows: list[list[Any]]) -> Iterator[Cells]:
    return (Cells(number, list(map(_as_text, row))) for number, row in enumerate(rows, start=1))


def _as_text(value: object) -> str:
    """A number reads as Excel shows it, so an id that has lost digits is seen to have (9.1E+18)."""
    if isinstance(value, int | float) and abs(value) >= _MOST_EXACT_NUMBER:
        return f"{value:.14E}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
