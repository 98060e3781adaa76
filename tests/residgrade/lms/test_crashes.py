"""An import that is killed, or meets a full disk, at each of its steps on the disk."""

import errno
import os
import shutil
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest

from support.lms import ADA, BO, WHEN, Brightspace, Canvas, Pupil

canvas, brightspace = Canvas(), Brightspace()
NAMESAKE = Pupil(9, "Ada", "Quill", "aquill2")


class Killed(BaseException):
    pass


def cut_short(desk, monkeypatch, run, error=Killed):
    """Yields after each run, which stops at its first rename, then at its second, and so on.

    Once stopped it can rename nothing, so no cleaning up reaches the disk.
    """
    root, before = desk.course.root, desk.downloads / "before"
    shutil.copytree(root, before)
    for last in count():
        steps = count()

        def failing(rename, last=last, steps=steps):
            def step(*arguments, **options):
                if next(steps) >= last:
                    raise error
                return rename(*arguments, **options)

            return step

        with monkeypatch.context() as patch:
            patch.setattr(shutil, "move", failing(shutil.move))
            patch.setattr(Path, "replace", failing(Path.replace))
            try:
                run()
            except (Killed, OSError):
                pass
            else:
                assert last > 3
                return
        yield
        shutil.rmtree(root)
        shutil.copytree(before, root)


@pytest.mark.parametrize("error", [Killed, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))])
def test_a_first_import_is_finished_by_one_with_a_roster(desk, monkeypatch, error):
    files = {canvas.path(ADA): b"ada", canvas.path(BO): b"bo"}
    for _ in cut_short(desk, monkeypatch, lambda: desk.take(files), error):
        desk.take(files, canvas.sheet([ADA, BO]))
        assert desk.work() == {"aquill": b"ada", "b_marsh": b"bo"}
        assert (sorted(desk.students()), desk.earlier()) == (["aquill", "b_marsh"], [])


def test_a_roster_and_a_resubmission_are_finished_by_the_same_command(desk, monkeypatch):
    desk.take({canvas.path(ADA): b"first", canvas.path(BO): b"bo"})
    files = {canvas.path(ADA, when=WHEN + timedelta(days=1)): b"second", canvas.path(BO): b"bo"}
    for _ in cut_short(desk, monkeypatch, lambda: desk.take(files, canvas.sheet([ADA, BO]))):
        desk.take(files, canvas.sheet([ADA, BO]))
        assert desk.work() == {"aquill": b"second", "b_marsh": b"bo"}
        assert (sorted(desk.students()), desk.earlier()) == (["aquill", "b_marsh"], [b"first"])


def test_a_swap_never_leaves_work_with_the_wrong_student(desk, monkeypatch):
    files = {brightspace.path(ADA): b"ada", brightspace.path(NAMESAKE): b"other"}
    wrong = [("3101", "aquill2"), ("3109", "aquill")]
    desk.take(files, brightspace.sheet([ADA, NAMESAKE]), matches=wrong)
    right = [("3101", "aquill"), ("3109", "aquill2")]
    for _ in cut_short(desk, monkeypatch, lambda: desk.take(files, matches=right)):
        desk.take(files, matches=right)
        assert (desk.work(), desk.earlier()) == ({"aquill": b"ada", "aquill2": b"other"}, [])
