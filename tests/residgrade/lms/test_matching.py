import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from residgrade.course.roster import Person, Roster, known_ids, sections
from residgrade.lms.history import Doubt
from residgrade.lms.identifying import keep_submission, match, matched_by_hand
from residgrade.lms.outbound.exporting import export_table
from residgrade.lms.outstanding import unmatched
from residgrade.lms.people.enrolment import enrol
from residgrade.lms.services import SERVICES
from residlab.errors import InputError
from support.lms import (
    ADA,
    BO,
    CLASS,
    CY,
    EVERY_LMS,
    Blackboard,
    Brightspace,
    Canvas,
    Moodle,
    Pupil,
)
from support.notebooks import master_cells, write_master

every_lms = pytest.mark.parametrize("lms", EVERY_LMS, ids=lambda lms: lms.name)
canvas, moodle, brightspace = Canvas(), Moodle(), Brightspace()
NAMESAKE = Pupil(9, "Ada", "Quill", "aquill2")


def own_work(lms, pupils):
    return {lms.path(pupil): pupil.login.encode() for pupil in pupils}


def in_place(pupils):
    return {pupil.login: pupil.login.encode() for pupil in pupils}


@every_lms
def test_a_later_roster_leaves_nobody_doubled(desk, lms):
    desk.take(own_work(lms, CLASS))
    assert len(desk.work()) == 3
    assert known_ids(desk.course) == {}
    desk.take(own_work(lms, CLASS), lms.sheet(CLASS))
    assert desk.work() == in_place(CLASS)
    assert sorted(desk.students()) == sorted(
        path.name for path in (desk.course.root / "submitted").iterdir()
    )
    assert desk.earlier() == []


def test_a_roster_also_settles_the_assignments_before_it(desk):
    write_master(desk.course.root, master_cells(), "next")
    desk.take(own_work(moodle, CLASS))
    later = Moodle(first=600)
    desk.take(own_work(later, [BO]), later.sheet(CLASS), "next")
    assert (desk.work(), desk.work("next")) == (in_place(CLASS), in_place([BO]))
    assert len(desk.students()) == 3


def test_known_ids_are_each_students_own(desk):
    rows = [
        ["Username", "Student ID", "Email"],
        ["AQuill", "0042001", "ada.quill@example.org"],
        ["smith", "7", "j.smith@example.org"],
        ["smith2", "8", "j.smith@example.com"],
    ]
    desk.take({"aquill.ipynb": b""}, rows)
    assert known_ids(desk.course) == {
        "aquill": {"aquill", "AQuill", "0042001", "42001", "ada.quill", "ada.quill@example.org"},
        "smith": {"smith", "7", "j.smith@example.org"},
        "smith2": {"smith2", "8", "j.smith@example.com"},
    }


def test_namesakes_wait_for_the_instructors_word_which_is_remembered(desk):
    write_master(desk.course.root, master_cells(), "next")
    files, sheet = own_work(brightspace, [ADA, NAMESAKE, BO]), brightspace.sheet([*CLASS, NAMESAKE])
    report = desk.take(files, sheet)
    assert sorted(desk.work()) == ["ada_quill_3101", "ada_quill_3109", "b_marsh"]
    assert report.students[0].doubt == "aquill and aquill2 share that name"
    desk.take(files, matches=[("3101", "aquill2"), ("3109", "aquill")])
    desk.take(files, matches=[("3101", "aquill"), ("3109", "0042009")])  # the swap, put right
    assert desk.work() == in_place([ADA, NAMESAKE, BO])
    desk.take(own_work(brightspace, [NAMESAKE]), assignment="next")
    assert desk.work("next") == in_place([NAMESAKE])
    assert len(desk.students()) == 4


def test_a_namesake_who_is_not_on_the_roster_gets_nobodys_place(desk):
    write_master(desk.course.root, master_cells(), "next")
    desk.take(own_work(brightspace, [ADA]), brightspace.sheet(CLASS))
    desk.take(own_work(brightspace, [NAMESAKE]), assignment="next")
    assert desk.work("next") == {"ada_quill_3109": b"aquill2"}


def test_a_worksheet_overrules_a_match_by_name(desk):
    write_master(desk.course.root, master_cells(), "next")
    desk.take(own_work(moodle, [ADA]), moodle.sheet(CLASS))
    later = Moodle(first=600)
    desk.take(own_work(later, [NAMESAKE]), assignment="next")
    desk.take(own_work(later, [NAMESAKE]), later.sheet([*CLASS, NAMESAKE]), "next")
    assert (desk.work(), desk.work("next")) == (in_place([ADA]), in_place([NAMESAKE]))


