import shutil
from datetime import datetime, timedelta

import pytest

from residgrade.lms.attempts import list_attempts
from residgrade.lms.reports import Placement
from residgrade.lms.services import FOLDER
from residlab.errors import InputError
from support.lms import (
    ADA,
    BO,
    CLASS,
    CY,
    EVERY_LMS,
    WHEN,
    Blackboard,
    Brightspace,
    Canvas,
    Moodle,
    files_in,
    zipped,
)
from support.notebooks import hand_in, master_cells, write_master

every_lms = pytest.mark.parametrize("lms", EVERY_LMS, ids=lambda lms: lms.name)
LATER = WHEN + timedelta(days=1)
canvas, moodle = Canvas(), Moodle()


@pytest.mark.parametrize("top", ["", "Downloads/hw submissions/"])
@pytest.mark.parametrize("lms", [*EVERY_LMS, Moodle("_/"), Moodle("_")], ids=lambda lms: lms.name)
def test_each_download_is_recognised_and_every_file_accounted_for(desk, lms, top):
    files = {
        top + lms.path(ADA): b"ada",
        top + lms.path(BO, "HW (2)-1.ipynb"): b"bo",
        top + lms.path(BO, "data.csv"): b"1,2",
        top + lms.path(CY, "tarea número 1.ipynb.txt"): b"cy",
        f"__MACOSX/{top}._{lms.path(ADA)}": b"",
        f"{top}.DS_Store": b"",
        f"{top}notes.txt": b"",
    }
    report = desk.take(files, lms.sheet(CLASS))
    assert report.service == lms.name
    assert desk.work() == {"aquill": b"ada", "b_marsh": b"bo", "cnunez": b"cy"}
    assert desk.submitted()["b_marsh/hw/data.csv"] == b"1,2"
    assert desk.students()["cnunez"] == ("Cy", "Núñez-Vale")
    placed = {origin: path for one in report.students for origin, path in one.files.items()}
    assert sorted([*placed, *dict(report.left_out)]) == sorted(files)
    assert all(
        (desk.course.root / path).read_bytes() == files[name] for name, path in placed.items()
    )


@pytest.mark.parametrize("lms", EVERY_LMS[1:], ids=lambda lms: lms.name)
def test_times_without_a_zone_are_the_courses(desk, lms):
    desk.take({lms.path(ADA): b"ada"}, lms.sheet(CLASS))
    assert desk.submitted()["aquill/hw/timestamp.txt"] == b"2026-10-01 14:22:00.000000 UTC"


def test_the_late_mark_follows_canvas(desk):
    desk.take({canvas.path(ADA, late=True): b"ada", canvas.path(BO): b"bo"}, canvas.sheet(CLASS))
    assert sorted(desk.submitted()) == [
        "aquill/hw/hw.ipynb",
        "aquill/hw/late.txt",
        "b_marsh/hw/hw.ipynb",
    ]
    desk.take({canvas.path(ADA): b"ada"})
    assert "aquill/hw/late.txt" not in desk.submitted()
    assert desk.earlier() == []


@pytest.mark.parametrize(
    "name", ["timestamp.txt", "Timestamp.TXT", "late.txt.", "late.txt/x", "a/timestamp.txt"]
)
def test_a_students_file_never_becomes_a_receipt(desk, name):
    notebook = "a/hw.ipynb" if name.startswith("a/") else "hw.ipynb"
    desk.take({moodle.path(ADA, notebook): b"ada", moodle.path(ADA, name): b"2020-01-01"})
    names = [path.name.lower() for path in desk.course.submitted("ada_quill", "hw").iterdir()]
    assert len(names) == 2
    assert not {"timestamp.txt", "late.txt"} & set(names)


@every_lms
def test_importing_twice_changes_nothing(desk, lms):
    files = {lms.path(pupil, late=True): pupil.login.encode() for pupil in CLASS}
    sheet = desk.sheet(lms.sheet(CLASS))
    desk.take(files, sheet)
    (desk.course.submitted("aquill", "hw") / "hw.ipynb").write_bytes(b"mended by the instructor")

    def everything():
        paths = [path for path in desk.course.root.rglob("*") if path.is_file()]
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in paths
            if path.name != "lock"
        }

    before = everything()
    for roster in (sheet, None):
        assert {one.outcome for one in desk.take(files, roster).students} == {Placement.UNCHANGED}
        assert everything() == before


