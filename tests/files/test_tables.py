import csv
import gzip
import io
import json

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.errors import DataError, UsageError
from tactful.files import json_records, lines
from tactful.files.columns import ID, LABEL_A, LABEL_B, TEXT
from tactful.files.tables import Row, read_rows

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
PLAIN = 'id,text,label\n007,"Hej, ""du""",NOT\n9100000000000000001,καλημέρα; ı,OFF\n'
RECORDS = [{"text": "a, [b]"}, {"text": "c"}]
EXPECTED = [
    {"id": "007", "text": 'Hej, "du"', "a": "NOT"},
    {"id": "9100000000000000001", "text": "καλημέρα; ı", "a": "OFF"},
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="posts.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_rows(folder / name, (TEXT, ID, LABEL_A, LABEL_B)))

    return read


def texts(rows):
    """A good row's text, or a bad row's line number."""
    return [row.cells["text"] if isinstance(row, Row) else row.number for row in rows]


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def resaved(**dialect):
    return written(csv.reader(io.StringIO(PLAIN)), **dialect)


SAME_TABLE = {
    "as it is": PLAIN,
    "byte-order mark": "\ufeff" + PLAIN,
    "semicolons": resaved(delimiter=";"),
    "tabs": resaved(delimiter="\t"),
    "all quoted": resaved(quoting=csv.QUOTE_ALL),
    "tabs, all quoted": resaved(delimiter="\t", quoting=csv.QUOTE_ALL),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "title": "Posts to check, March\n\n" + PLAIN,
    "title that is a column name": "Tweet\n,,\n" + PLAIN,
    "row of group names": "Meta,Post,\n" + PLAIN,
    "sep line": "sep=;\n" + resaved(delimiter=";"),
    "empty rows": PLAIN.replace("NOT\n", "NOT\n\n  \n,,\n") + ",,\n",
    "other names": PLAIN.replace("id,text,label", "Tweet ID,TWEET ,Subtask A"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "repeated header": PLAIN.replace("NOT\n", "NOT\n\ufeffid,text,label\n"),
    "padded": 'id, text, label\n007, "Hej, ""du""", NOT\n9100000000000000001, καλημέρα; ı, OFF',
    "B labels left off": PLAIN.replace("label", "label,b"),
}


@pytest.mark.parametrize("way", SAME_TABLE)
def test_one_table_saved_in_many_ways(read, way):
    assert [row.cells for row in read(SAME_TABLE[way])] == EXPECTED


def test_gzip_and_capital_extensions(read):
    assert [row.cells for row in read(gzip.compress(PLAIN.encode()), "A.CSV.GZ")] == EXPECTED
    with pytest.raises(DataError, match="cut short"):
        read(gzip.compress(PLAIN.encode())[:-12], "a.csv.gz")


def test_json_lines_keep_every_digit(read):
    rows = read(
        '\ufeff{"ID": "007", "Tweet": "Hej, \\"du\\"", "label": "NOT"}\r\n\n'
        '{"id": 9100000000000000001, "text": "καλημέρα; ı", "label": "OFF", "more": {}}',
        "posts.jsonl",
    )
    assert [row[:2] for row in rows] == [(1, EXPECTED[0]), (3, EXPECTED[1])]
    assert rows[1].record["more"] == {}


def test_bad_json_lines_are_reported_one_by_one(read):
    bad = [b"{secret", b'["secret"]', b'{"id": "secret"}', b'{"text": ["secret"]}', b"\xe6secret"]
    rows = read(b"\n".join([*bad, b"[" * 100_000, rb'{"text": "cut \ud83d"}']), "posts.jsonl")
    assert texts(rows) == [1, 2, 3, 4, 5, 6, "cut \ufffd"]
    assert "secret" not in str(rows)


def test_stray_quotes_in_a_tab_separated_file_are_text(read):
    posts = ['"opens', "between", 'closes"', '"whole"', '"a" and "b"', '"', '""']
    for header, row in (("id\ttext", "1\t{}"), ("id\ttext\tlabel", "1\t{}\tNOT")):
        for end in ("\n", "\n\n"):
            assert texts(read(end.join([header, *map(row.format, posts)]), "posts.tsv")) == posts


@pytest.mark.parametrize("post", ["two\nlines", "two\n\nparts", "a\ttab", '"quoted"', 'a "b"\nc'])
def test_quoted_cells_in_a_tab_separated_file(read, post):
    for rows in (
        [["id", "text"], [1, post]],
        [["text", "id"], [post, 1]],
        [["id", "text", "b"], [1, post]],
    ):
        assert texts(read(written(rows, delimiter="\t"), "posts.tsv")) == [post]


def test_one_column_needs_no_quotes(read):
    assert texts(read('Text\nhello, you; all\n"two\nlines"\n')) == ["hello, you; all", "two\nlines"]


@pytest.mark.parametrize(
    "row",
    [
        b'2,"secret,NOT',
        b"2,secret, words,NOT",
        b"2,secret",
        b'2,"secret" x,NOT',
        b"2,secret \xe6,NOT",
    ],
)
def test_a_bad_row_costs_only_itself(read, row):
    rows = read(b'id,text,label\n1,"a\nb",NOT\n' + row + b'\n3,c,NOT\n4,"d",NOT\n')
    assert texts(rows) == ["a\nb", 4, "c", "d"]
    assert "secret" not in rows[1].problem


def test_an_unclosed_quote_does_not_swallow_a_long_file(read):
    assert texts(read('id,text\n1,"open\n' + "2,fine\n" * 5_000)) == [2] + ["fine"] * 5_000


def test_an_overlong_line_is_passed_over(read, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_CHARACTERS", 100)
    assert texts(read(f"id,text\n1,{'x' * 350}\n2,fine\n")) == [2, "fine"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN.encode("utf-16"), "UTF-16"),
        (PLAIN.encode("utf-16-le"), "UTF-16"),
        (PLAIN.encode("utf-16-be"), "UTF-16"),
        ("مرحبا\nسلام".encode("utf-16-le"), "UTF-16"),
        ("1,secret words,NOT\n", "no header with a column named 'text'"),
        ("id,text,Text\n1,a,b\n", "line 1: 'text' and 'Text' could each be the text"),
        ("text,label,subtask_a\n", "'label' and 'subtask_a' could each be"),
    ],
)
def test_an_unreadable_file_names_the_cause(read, content, cause):
    with pytest.raises(DataError, match=cause) as raised:
        read(content)
    assert "secret" not in str(raised.value)


def test_other_kinds_of_file_are_refused(read):
    with pytest.raises(DataError, match=r"not an \.xlsx workbook"):
        read(b"PK", "posts.xlsx")
    with pytest.raises(UsageError, match=r"save it as \.csv"):
        read(b"PK", "posts.ods")


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        (json.dumps(RECORDS), [1, 2]),
        ("\n" + json.dumps(RECORDS, indent=2), [3, 6]),
        ("\n".join(json.dumps(record, indent=2) for record in RECORDS), [1, 4]),
    ],
)
def test_json_in_an_array_or_pretty_printed(read, content, numbers):
    rows = read(content, "posts.json")
    assert (texts(rows), [row.number for row in rows]) == (["a, [b]", "c"], numbers)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"text": "a"},\n{"text": secret}]', "line 3: not valid JSON"),
        ('[\n{"text": "a"},\n', "cut short"),
        ("[\n" + '{"text": "a"},\n' * 9, "one record a line"),
    ],
)
def test_a_bad_json_document_is_one_error(read, monkeypatch, content, cause):
    monkeypatch.setattr(json_records, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(DataError, match=cause):
        read(content, "posts.json")


def workbook(*sheets, hide=()):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for place, rows in enumerate(sheets):
            sheet = book.add_worksheet()
            if place in hide:
                sheet.hide()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return out.getvalue()


def test_a_workbook_as_a_reviewer_saves_it(read):
    posts = [
        [],
        ["March"],
        ["ID", "Text", "Label"],
        ["007", "hi", 1],
        [],
        [9.1e18, 45],
        [8, "x", True],
    ]
    rows = read(workbook([["Read the guide first"]], posts, posts, hide=[2]), "posts.xlsx")
    assert [row[:2] for row in rows] == [
        (4, {"id": "007", "text": "hi", "a": "1"}),
        (6, {"id": "9.10000000000000E+18", "text": "45", "a": ""}),
        (7, {"id": "8", "text": "x", "a": "True"}),
    ]
    with pytest.raises(DataError, match="'Sheet1' and 'Sheet2' each hold posts"):
        read(workbook(posts, posts), "posts.xlsx")
    with pytest.raises(DataError, match="no header"):
        read(workbook([["words"]]), "posts.xlsx")


@pytest.mark.parametrize("content", ["", "\n\n", "id,text\n"])
def test_an_empty_file_has_no_rows(read, content):
    assert read(content) == []


@seeded
@given(
    st.lists(st.text('a ,;"\t\r\n\0\u2028ø', max_size=8), max_size=5),
    st.sampled_from([(",", csv.QUOTE_MINIMAL), (";", csv.QUOTE_MINIMAL), ("\t", csv.QUOTE_ALL)]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(read, posts, dialect):
    rows = [("id", "text"), *enumerate(posts)]
    assert texts(read(written(rows, delimiter=dialect[0], quoting=dialect[1]))) == posts


@seeded
@given(st.lists(st.text('a "', max_size=6), max_size=6))
def test_unquoted_tab_separated_lines_are_one_row_each(read, posts):
    rows = read("id\ttext\n" + "".join(f"{n}\t{post}\n" for n, post in enumerate(posts)), "a.tsv")
    assert [row.cells["id"] for row in rows] == [str(n) for n in range(len(posts))]