def test_a_moodle_groups_number_is_not_a_participants(desk):
    report = desk.take(
        {"Team Red_501_assignsubmission_file/hw.ipynb": b"team"}, moodle.sheet(CLASS)
    )
    assert desk.work() == {"team_red": b"team"}
    assert report.students[0].reason is Doubt.ID_FITS_BUT_NOT_NAME


def test_blind_marking_in_moodle(desk):
    desk.take({"Participant_502_assignsubmission_file_/hw.ipynb": b"bo"}, moodle.sheet(CLASS))
    assert desk.work() == {"b_marsh": b"bo"}


def test_anonymous_work_finds_its_student_once_canvas_names_them(desk):
    desk.take(
        {"anon_a1B2c_91_hw.ipynb": b"ada", "LATE_anon_A1b2C_92_hw.ipynb": b"bo"},
        canvas.sheet(CLASS),
    )
    assert len({student.lower() for student in desk.work()}) == 2
    desk.take({"quillada_1101_91_hw.ipynb": b"ada", "marshbo_late_1102_92_hw.ipynb": b"bo"})
    assert desk.work() == {"aquill": b"ada", "b_marsh": b"bo"}
    assert len(desk.students()) == 3


def test_blackboards_receipt_says_where_the_username_starts(desk):
    blackboard, marsh = Blackboard(), Pupil(8, "Em", "Marsh", "marsh")
    desk.take(own_work(blackboard, [BO]) | blackboard.receipt(BO), blackboard.sheet([marsh, BO]))
    assert desk.work() == in_place([BO])


def test_a_brightspace_sheet_without_names_says_so(desk):
    rows = [[*row[:2], *row[4:]] for row in brightspace.sheet(CLASS)]
    assert "gives no names" in desk.take(own_work(brightspace, [ADA]), rows).students[0].doubt


def test_two_submissions_for_one_student_wait_for_a_choice(scored):
    scored.take({canvas.path(ADA): b"5"})
    scored.take({"aquill.ipynb": b"9"})
    report = scored.export(canvas, canvas.sheet(CLASS))
    assert report.written == {}
    assert "submitted/aquill/hw and submitted/quillada_1101/hw" in report.blank["aquill"]
    assert b"aquill,,,held,," in export_table(scored.course, "hw", None)[0]
    shutil.rmtree(scored.course.submitted("quillada_1101", "hw"))
    assert scored.export(canvas).written == {"aquill": 9}
    assert len(scored.students()) == 3


@pytest.mark.parametrize(
    ("lms", "existing"), [(canvas, "AQuill"), (canvas, "0042001"), (moodle, "aquill")]
)
def test_students_already_in_the_gradebook_keep_their_ids(desk, lms, existing):
    with desk.course.gradebook() as gradebook:
        gradebook.add_student(existing)
    desk.take(own_work(lms, [ADA]), lms.sheet(CLASS))
    assert desk.work() == {existing: b"aquill"}
    assert len(desk.students()) == 3


def test_a_changed_login_is_the_same_student_and_a_reused_one_is_not(desk):
    desk.take(own_work(canvas, [ADA]), canvas.sheet(CLASS))
    pupils = [replace(ADA, login="avale"), replace(NAMESAKE, login="aquill")]
    desk.take({canvas.path(ADA): b"aquill", canvas.path(NAMESAKE): b"other"}, canvas.sheet(pupils))
    assert desk.work() == {"aquill": b"aquill", "0042009": b"other"}
    assert "avale" in known_ids(desk.course)["aquill"]


def test_one_id_for_two_people_is_refused(desk):
    with pytest.raises(InputError, match=r"line 5, column 'ID': '1101' is on line 4 too"):
        desk.take(own_work(canvas, [ADA]), canvas.sheet([ADA, replace(CY, number=1)]))


@pytest.mark.parametrize(
    ("content", "cause"), [("{", "damaged"), (json.dumps({"version": 2}), "newer")]
)
def test_an_unreadable_roster_is_named(desk, content, cause):
    desk.take(own_work(canvas, [ADA]), canvas.sheet(CLASS))
    (desk.course.state / "roster.json").write_text(content)
    with pytest.raises(InputError, match=f"roster.json.*{cause}"):
        known_ids(desk.course)