@every_lms
def test_a_resubmission_counts_and_the_old_download_does_not_undo_it(desk, lms):
    first, second = {lms.path(ADA): b"first"}, {lms.path(ADA, "hw-1.ipynb", LATER): b"second"}
    desk.take(first, lms.sheet(CLASS))
    report = desk.take(second, lms.sheet(CLASS, times={"aquill": LATER}))
    assert report.students[0].outcome is Placement.RESUBMITTED
    assert (desk.work(), desk.earlier()) == ({"aquill": b"second"}, [b"first"])
    assert desk.take(first).students[0].outcome is Placement.OLDER
    assert (desk.work(), desk.earlier()) == ({"aquill": b"second"}, [b"first"])
    desk.take(first, replace=True)
    assert desk.work() == {"aquill": b"first"}
    assert b"second" in desk.earlier()


@pytest.mark.parametrize("lms", [Canvas(), Blackboard(), Brightspace()], ids=lambda lms: lms.name)
def test_the_lms_says_which_attempt_is_later_whatever_the_order_of_import(desk, lms):
    desk.take({lms.path(ADA, when=LATER): b"second"}, lms.sheet(CLASS))
    desk.take({lms.path(ADA): b"first"})
    assert (desk.work(), desk.earlier()) == ({"aquill": b"second"}, [b"first"])
    desk.take({lms.path(ADA, when=LATER + timedelta(hours=1)): b"first"})
    assert desk.work() == {"aquill": b"first"}


@pytest.mark.parametrize("lms", [Blackboard(), Brightspace()], ids=lambda lms: lms.name)
def test_of_several_attempts_in_one_download_the_last_counts(desk, lms):
    morning, night = datetime(2026, 9, 30, 9, 5), datetime(2026, 10, 1, 0, 5)
    files = {
        lms.path(ADA, when=when): text
        for when, text in [(WHEN, b"c"), (morning, b"a"), (night, b"b")]
    }
    files |= {lms.path(BO, when=morning): b"bo", lms.path(BO, "hw.pdf"): b"%PDF"}
    report = desk.take(files, lms.sheet(CLASS))
    assert (desk.work(), desk.earlier()) == ({"aquill": b"c"}, [b"a", b"b", b"bo"])
    listed = list_attempts(desk.course, "hw", "aquill")
    assert [(one.time.replace(tzinfo=None), one.counts) for one in listed] == [
        (morning, False),
        (night, False),
        (WHEN, True),
    ]
    assert (
        "an earlier attempt has .residgrade/attempts/hw/b_marsh/2026-09-30-0905"
        in report.students[1].notes[0]
    )


def test_an_old_worksheet_does_not_make_a_late_resubmission_look_on_time(desk):
    desk.take({moodle.path(ADA): b"first"}, moodle.sheet(CLASS))
    for _ in range(2):
        report = desk.take({moodle.path(ADA): b"second"})
        assert desk.submitted() == {"aquill/hw/hw.ipynb": b"second"}
        assert "earlier attempt's" in report.students[0].notes[0]
    desk.take({moodle.path(ADA): b"second"}, moodle.sheet(CLASS, times={"aquill": LATER}))
    assert desk.submitted()["aquill/hw/timestamp.txt"].startswith(b"2026-10-02 14:22")


def test_work_that_nbgrader_collected_is_kept(desk):
    hand_in(desk.course, "aquill", {"hw.ipynb": b"collected"})
    desk.take({canvas.path(ADA): b"ada"}, canvas.sheet(CLASS))
    assert (desk.work(), desk.earlier()) == ({"aquill": b"ada"}, [b"collected"])


def test_a_students_own_zip_is_opened(desk):
    inner = zipped({"my hw/final.ipynb": b"ada", "my hw/data/x.csv": b"1", "../up.txt": b""})
    report = desk.take(
        {canvas.path(ADA, "hw.zip"): inner, canvas.path(BO, "hw.zip"): b"PK"}, canvas.sheet(CLASS)
    )
    assert desk.submitted() == {
        "aquill/hw/hw.ipynb": b"ada",
        "aquill/hw/data/x.csv": b"1",
        "b_marsh/hw/hw.zip": b"PK",
    }
    assert [reason for _, reason in report.left_out] == ["refused: its path leaves the folder"]


def test_two_notebooks_keep_their_names_for_the_grader_to_choose(desk):
    desk.take(
        {canvas.path(ADA, name): b"" for name in ("hw (1).ipynb", "final.ipynb")},
        canvas.sheet(CLASS),
    )
    assert sorted(desk.submitted()) == ["aquill/hw/final.ipynb", "aquill/hw/hw (1).ipynb"]


