import pytest

from residlab.questions.cases import NotebookState


@pytest.fixture
def session(monkeypatch):
    """As in a new kernel."""
    fresh = {"unpacked": {}, "wordings": {}, "student_id": None, "shows_examples": False}
    for name, value in (fresh | {"has_told_validator": False}).items():
        monkeypatch.setattr(NotebookState, name, value)
