import pytest

from residlab.questions.cases import Session


@pytest.fixture
def session(monkeypatch):
    """As in a new kernel."""
    fresh = {"unpacked": {}, "wordings": {}, "student_id": None, "shows_examples": False}
    for name, value in (fresh | {"has_told_validator": False}).items():
        monkeypatch.setattr(Session, name, value)
