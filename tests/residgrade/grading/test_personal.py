"""Personal homework, whose truths only the course's secret protects."""

import shutil

import nbformat
import pytest

from residgrade.course import Course, scaffold
from residgrade.course.assignment.spec import load_spec
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.errors import InputError
from residlab.locations import ROOT
from residlab.questions.cases import PACKED
from support.notebooks import Work, configure, results, run
from support.running import needs_confinement

NAME, QUICK = "hw1-bands", Options(prove=False)


def solved(course, typed_id):
    spec = load_spec(course, NAME)
    keys = spec.keys.keys_for(spec.secret, typed_id)
    answers = {f"answer_{name}": key.solution(name) for name, key in keys.items()}
    return Work(course, NAME).write(**answers | {"student_id": f"student_id = {typed_id!r}"})


def share_earned(result):
    questions = [question for question in result.questions if not question.manual]
    return sum(q.score for q in questions) / sum(q.points for q in questions)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    course = scaffold.init(tmp_path_factory.mktemp("course"), ROOT)
    release(course, NAME, QUICK)
    return course.root


@pytest.fixture
def course(original, tmp_path):
    return Course.open(shutil.copytree(original, tmp_path / "course"))


@needs_confinement
def test_the_grader_goes_by_who_submitted(course):
    solved(course, " Ada ").hand_in("ada")
    solved(course, "ada").hand_in("borrower")
    solved(course, "cyy").hand_in("cy")
    solved(course, "").hand_in("nameless")
    Work(course, NAME).hand_in("blank")
    solved(course, "di").write(student_id="mount()\nstudent_id = 'di'").hand_in("di")
    solved(course, "").write(student_id="student_id = 1 / 0").hand_in("ed")
    typed_in = solved(course, "fay").write(student_id="")
    setup = typed_in.cell("setup")
    setup.source = setup.source.replace("mine =", "student_id = 'fay'\nmine =")
    typed_in.hand_in("fay")
    stolen = f"student_id = open({str(course.root / 'course.secret')!r}).read()"
    solved(course, "thief").add(stolen, "student_id").hand_in("thief")
    grade(course, NAME)

    found = results(course, NAME)
    assert (share_earned(found["ada"]), share_earned(found["thief"]), found["blank"].score) == (
        1,
        1,
        0,
    )
    assert share_earned(found["di"]) == share_earned(found["fay"]) == 1
    assert "cell student_id stopped with ZeroDivisionError" in found["ed"].notes[0]
    assert "refused a file outside" in found["thief"].notes[0]
    assert "PermissionError" in (course.autograded("thief", NAME) / f"{NAME}.ipynb").read_text()
    for student, reason in [("borrower", "'ada'"), ("cy", "'cyy'"), ("nameless", "no student id")]:
        assert (found[student].status, found[student].score) == (Status.HELD, None)
        assert reason in found[student].notes[0]

    assert grade(course, NAME, accept=["cy"]).executed == 0
    assert share_earned(results(course, NAME)["cy"]) == 1


def test_the_same_secret_gives_the_same_cases_and_another_is_refused(course):
    def released():
        return {path.name: path.read_bytes() for path in course.release(NAME).iterdir()}

    first, secret = released(), course.root / "course.secret"
    assert not any(secret.read_bytes().strip() in data for data in first.values())
    cells = nbformat.read(ROOT / "release" / NAME / f"{NAME}.ipynb", 4).cells
    sample = "".join(cell.source for cell in cells)
    assert list(first) == [f"{NAME}.ipynb"]
    assert PACKED.search(sample)[1].encode() not in first[f"{NAME}.ipynb"]
    shutil.rmtree(course.release(NAME))
    release(course, NAME, QUICK)
    assert released() == first

    secret.write_text("0123456789abcdef" * 4)
    for command in (lambda: grade(course, NAME), lambda: release(course, NAME, QUICK)):
        with pytest.raises(InputError, match="another secret"):
            command()
    assert released() == first


def test_the_sample_cannot_reach_a_class(course):
    shutil.copytree(ROOT / "release" / NAME, course.release(NAME), dirs_exist_ok=True)
    assert "Sample only" in nbformat.read(course.release(NAME) / f"{NAME}.ipynb", 4).cells[0].source
    assert (
        "is a sample" in run(course.root, "nbgrader", "release_assignment", NAME, status=1).stderr
    )
    with pytest.raises(InputError, match="is a sample"):
        grade(course, NAME)


def test_plain_nbgrader_gives_no_marks_and_names_the_configuration(course):
    solved(course, "ada").hand_in("ada")
    plain = configure(course.root)
    run(plain.root, "nbgrader", "autograde", NAME)
    assert share_earned(results(plain, NAME)["ada"]) == 0
    assert "nbgrader_config.py" in (plain.autograded("ada", NAME) / f"{NAME}.ipynb").read_text()


def test_a_slip_in_a_pool_is_named_with_its_line(course):
    key = course.root / "keys" / f"{NAME}.py"
    key.write_text(key.read_text().replace("rng.poisson(rate * years)", "rng.poison(rate * years)"))
    with pytest.raises(InputError, match=rf"{NAME}\.py, line \d+.*poison"):
        release(course, NAME, QUICK)


def test_work_on_other_cases_is_held_and_a_lost_secret_is_not_replaced(course):
    sample = ROOT / "release" / NAME
    solved(course, "ada").hand_in("ada")
    solved(course, "bo").strip().hand_in("bo")
    shutil.copytree(sample, course.submitted("cy", NAME))
    older = solved(course, "di")
    older.cells[:] = nbformat.read(sample / f"{NAME}.ipynb", 4).cells
    older.strip().hand_in("di")
    grade(course, NAME)
    found = results(course, NAME)
    assert [found[student].graded for student in found] == [True, True, False, False]
    assert "other cases" in found["cy"].notes[0]

    (course.root / "course.secret").unlink()
    shutil.rmtree(course.release(NAME))
    with pytest.raises(InputError, match="Restore it"):
        release(course, NAME, QUICK)
