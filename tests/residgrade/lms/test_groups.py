"""Groups as Moodle's and Canvas's source code names them, and as an instructor does."""

from datetime import timedelta

import pytest

from residgrade.course.groups import groups
from residgrade.lms import grouping
from residgrade.lms.history import Doubt
from residgrade.lms.reports import describe_import
from residlab.errors import InputError
from support.lms import ADA, BO, CLASS, CY, WHEN, Blackboard, Canvas, Moodle, Pupil
from support.notebooks import master_cells, write_master

canvas, moodle, blackboard = Canvas(), Moodle(), Blackboard()
DI = Pupil(4, "Di", "Fenn", "dfenn")
FOUR = [*CLASS, DI]
TEAMS = {"aquill": "R & D_1", "b_marsh": "R & D_1", "cnunez": "Blue", "dfenn": "Blue"}
# Each group's number is also that of a participant in the other group.
FROM_4_1 = {
    "R amp; D 1_503_assignsubmission_file/hw.ipynb": b"9",
    "Blue_501_assignsubmission_file/hw.ipynb": b"4",
}
GRADES = {"aquill": "9.00", "b_marsh": "9.00", "cnunez": "4.00", "dfenn": "4.00"}


@pytest.mark.parametrize("sheet_comes", ["with the import", "with the export"])
def test_a_moodle_groups_grade_reaches_every_member(scored, sheet_comes):
    rows = moodle.sheet(FOUR, Group=TEAMS)
    report = scored.take(FROM_4_1, rows if sheet_comes == "with the import" else None)
    scored.export(moodle, rows)
    assert report.missing == []
    assert moodle.grades(scored.uploaded()) == GRADES
    assert scored.work() == {"aquill": b"9", "cnunez": b"4"}
    assert len(scored.students()) == 4


def test_blind_groups_are_told_by_name_and_never_by_number(scored):
    blind = [[row[0], *row[3:]] for row in moodle.sheet(FOUR, Group=TEAMS)]
    files = FROM_4_1 | {"Renamed_502_assignsubmission_file/hw.ipynb": b"1"}
    reasons = {one.name: one.reason for one in scored.take(files, blind).students}
    scored.export(moodle)
    assert [row[2] for row in scored.uploaded()[1:]] == list(GRADES.values())
    assert reasons["Renamed"] is Doubt.UNKNOWN_GROUP


def test_copies_from_an_older_moodle_are_one_groups_unless_graded_apart(scored):
    files = {
        f"{TEAMS[p.login].replace('&', '').replace('_', ' ')}-{moodle.path(p)}": b"9" for p in FOUR
    }
    scored.course.autograded("dfenn", "hw").mkdir(parents=True)
    scored.take(files, moodle.sheet(FOUR, Group=TEAMS))
    assert groups(scored.course, "hw") == {"aquill": ["aquill", "b_marsh"]}
    assert len(scored.export(moodle).written) == 4


def test_the_work_stays_with_the_group_when_its_holder_leaves(scored):
    scored.take(FROM_4_1, moodle.sheet(FOUR, Group=TEAMS))
    scored.export(moodle, moodle.sheet(FOUR, Group=TEAMS | {"aquill": "Blue"}))
    assert moodle.grades(scored.uploaded()) == GRADES | {"aquill": "4.00"}


def test_the_default_group_and_a_members_own_work_are_shared_with_nobody(scored):
    scored.take(
        {"b_marsh.ipynb": b"2"}, [["Username", "Email"], ["b_marsh", "b_marsh@example.org"]]
    )
    teams = TEAMS | {"cnunez": "Default group", "dfenn": "Default group"}
    files = {next(iter(FROM_4_1)): b"9", "Default group_assignsubmission_file/hw.ipynb": b"4"}
    scored.take(files, moodle.sheet(FOUR, Group=teams))
    assert scored.export(moodle).written == {"aquill": 9, "b_marsh": 2}
    assert scored.work()["default_group"] == b"4"


def test_another_assignments_worksheet_of_the_same_groups_is_refused(desk):
    write_master(desk.course.root, master_cells(), "next")
    desk.take(FROM_4_1, moodle.sheet(FOUR, Group=TEAMS))
    with pytest.raises(InputError, match="is the worksheet of hw, not of next"):
        desk.take(FROM_4_1, moodle.sheet(FOUR, Group=TEAMS), "next", replace=True)


