"""An assignment's keys: loading them, releasing their cases and judging a student's answers."""

import hashlib
import runpy
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from residlab.errors import InputError
from residlab.questions import open as packaged
from residlab.questions.authoring import Question
from residlab.questions.cases import file_name
from residlab.questions.follow_through import EarlierWork
from residlab.questions.judgement import Judgement, KeyFailure
from residlab.questions.kinds import FORMS
from residlab.questions.kinds.base import Key, listed
from residlab.questions.pools import Deck, Pool

_NEVER_ARRIVED = "No answer arrived for this question: its test cell did not run to the end."


class Keys:
    def __init__(
        self,
        assignment: str,
        definitions: Mapping[str, object],
        source: bytes = b"",
        released: bytes = b"",
    ) -> None:
        self.assignment = assignment
        self.pools = {name: it for name, it in definitions.items() if isinstance(it, Pool)}
        self.questions = {name: it for name, it in definitions.items() if isinstance(it, Question)}
        self.names = tuple(self.questions)
        built_in = packaged.questions(assignment)
        self.own = {name for name, it in self.questions.items() if it is not built_in.get(name)}
        self.titles = {name: question.title for name, question in self.questions.items()}
        self.personal = bool(self.pools)
        self._source, self._released = source, released
        self._decks: dict[bytes, Deck] = {}
        self._keys: dict[object, Key] = {}

    @property
    def fingerprint(self) -> str:
        """Changes with the key file, and with the packaged keys and the code that judges."""
        digest = hashlib.sha256(self._source)
        for path in sorted(Path(__file__).parent.rglob("*.py")):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def release_files(self, secret: bytes) -> dict[str, bytes]:
        """What goes to students beside the notebook: every case, without its truth."""
        if not self.personal:
            return {}
        deck, cases = self._deck(secret), {}
        for name, pool in self.pools.items():
            with self._blaming(name):
                cases[name] = [deck.given(name, index) for index in range(pool.size)]
        return {file_name(self.assignment): deck.file(cases)}

    def judge(
        self, answers: Mapping[str, object], *, secret: bytes | None, student_id: str
    ) -> dict[str, Judgement]:
        """Judge one student's reduced answers. Raises KeyFailure when a key is at fault."""
        keys, known = self._prepare(secret, student_id)
        judgements: dict[str, Judgement] = {}
        work = EarlierWork(known)
        for name, question in self.questions.items():
            if name not in answers:
                judgements[name] = Judgement(0.0, _NEVER_ARRIVED)
                continue
            key, answer = keys[name], answers[name]
            with self._blaming(name):
                _require_same_request(key, answer)
                judgement = key.judge(answer)
                work.note(name, key, answer, is_right=judgement.score == 1)
                if judgement.score < 1:
                    judgement = work.follow_through(question, answer, judgement)
            lesson = (judgement.lesson or question.lesson) if judgement.score < 1 else None
            judgements[name] = replace(judgement, lesson=lesson)
        return judgements

    def keys_for(self, secret: bytes | None, student_id: str) -> dict[str, Key]:
        """Each question's key, for this student's cases."""
        return self._prepare(secret, student_id)[0]

    def _prepare(
        self, secret: bytes | None, student_id: str
    ) -> tuple[dict[str, Key], dict[str, Any]]:
        known: dict[str, Any] = {}
        cases: dict[str, frozenset[object]] = {}  # which cases each name depends on
        for name in self.pools:
            deck = self._deck(secret)
            index = deck.index(name, student_id)
            with self._blaming(name):
                known[name] = deck.case(name, index)
            cases[name] = frozenset([(secret, name, index)])
        keys = {}
        for name, question in self.questions.items():
            cases[name] = frozenset().union(*(cases[need] for need in question.needs))
            if (name, cases[name]) not in self._keys:
                with self._blaming(name):
                    self._keys[name, cases[name]] = question.build(known)
            keys[name] = self._keys[name, cases[name]]
            known[name] = keys[name].right_answer
        return keys, known

    def _deck(self, secret: bytes | None) -> Deck:
        if not secret:
            raise KeyFailure(f"{self.assignment} is personal, so it needs the course's secret.")
        if secret not in self._decks:
            self._decks[secret] = Deck(self.assignment, self.pools, secret, self._released)
        return self._decks[secret]

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            where = _where(error, f"{self.assignment}.py")
            raise KeyFailure(f"The key of {name} failed ({where}): {_reason(error)}") from error


def _require_same_request(key: Key, answer: object) -> None:
    """A well-formed answer to another request means that key and notebook have drifted apart."""
    if not isinstance(answer, dict) or "value" not in answer:
        return
    request = key.form.request()
    asked = {field: answer.get(field) for field in request}
    is_known = isinstance(asked["kind"], str) and asked["kind"] in FORMS
    if is_known and asked != request:
        raise InputError(f"the test cell and the key ask for different things; the key: {request}")


def load_keys(course_root: Path, assignment: str, release: Path | None = None) -> Keys:
    """The course's ``keys/ASSIGNMENT.py``, laid over the packaged keys of an open assignment.

    Personal cases are read back from the ``release`` folder, if they are there.
    """
    definitions: dict[str, object] = {**packaged.questions(assignment)}
    path = Path(course_root) / "keys" / f"{assignment}.py"
    if not path.is_file():
        return Keys(assignment, definitions)
    try:
        definitions |= runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.parent}/{_where(error, path.name)}: {_reason(error)}") from error
    public = {name: value for name, value in definitions.items() if not name.startswith("_")}
    cases = release and release / file_name(assignment)
    released = cases.read_bytes() if cases and cases.is_file() else b""
    keys = Keys(assignment, public, path.read_bytes(), released)
    _check_definitions(keys, public, path)
    return keys


def _check_definitions(keys: Keys, definitions: Mapping[str, object], path: Path) -> None:
    for name, value in definitions.items():
        if isinstance(value, Key):
            raise InputError(f'{path}: {name} needs a title: {name} = Question("Title", ...).')
    known = set(keys.pools)
    for name, question in keys.questions.items():
        if unknown := [need for need in question.needs if need not in known]:
            line = question.key.__code__.co_firstlineno  # type: ignore[union-attr]
            raise InputError(
                f"{path}, line {line}: {name} asks for {listed(unknown)}, "
                "which is neither a pool nor an earlier question."
            )
        known.add(name)


def _where(error: BaseException, file: str) -> str:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
    lines = [line for filename, line in frames if Path(filename).name == file]
    return f"{file}, line {lines[-1]}" if lines else file


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
