import pytest

from residgrade.course.roster import Resolver
from residlab.errors import InputError
from support.lms import ADA, CLASS, Canvas, Pupil


@pytest.fixture
def resolver(desk):
    lms, twin = Canvas(), Pupil(4, "Al", "Quill", "ada@example.com")
    pupils = [*CLASS, twin, Pupil(5, "Ann", "Ode", "ada@example.org")]
    desk.take({lms.path(ADA): b"ada"}, lms.sheet(pupils))
    desk.course.submitted("Visitor", "hw").mkdir(parents=True)
    return Resolver.load(desk.course, others=["enrolled"])


def test_any_id_of_a_student_is_resolved_and_a_slip_names_near_misses(resolver):
    for typed in ["aquill", " AQuill", "0042001", "42001", "#0042001", "1101"]:
        assert resolver.resolve(typed) == "aquill"
    assert [resolver.resolve(typed) for typed in ("visitor", "ENROLLED")] == ["Visitor", "enrolled"]
    assert resolver.find("aquil") is resolver.find("ada") is resolver.find("") is None
    with pytest.raises(InputError, match=r"'aquil'. Did you mean aquill \(Ada Quill\)"):
        resolver.resolve("aquil")
    with pytest.raises(InputError, match=r"could be .*Al Quill.* or .*Ann Ode"):
        resolver.resolve("ada")