@pytest.mark.parametrize("with_roster", [True, False])
def test_a_number_in_a_canvas_groups_name_is_not_the_users(scored, with_roster):
    files = {
        "team_1_1101_9001_hw.ipynb": b"9",
        "lab_1_LATE_1102_9002_hw.ipynb": b"8",
        "team_101_1103_9003_hw.ipynb": b"7",
        "fenndi_1104_9004_2026_hw.ipynb": b"6",
    }
    scored.take(files, canvas.sheet(FOUR) if with_roster else None)
    report = scored.take(files, canvas.sheet(FOUR))
    assert scored.work() == {"aquill": b"9", "b_marsh": b"8", "cnunez": b"7", "dfenn": b"6"}
    assert report.unknown_groups == ["team_1", "lab_1", "team_101"]
    assert "--from FILE" in " ".join(describe_import(report))


def test_canvass_list_of_groups_names_the_members(scored):
    files = {"team_1_1102_9001_hw.ipynb": b"9", "blue_1103_9002_hw.ipynb": b"4"}
    scored.take(files, canvas.sheet(FOUR))
    header = "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id"
    rows = [[p.name, 1100 + p.number, "", "", "A", TEAMS[p.login], 55, ""] for p in FOUR]
    rows[3][5] = "blue."  # as typed by hand
    grouping.name_groups_from(scored.course, "hw", scored.sheet([header.split(","), *rows]))
    assert scored.take(files).unknown_groups == []
    scored.export(canvas)
    assert canvas.grades(scored.uploaded()) == GRADES
    with pytest.raises(InputError, match=r"line 2, column 'Username': 'zed' is no student's"):
        grouping.name_groups_from(
            scored.course, "hw", scored.sheet([["Username", "Team"], ["zed", "A"]])
        )


def test_a_named_group_is_undone_and_is_never_split_by_accident(scored):
    course = scored.course
    scored.take({canvas.path(BO): b"9", canvas.path(CY): b"4"}, canvas.sheet(FOUR))
    for _ in range(2):
        grouping.name_group(course, "hw", ["0042001", "B_Marsh"])
    assert groups(course, "hw") == {"b_marsh": ["aquill", "b_marsh"]}
    for members, cause in [
        (["aquill", "dfenn"], "in a group with b_marsh"),
        (["aquill", "b_marsh", "cnunez"], "--work"),
        (["dfenn", "1104"], "at least two"),
    ]:
        with pytest.raises(InputError, match=cause):
            grouping.name_group(course, "hw", members)
    grouping.name_group(course, "hw", ["aquill", "b_marsh", "cnunez"], work="cnunez")
    assert scored.export(canvas).written == {"aquill": 4, "b_marsh": 4, "cnunez": 4}
    grouping.dissolve_groups(course, "hw", ["aquill"])
    assert scored.export(canvas).written == {"b_marsh": 9, "cnunez": 4}
    with pytest.raises(InputError, match="in no group"):
        grouping.dissolve_groups(course, "hw", ["aquill"])


def test_a_groups_latest_version_counts_and_a_late_duplicate_does_not(desk):
    desk.take({blackboard.path(BO): b"first"}, blackboard.sheet(FOUR))
    grouping.name_group(desk.course, "hw", ["aquill", "b_marsh", "cnunez"])
    report = desk.take({blackboard.path(ADA, when=WHEN + timedelta(days=2)): b"first"})
    assert list(report.groups) == ["b_marsh"]
    assert "does not count" in report.students[0].notes[0]
    report = desk.take({blackboard.path(CY, when=WHEN + timedelta(days=1)): b"second"})
    assert list(report.groups) == ["cnunez"]


def test_versions_in_no_known_order_send_no_grade(scored):
    scored.take({canvas.path(DI): b"1"}, canvas.sheet(FOUR))
    grouping.name_group(scored.course, "hw", ["aquill", "b_marsh"])
    report = scored.take({canvas.path(ADA): b"9", canvas.path(BO): b"4"})
    assert report.undecided_groups == [["aquill", "b_marsh"]]
    assert scored.export(canvas).written == {"dfenn": 1}


def test_a_group_follows_its_member_from_a_provisional_id(desk):
    files = {canvas.path(ADA): b"9", canvas.path(BO): b"9"}
    desk.take(files)
    grouping.name_group(desk.course, "hw", ["quillada_1101", "marshbo_1102"], "marshbo_1102")
    desk.take(files, canvas.sheet(FOUR))
    assert groups(desk.course, "hw") == {"b_marsh": ["aquill", "b_marsh"]}
