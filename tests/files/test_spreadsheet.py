import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.errors import TactfulError
from tactful.files.columns import TEXT
from tactful.files.spreadsheet import as_cell, from_cell, write_table
from tactful.files.tables import read_rows

AWKWARD = ["=1+1", "@ann; -1", "'=1", " 007 ", "1e5", "a\r\nb\x01", "_x0041_", "<r>&</r>", "ø 😀"]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t1", "\r1", "＝1", '"=1', "\u00a0=1"]
)
def test_a_formula_is_made_text(text):
    assert as_cell(text) == "'" + text


def test_so_is_one_that_a_semicolon_locale_would_cut_out():
    assert as_cell("a;=1+1;b\n@SUM(A1)") == "a;'=1+1;b\n'@SUM(A1)"


@pytest.mark.parametrize("text", ["", "1+1=2", "hi @you; ok", "two\nlines", "καλημέρα"])
def test_other_text_is_unchanged(text):
    assert as_cell(text) == text


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("a '\";=@\t\r\n", max_size=6))
def test_the_apostrophes_come_off_again(text):
    assert from_cell(as_cell(text)) == text


@pytest.mark.parametrize(("name", "restore"), [("a.xlsx", str), ("a.csv", from_cell)])
def test_a_written_table_reads_back_the_same(tmp_path, name, restore):
    rows = [("9100000000000000001", text, 0.25, None) for text in AWKWARD]
    write_table(tmp_path / name, ["id", "text", "score", "label"], rows, {"label": ["OFF", "NOT"]})
    assert [
        tuple(map(restore, row.record.values())) for row in read_rows(tmp_path / name, [TEXT])
    ] == [("9100000000000000001", text, "0.25", "") for text in AWKWARD]


def test_a_workbook_holds_no_formula_or_link(tmp_path):
    write_table(tmp_path / "a.xlsx", ["text"], [["=1+1"], ["{=1}"], ["http://a.example"]])
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert (sheet.count(b't="s"'), b"<f" in sheet, b"hyperlink" in sheet) == (4, False, False)


@pytest.mark.parametrize("name", ["a.txt", "absent/a.xlsx"])
def test_a_table_that_cannot_be_written_names_the_file(tmp_path, name):
    with pytest.raises(TactfulError, match=name):
        write_table(tmp_path / name, ["text"], [])
