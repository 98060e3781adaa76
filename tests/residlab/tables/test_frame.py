import numpy as np
import pytest

from residlab import InputError
from residlab.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "y,x\n1,1234.5\n2,-0.25\n3,NA\n",
        'y,x\n1,"1,234.5"\n2,−.25\n3,#N/A\n',
        "y;x\n1;1.234,5\n2;-0,25\n3;-\n",
        "y\tx\n1\t1 234,5\n2\t-2,5E-1\n3\t\n",
    ],
)
def test_numbers_are_the_same_however_they_are_spelled(read, text):
    np.testing.assert_array_equal(read(text).x, [1234.5, -0.25, np.nan])


def test_another_column_or_the_user_settles_a_decimal_mark(read):
    assert read("y;x\n1.200;0,5\n3;1\n").y.tolist() == [1200, 3]
    assert read("y;x\n1.200;5\n3;1\n", decimal=".").y.tolist() == [1.2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y;x\n1.200;5\n3;1\n", "line 2, column 'y': '1.200' could be 1.2 or 1200"),
        ("y,x\n1,2\n2,12 kg\n3,4\n", "line 3, column 'x': '12 kg' is not a plain number"),
        ("y;x\n1;0,5\n2;0.5\n", "line 3, column 'x'"),
        ("y,x\n1,Drug\n2,drug\n", "only in letter case"),
        ("x,y\na,1\nb,2\nTotal,3\n", "line 4 .* summary"),
        ("y,y\n1,2\n", "called 'y'"),
        ("y,x\n", "no rows"),
        ("y,x\n1,2024-03-01\n2,2024-03-02\n3,2024-03\n", "'2024-03' is not a clear date"),
        ("y,x\n" + "".join(f"1,{n}%\n" for n in range(20)), "'0%' is not a plain number"),
    ],
)
def test_an_unclear_table_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_needed_columns_are_found_in_any_case_and_others_cannot_block(read):
    frame = read(" DAYS ,Body Mass,note\n1,2,3\n4,5,oops\n", needed=["days", "body_mass"])
    assert frame.to_dict("list") == {"days": [1, 4], "body_mass": [2, 5]}


def test_a_misspelt_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match="Did you mean 'Days'"):
        read("Days,Age\n1,2\n", needed=["Dyas"])


def test_categories_keep_real_labels_and_take_the_order_of_r(read):
    text = "id,gene,pain,ok\n10,AA,None,TRUE\n9,aa,mild,false\n2,Aa,NA,True\n"
    frame = read(text, groups=["id"], labels=["gene"])
    assert list(frame.id.cat.categories) == ["2", "9", "10"]
    assert list(frame.gene.cat.categories) == ["aa", "Aa", "AA"]
    assert list(frame.pain.cat.categories) == ["mild", "None"]
    assert frame.ok.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2023-12-31"),
        ("01/02/2024", "31/12/2023"),
        ("2/1/24", "12/31/23"),
        ("1.2.2024", "31.12.2023"),
        ("1 Feb 2024", "31-Dec-23"),
        ("1. Februar 2024", "31-Dez-23"),
        ("2024-02-01", "31/12/2023"),
    ],
)
def test_dates_are_the_same_however_they_are_spelled(read, dates):
    frame = read("y,day\n1,{}\n2,{}\n3,\n".format(*dates))
    assert frame.day.dt.strftime("%Y%m%d").fillna("").tolist() == ["20240201", "20231231", ""]


@pytest.mark.parametrize("other", ["03/04/2024", "31/12/2023\n3,12/31/2023"])
def test_a_date_that_reads_two_ways_is_refused(read, other):
    with pytest.raises(InputError, match="line 2, column 'day': '01/02/2024' could have the day"):
        read(f"y,day\n1,01/02/2024\n2,{other}\n")


def test_a_spreadsheets_error_is_no_cluster(tmp_path):
    (path := tmp_path / "data.csv").write_text("y,site\n1,a\n2,#REF!\n3,b\n")
    with pytest.raises(InputError, match="line 3, column 'site'"):
        read_table(path, groups=["site"])