def test_each_of_several_notebooks_gets_its_released_name(desk):
    for name in ("part-1", "part-2", "essay"):
        write_master(desk.course.root, master_cells(), "many", name)
    names = ("part-1-1.ipynb", "part-2.ipynb", "Copy of Essay (3).ipynb")
    desk.take(
        {canvas.path(ADA, name): name.encode() for name in names}, canvas.sheet(CLASS), "many"
    )
    assert files_in(desk.course.submitted("aquill", "many")) == {
        "part-1.ipynb": b"part-1-1.ipynb",
        "part-2.ipynb": b"part-2.ipynb",
        "essay.ipynb": b"Copy of Essay (3).ipynb",
    }


@pytest.mark.parametrize(
    "form",
    [
        "{}/hw.ipynb",
        "{}/hw/hw.ipynb",
        "{}.ipynb",
        "{}_hw.ipynb",
        "HW-{} (1).ipynb",
        "class/{}/hw.ipynb",
        "class/{}.ipynb",
    ],
)
def test_plain_folders(desk, tmp_path, form):
    for who in ("aquill", "0042002", "Núñez-Vale, Cy"):
        path = tmp_path / "plain" / form.format(who)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(who.encode())
    roster = [["NetID", "Student number", "Name"], *([p.login, p.sis, p.name] for p in CLASS)]
    assert desk.take(tmp_path / "plain", roster).service == "folder"
    assert desk.work() == {
        "aquill": b"aquill",
        "b_marsh": b"0042002",
        "cnunez": "Núñez-Vale, Cy".encode(),
    }


def test_one_students_folder_is_not_taken_for_the_class(desk):
    desk.take({"aquill/my work.ipynb": b"ada", "aquill/data.csv": b""})
    assert desk.work() == {"aquill": b"ada"}


def test_another_courses_submitted_folder_gives_only_this_assignment(desk):
    write_master(desk.course.root, master_cells(), "other")
    desk.take(
        {
            "submitted/a/hw/hw.ipynb": b"a",
            "submitted/b/other/other.ipynb": b"b",
            "submitted/c/hw/hw.ipynb": b"c",
        }
    )
    assert desk.submitted() == {"a/hw/hw.ipynb": b"a", "c/hw/hw.ipynb": b"c"}


def test_a_notebook_sent_by_email_replaces_the_lmss_and_stays(desk):
    files = {canvas.path(ADA): b"broken"}
    desk.take(files, canvas.sheet(CLASS))
    desk.take({"aquill.ipynb": b"emailed"})
    desk.take(files)
    assert (desk.work(), desk.earlier()) == ({"aquill": b"emailed"}, [b"broken"])


def test_a_deleted_submission_comes_back(desk):
    desk.take({canvas.path(ADA): b"ada"}, canvas.sheet(CLASS))
    shutil.rmtree(desk.course.submitted("aquill", "hw"))
    desk.take({canvas.path(ADA): b"ada"})
    assert desk.work() == {"aquill": b"ada"}


def test_names_that_only_look_like_canvass_are_not_merged(desk):
    files = {"ada_2026_10_hw.ipynb": b"a", "bo_2026_10_hw.ipynb": b"b"}
    with pytest.raises(InputError, match="--from folder"):
        desk.take(files)
    assert len(desk.take(files, service=FOLDER).students) == 2


@pytest.mark.parametrize(
    ("files", "sheet", "cause"),
    [
        ({moodle.path(ADA): b""}, Moodle(first=600).sheet(CLASS), "another assignment"),
        ({canvas.path(ADA): b""}, canvas.sheet([BO]), "another course or section"),
        (
            {canvas.path(ADA): b""},
            moodle.sheet(CLASS),
            "come from Canvas, but sheet.csv comes from Moodle",
        ),
        ({canvas.path(ADA): b""}, [["x", "y"], ["a", "b"]], "not a grade sheet"),
        ({"hw.ipynb": b"", "hw (1).ipynb": b""}, None, "does not say whose it is"),
        ({}, None, "there are no files"),
        (
            {"1-10 - A B - Oct 1, 2026 922 AM/x": b"", "2-11 - C D - Oct 1, 2026 922 AM/x": b""},
            None,
            "several",
        ),
    ],
)
def test_a_refused_import_leaves_no_trace(desk, files, sheet, cause):
    before = set(desk.course.state.rglob("*.json"))
    with pytest.raises(InputError, match=cause):
        desk.take(files, sheet)
    assert (desk.submitted(), desk.students()) == ({}, {})
    assert set(desk.course.state.rglob("*.json")) == before


def test_the_courses_own_folder_is_refused(desk):
    hand_in(desk.course, "aquill", {"hw.ipynb": b"ada"})
    with pytest.raises(InputError, match="needs no import"):
        desk.take(desk.course.root / "submitted")
