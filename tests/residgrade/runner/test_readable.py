"""Libraries stay readable, and courses private, however the two are nested."""

import sys

import pytest

from support.running import needs_linux

pytestmark = needs_linux


@pytest.fixture
def readable():
    from residgrade.runner.confine import readable

    return readable


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def granted(rules, root):
    return sorted(path.relative_to(root).as_posix() for path, _ in rules if root in path.parents)


@pytest.mark.parametrize("place", [".", ".venv"])
def test_an_environment_in_the_course_grants_only_its_libraries(
    readable, tmp_path, monkeypatch, place
):
    make(tmp_path, f"{place}/lib/x.py", f"{place}/bin/python", "source/a", "gradebook.db")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / place))
    rules = readable.without(readable.libraries([tmp_path]), [tmp_path, tmp_path / "source"])
    assert [name.removeprefix(".venv/") for name in granted(rules, tmp_path)] == ["bin", "lib"]
    assert tmp_path not in dict(rules)


def test_a_course_inside_a_library_folder_is_cut_out(readable, tmp_path):
    make(tmp_path, "share/fonts/a", "share/teaching/notes", "share/teaching/course/source/a")
    course = tmp_path / "share/teaching/course"
    (tmp_path / "share/shortcut").symlink_to(course)
    rules = readable.without([tmp_path / "share"], [course])
    assert granted(rules, tmp_path) == ["share/fonts", "share/teaching/notes"]


def test_the_course_on_the_path_grants_only_what_the_master_imports(
    readable, tmp_path, monkeypatch
):
    make(tmp_path, "course_tools/__init__.py", "marking/__init__.py", "answer_keys/__init__.py")
    monkeypatch.syspath_prepend(tmp_path)
    private = [tmp_path, tmp_path / "answer_keys"]
    found = readable.loose_packages(
        readable.libraries(private), private, ["course_tools.a", "answer_keys"]
    )
    assert [name for name, path in found.items() if tmp_path in path.parents] == ["course_tools"]
