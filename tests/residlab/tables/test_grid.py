import subprocess
import sys
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from residlab import InputError
from residlab.tables import grid
from residlab.tables.grid import read_grid, to_bytes

HEADER, ROWS = ["name", "y", "x"], [["Núñez, Cy", "1", "0,5"], ["Bo", "2", ""]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_grid(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        'name,y,x\n"Núñez, Cy",1,"0,5"\nBo,2,\n',
        "name;y;x\r\nNúñez, Cy;1;0,5\r\nBo;2;\r\n".encode("cp1252"),
        "name\ty\tx\rNúñez, Cy\t1\t0,5\rBo\t2".encode("utf-16"),
        "\ufeffsep=;\nname;y;x\nNúñez, Cy;1;0,5\nBo;2;;;\n",
        "Survey, 2026;;\n;;\nname;y;x\n\nNúñez, Cy;1;0,5\n  \nBo;2;\n;;\n",
        'name,y,x\n"Núñez, Cy", 1, "0,5"\nBo, 2, \n',
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, content):
    table = read(content)
    assert (table.header, table.rows) == (HEADER, ROWS)


def test_line_numbers_are_those_of_an_editor(read):
    table = read('sep=,\nTitle\nBy,Ada\n\na,b,c\n1,"two\nlines",3\n\n4,5,6\n')
    assert table.line_numbers == [6, 9]
    assert table.title_rows == [["Title"], ["By", "Ada"]]


def test_row_names_from_r_do_not_hide_the_header(read):
    assert read('"","y"\n"1",3\n"2",4\n').header == ["", "y"]


@pytest.mark.parametrize(
    "content",
    [
        b'"a","b"\r\n"1",""\r\n',
        b"\xef\xbb\xbfa;b\n    Points;1,5\n",
        b"\xff\xfe" + "a\tb\r\né\t2\r\n".encode("utf-16-le"),
    ],
)
def test_a_table_is_written_back_byte_for_byte(read, content):
    table = read(content)
    assert to_bytes([table.header, *table.rows], table.dialect) == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("1,2\n3,4\n", "names of the columns"),
        ('a,b\n1,"2\n3,4\n', "line 2 opens a quotation mark"),
        ("a,b\n1,2\n1,2,5\n3,4\n4,5\n", "line 3 has 3 cells"),
        (b"\xd0\xcf\x11\xe0....", "old or encrypted Excel"),
        (b"PK\x03\x04 broken", "not a readable xlsx"),
        (b"\x89PNG\0\0", "not a CSV"),
    ],
)
def test_an_unreadable_file_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(grid, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read("a,b\n1,2\n")


def test_a_workbook_gives_its_one_table_or_asks_which(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Notes on the survey"])
    for row in (["Title"], [], ["y", "x"], [1.0, 0.5]):
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    book.save(path)
    assert read_grid(path).rows == [["1", "0.5"]]
    book.copy_worksheet(book["Data"])
    book.save(path)
    with pytest.raises(InputError, match="several sheets"):
        read_grid(path)
    assert read_grid(path, sheet="data").line_numbers == [4]


def test_the_grid_needs_no_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    code = "import sys, residlab.tables as t; t.read_grid('t.csv'); exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text('ab1.,;\t"\n\r é=', max_size=60))
def test_any_text_gives_a_rectangle_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(text.encode())
    try:
        table = read_grid(path)
    except InputError as error:
        assert str(error).startswith("Cannot read fuzz.csv")
    else:
        assert all(len(row) == len(table.header) for row in table.rows)


def test_a_workbooks_dates_errors_and_stray_cells(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["day", "time", "site", "ok"])
    book.active.append([datetime(2024, 12, 31), datetime(2024, 12, 31, 9, 30), "#REF!", True])
    book.save(path)
    assert read_grid(path).rows == [["2024-12-31", "2024-12-31 09:30:00", "#REF!", "True"]]
    book.active["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(InputError, match="cells"):
        read_grid(path)


def test_the_fence_around_a_pasted_table_is_no_row(tmp_path):
    (path := tmp_path / "class.csv").write_text("```csv\nid,name\nada,Ada Quill\n```\n")
    grid = read_grid(path)
    assert (grid.header, grid.rows) == (["id", "name"], [["ada", "Ada Quill"]])