# Few letters, so that names and logins often collide, with each other and with the LMSs' forms.
names = st.sampled_from(
    ["Ada", "ADA", "Adá", "李", "O'Neil", "de la Cruz", "Late", "Anon", "A - B", "Con"]
)
logins = st.text("abé07._", min_size=1, max_size=3) | st.sampled_from(
    ["con", "ada_ada", "..", "A*"]
)
file_names = st.lists(
    st.sampled_from(
        [
            "_",
            "1102",
            "_LATE_",
            " - ",
            "é",
            "_502_assignsubmission_file_",
            "_x_attempt_2026-10-01-10-22-00",
        ]
    ),
    max_size=4,
).map(lambda parts: "".join([*parts, "hw.ipynb"]))
pupils = st.lists(
    st.tuples(names, names, logins), min_size=2, max_size=6, unique_by=lambda one: one[2]
).map(lambda rows: [Pupil(number, *row) for number, row in enumerate(rows, 1)])


@every_lms
@settings(max_examples=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(pupils=pupils, data=st.data())
def test_no_grade_lands_on_another_student(scored, lms, pupils, data):
    for folder in (scored.course.state, scored.course.root / "submitted"):
        shutil.rmtree(folder, ignore_errors=True)
    with scored.course.gradebook() as gradebook:
        for student in gradebook.students:
            gradebook.db.delete(student)
        gradebook.db.commit()
    submitters = data.draw(st.lists(st.sampled_from(pupils), min_size=1, unique=True))
    files = {lms.path(one, data.draw(file_names)): str(one.number).encode() for one in submitters}
    if lms.name == "blackboard":
        files |= {name: text for one in submitters for name, text in lms.receipt(one).items()}
    if data.draw(st.booleans()):
        scored.take(files, lms.sheet(pupils))
    else:  # a lone name can truly be either of two LMSs'
        scored.take(files, service=SERVICES[lms.name] if len(files) == 1 else None)
    scored.export(lms, lms.sheet(data.draw(st.permutations(pupils))))

    assert sorted(scored.work().values()) == sorted(str(one.number).encode() for one in submitters)
    grades = lms.grades(scored.uploaded())
    for one in pupils:
        own = f"{one.number}.00" if one in submitters else ""
        assert grades.get(one.login, "") in ((own, "") if lms.name == "brightspace" else (own,))


@given(
    st.lists(
        st.tuples(logins, st.text("07", min_size=1, max_size=3)),
        unique_by=(lambda r: r[0], lambda r: r[1]),
    ),
    st.randoms(),
)
def test_a_roster_gives_distinct_safe_ids_and_the_same_again(rows, random):
    people = [Person(ids={"login": login, "sis": sis}) for login, sis in rows]
    roster = Roster()
    first = dict(zip(rows, enrol(roster, people), strict=True))
    assert len({student.casefold() for student in first.values()}) == len(rows)
    assert not any(
        set(student) & set('*?/\\:<>|"') or student.strip(".") != student
        for student in first.values()
    )
    assert "con" not in first.values()
    random.shuffle(people)
    assert enrol(roster, people) == [first[one.ids["login"], one.ids["sis"]] for one in people]


def test_a_wholly_blind_worksheet_takes_grades_and_adds_no_students(scored):
    blind = [[row[0], *row[3:]] for row in moodle.sheet(CLASS)]
    scored.take({"Participant_502_assignsubmission_file_/hw.ipynb": b"7"}, blind)
    scored.export(moodle)
    assert [row[2] for row in scored.uploaded()] == ["Grade", "7.00"]
    assert scored.export(moodle, moodle.sheet(CLASS)).written == {"b_marsh": 7}
    assert len(scored.students()) == 3


def test_worksheets_that_hide_addresses_do_not_double_the_class(desk):
    write_master(desk.course.root, master_cells(), "next")
    for lms, assignment in [(moodle, "hw"), (Moodle(first=600), "next")]:
        rows = [[*row[:2], *row[3:]] for row in lms.sheet(CLASS)]
        desk.take(own_work(lms, CLASS), rows, assignment, replace=True)
    assert desk.work() == desk.work("next")
    assert len(desk.students()) == 3
    assert known_ids(desk.course) == {}  # or their own logins would be refused


@pytest.mark.parametrize("lms", [brightspace, Moodle(first=600)], ids=lambda lms: lms.name)
def test_a_match_by_name_is_taken_back_when_a_namesake_turns_up(desk, lms):
    write_master(desk.course.root, master_cells(), "next")
    first = moodle if lms.name == "moodle" else lms
    desk.take(own_work(first, [BO]), first.sheet(CLASS))
    desk.take(own_work(lms, [NAMESAKE]), assignment="next")
    desk.take(own_work(first, [BO]), first.sheet([*CLASS, NAMESAKE]))
    assert "aquill" not in desk.work("next")
    assert list(desk.work("next").values()) == [b"aquill2"]


def test_unmatched_work_is_listed_with_its_candidates_and_matched_without_a_download(desk):
    desk.take(own_work(brightspace, [ADA]), brightspace.sheet([ADA, NAMESAKE]))
    [one] = unmatched(desk.course, "hw")
    assert (one.doubt, one.candidates) == (Doubt.STUDENTS_SHARE_NAME, ["aquill", "aquill2"])
    with pytest.raises(InputError, match="Did you mean aquill"):
        match(desk.course, "hw", one.key, "aquil")
    match(desk.course, "hw", one.student, "0042001")
    assert (desk.work(), unmatched(desk.course, "hw")) == (in_place([ADA]), [])


@pytest.mark.parametrize(("kept", "counts", "other"), [("aquill", 9, 5), ("quillada_1101", 5, 9)])
def test_either_of_two_submissions_can_be_kept_and_stays_so(scored, kept, counts, other):
    scored.take({canvas.path(ADA): b"5"})
    scored.take({"aquill.ipynb": b"9"})
    scored.export(canvas, canvas.sheet(CLASS))
    assert [one.rival for one in unmatched(scored.course, "hw")] == ["aquill"]
    keep_submission(scored.course, "hw", kept)
    scored.take({canvas.path(ADA): b"5"})
    scored.take({"aquill.ipynb": b"9"})
    assert scored.export(canvas).written == {"aquill": counts}
    assert b"%d" % other in scored.earlier()
    assert unmatched(scored.course, "hw") == []


def test_sections_come_from_the_sheet(scored):
    rows = canvas.sheet([*CLASS, CY, NAMESAKE])
    written = ["Lab 1", "Lab 1 and Lab 2", "Lab 1", "Lab 3", "Probability and Statistics"]
    for row, section in zip(rows[3:], written, strict=True):
        row[4] = section
    scored.take({canvas.path(ADA): b"1"}, rows)
    scored.take({canvas.path(ADA): b"1"}, [["Username"], ["aquill"]])
    assert sections(scored.course) == {
        "aquill": ["Lab 1"],
        "b_marsh": ["Lab 1", "Lab 2"],
        "cnunez": ["Lab 1", "Lab 3"],
        "aquill2": ["Probability and Statistics"],
    }


@pytest.mark.parametrize("by_email", [False, True])
def test_a_match_can_be_taken_back(desk, by_email):
    stranger = Pupil(7, "Em", "Ode", "eode")
    files = own_work(canvas, [ADA, stranger])
    if by_email:
        desk.take({"b_marsh.ipynb": b"emailed"})
    desk.take(files, canvas.sheet(CLASS), matches=[("1107", "b_marsh")])
    assert [one.key for one in matched_by_hand(desk.course, "hw", "b_marsh")] == ["1107"]
    assert desk.work()["b_marsh"] == b"eode"
    for _ in range(2):
        desk.take(files, matches=[("1107", "auto")])
        assert desk.work().items() >= {"aquill": b"aquill", "odeem_1107": b"eode"}.items()
        assert desk.work().get("b_marsh") == (b"emailed" if by_email else None)
    assert matched_by_hand(desk.course, "hw", "b_marsh") == []


def test_a_match_to_a_student_who_has_work_displaces_nothing_and_says_how_to_undo_it(desk):
    files = own_work(canvas, [ADA, Pupil(7, "Em", "Ode", "eode")])
    report = desk.take(files, canvas.sheet(CLASS), matches=[("1107", "aquill")])
    assert "--match 1107=auto" in report.students[1].notes[-1]
    assert desk.work() == {"aquill": b"aquill", "odeem_1107": b"eode"}
    match(desk.course, "hw", "1107", "auto")
    assert [one.doubt for one in unmatched(desk.course, "hw")] == [Doubt.NOT_LISTED]


def test_a_second_folder_is_a_resubmission_unless_both_came_together(desk):
    desk.take(
        {"aquill.ipynb": b"1", "b_marsh.ipynb": b"2", "0042002.ipynb": b"3"}, canvas.sheet(CLASS)
    )
    assert [one.rival for one in unmatched(desk.course, "hw")] == ["b_marsh"]
    desk.take({"0042001.ipynb": b"4"})
    assert (desk.work()["aquill"], desk.earlier()) == (b"4", [b"1"])
