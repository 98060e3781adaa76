"""Imports in any order, with partial rosters, namesakes and interruptions."""

import random
from datetime import timedelta

import pytest

from residgrade.lms.identifying import match
from residlab.errors import InputError
from support.lms import CLASS, EVERY_LMS, WHEN, Canvas, Moodle, Pupil, files_in
from support.notebooks import master_cells, write_master

PUPILS = [*CLASS, Pupil(9, "Ada", "Quill", "aquill2"), Pupil(10, "Bo", "Oak", "bo_marsh")]


@pytest.mark.parametrize("seed", range(16))
def test_no_work_is_lost_or_ends_with_another_student(desk, seed):
    write_master(desk.course.root, master_cells(), "next")
    chance, lms, sent = random.Random(seed), EVERY_LMS[seed % len(EVERY_LMS)], set()
    for day in range(6):
        assignment, when = chance.choice(["hw", "next"]), WHEN + timedelta(days=day)
        if lms.name == "moodle":
            lms = Moodle(first=500 if assignment == "hw" else 600)
        by_email = chance.random() < 0.15
        files = {
            f"{one.login}/x.ipynb"
            if by_email
            else lms.path(one, f"{assignment}.ipynb", when): f"{one.login} {day}".encode()
            for one in chance.sample(PUPILS, chance.randint(1, 5))
        }
        listed = PUPILS if day == 5 else chance.sample(PUPILS, chance.randint(2, 5))
        rows = lms.sheet(listed, times={one.login: when for one in PUPILS})
        sheet = rows if day == 5 or chance.random() < 0.4 else None
        try:
            desk.take(files, sheet, assignment)
        except InputError as error:
            assert "None of the submitters" in str(error)
            continue
        sent |= set(files.values())
        before = desk.submitted()
        desk.take(files, sheet, assignment)
        assert desk.submitted() == before
        assert sent <= set(files_in(desk.course.root).values())
    for student, text in [*desk.work().items(), *desk.work("next").items()]:
        assert student not in [one.login for one in PUPILS] or text.decode().split()[0] == student


def test_an_interrupted_import_is_finished_by_the_next(desk):
    def interrupt(done, total):
        raise KeyboardInterrupt

    files = {Canvas().path(pupil): pupil.login.encode() for pupil in CLASS}
    with pytest.raises(KeyboardInterrupt):
        desk.take(files, progress=interrupt)
    assert len(desk.work()) == 1
    desk.take(files, Canvas().sheet(CLASS))
    assert desk.work() == {pupil.login: pupil.login.encode() for pupil in CLASS}
    assert (len(desk.students()), desk.earlier()) == (3, [])


@pytest.mark.parametrize("seed", range(4))
def test_wrong_matches_lose_nothing_and_taking_them_back_restores_each_students_work(desk, seed):
    chance, canvas, latest = random.Random(seed), Canvas(), {}
    stranger = Pupil(7, "Em", "Ode", "eode")
    sheet = desk.sheet(canvas.sheet(CLASS))
    for day in range(5):
        pupils = chance.sample([*CLASS, stranger], chance.randint(1, 3))
        when = WHEN + timedelta(days=day)
        work = {one: f"{one.login} {day}".encode() for one in pupils}
        wrong = [(str(1100 + one.number), chance.choice(CLASS).login) for one in pupils]
        files = {canvas.path(one, when=when): text for one, text in work.items()}
        roster = None if pupils == [stranger] else sheet
        known = day > 0 or roster
        desk.take(files, roster, matches=wrong[: chance.randint(0, 2)] if known else [])
        latest |= work
        assert sorted(desk.work().values()) == sorted(latest.values())
    for one in chance.sample(list(latest), len(latest)):
        match(desk.course, "hw", str(1100 + one.number), "auto")
    own = {"odeem_1107" if one is stranger else one.login: text for one, text in latest.items()}
    assert desk.work() == own
