import shutil
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from residgrade.course import Course
from residgrade.course.roster import Person, Roster
from residgrade.feedback import write_feedback
from residgrade.gradebook.mirror import final_results, update_mirror
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.status import standing
from residlab.errors import InputError
from support.notebooks import Work, configure, give_mark, results

NEW_YORK, BERLIN = ZoneInfo("America/New_York"), ZoneInfo("Europe/Berlin")
DUE = ["c.Deadlines.timezone = 'America/New_York'", "c.Deadlines.due = {'hw': '2026-10-01 23:59'}"]


@pytest.fixture(scope="module")
def original(new_course):
    course = new_course()
    times = {
        "early": "2026-10-02 03:58:00 UTC",
        "late": "2026-10-02 00:10:00.5 EDT",
        "later": "2026-10-03 12:00 -0400",
    }
    for student, time in times.items():
        Work(course).solved().hand_in(student, timestamp=time)
    (Work(course).solved().hand_in("flagged") / "late.txt").touch()
    grade(course, "hw")
    for student in [*times, "flagged"]:
        give_mark(course, student, 2)
    return course.root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "course")


def final_scores(root, *lines):
    return {name: result.score for name, result in results(configure(root, *DUE, *lines)).items()}


def test_the_penalty_follows_the_final_score_and_the_current_deadline(root):
    rate = "c.Deadlines.penalty_per_day = 0.25"
    assert final_scores(root, rate) == {"early": 12, "late": 9, "later": 6, "flagged": None}
    write_feedback(Course.open(root), "hw")
    with configure(root).gradebook() as gradebook:
        assert gradebook.find_submission("hw", "later").late_submission_penalty == 6
        assert gradebook.find_assignment("hw").duedate == datetime(2026, 10, 2, 3, 59)
    assert final_scores(root, rate, "c.Deadlines.grace_minutes = 15")["late"] == 12
    granted = "c.Deadlines.extensions = {'hw': {'later': '1 day', 'late': '2026-10-02', 'flagged': '1 week'}}"
    assert final_scores(root, rate, granted) == {"early": 12, "late": 12, "later": 9, "flagged": 12}


def test_late_without_a_time_is_held_only_under_a_policy(root):
    assert results(configure(root, *DUE))["flagged"].score == 12
    assert (
        results(configure(root, *DUE, "c.Deadlines.penalty_per_day = 0.1"))["flagged"].status
        == Status.HELD
    )


def test_nbgraders_plugins_and_extensions_still_apply(root):
    zero = "c.LateSubmissionPlugin.penalty_method = 'zero'"
    assert final_scores(root, zero)["late"] == 0
    (root / "own_late.py").write_text(
        "from nbgrader.plugins import BasePlugin\n"
        "class PerMinute(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds): return seconds // 60\n"
    )
    own = final_scores(root, "c.AssignLatePenalties.plugin_class = 'own_late.PerMinute'")
    assert (own["early"], own["late"], own["later"]) == (12, 1, 0)
    for extension, score in [(timedelta(hours=1), 12), (None, 0)]:
        with configure(root).gradebook() as gradebook:
            gradebook.find_submission("hw", "late").extension = extension
            gradebook.db.commit()
        assert final_scores(root, zero)["late"] == score


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (DUE[1:], "no time zone"),
        ([*DUE, "c.Deadlines.timezone = 'Eastern'"], "not a time zone"),
        ([*DUE, "c.Deadlines.due = {'hww': '2026-10-01'}"], "Did you mean 'hw'"),
        (
            [
                *DUE,
                "c.Deadlines.penalty_per_day = 0.1",
                "c.LateSubmissionPlugin.penalty_method = 'zero'",
            ],
            "two late",
        ),
    ],
)
def test_unclear_settings_are_refused(root, lines, cause):
    with pytest.raises(InputError, match=cause):
        results(configure(root, *lines))


RATE = "c.Deadlines.penalty_per_day = 0.25"


def edit_in_formgrader(root, due):
    with Course.open(root).gradebook() as gradebook:
        gradebook.update_or_create_assignment("hw", duedate=due)


def test_reading_writes_nothing(root):
    before = (root / "gradebook.db").read_bytes()
    course = configure(root, *DUE, RATE)
    assert standing(course, "hw").counts == {"graded": 3, "held": 1}
    assert (root / "gradebook.db").read_bytes() == before


def test_a_due_date_that_is_deleted_costs_nothing(root):
    update_mirror(configure(root, *DUE, RATE), "hw")
    course = configure(root, DUE[0], RATE)
    assert {result.score for result in results(course).values()} == {12}
    update_mirror(course, "hw")
    with course.gradebook() as gradebook:
        assert gradebook.find_assignment("hw").duedate is None
        assert gradebook.find_submission("hw", "later").late_submission_penalty == 0


def test_the_later_edit_of_a_due_date_counts(root):
    update_mirror(configure(root, *DUE, RATE), "hw")
    edit_in_formgrader(root, "2026-10-03 00:00 UTC")
    for _ in range(2):
        assert final_scores(root, RATE)["later"] == 9
        assert standing(Course.open(root), "hw").due == "2026-10-02 20:00 EDT, set in Formgrader"
        update_mirror(Course.open(root), "hw")
    moved = "c.Deadlines.due = {'hw': '2026-10-04'}"
    assert final_scores(root, RATE, moved)["later"] == 12
    update_mirror(Course.open(root), "hw")
    edit_in_formgrader(root, "2026-09-01 00:00 UTC")
    with pytest.raises(InputError, match=r"changed both here.*and in Formgrader"):
        final_scores(root, RATE)
    edit_in_formgrader(root, None)
    assert final_scores(root, RATE)["later"] == 6


def test_work_within_the_grace_period_is_not_late(root):
    found = results(configure(root, *DUE, "c.Deadlines.grace_minutes = 15"))
    assert (found["late"].seconds_late, found["later"].seconds_late) == (0, 36 * 3600 + 60)


def test_an_extension_may_name_any_id_but_must_name_someone(root):
    Roster({"later": Person("La", "Ter", {"login": "Later", "sis": "00417"})}).save(
        Course.open(root)
    )
    for typed in ("LATER", "00417", "417"):
        granted = f"c.Deadlines.extensions = {{'hw': {{'{typed}': '2 days'}}}}"
        assert final_scores(root, RATE, granted)["later"] == 12
    course = configure(root, *DUE, RATE, "c.Deadlines.extensions = {'hw': {'latter': '2 days'}}")
    with pytest.raises(InputError, match=r"Nothing was exported.*'latter'.*Did you mean later"):
        final_results(course, "hw")


def test_a_timestamp_without_a_zone_follows_the_courses(root):
    Work(Course.open(root)).solved(essay="").hand_in("local", timestamp="2026-10-01 23:00")
    grade(configure(root, *DUE, RATE), "hw")
    assert final_scores(root, RATE, "c.Deadlines.timezone = 'Europe/Berlin'")["local"] == 10
