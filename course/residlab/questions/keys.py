"""An assignment's keys: loading them, releasing their cases and judging a student's answers."""

import hashlib
import json
import runpy
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from residlab.errors import InputError
from residlab.questions import open as packaged
from residlab.questions.authoring import Question
from residlab.questions.cases import (
    FORMAT_VERSION,
    PACKED,
    Case,
    decompressed,
    file_name,
    personal_label,
    worded,
)
from residlab.questions.follow_through import EarlierWork
from residlab.questions.judgement import Judgement, KeyFailure
from residlab.questions.kinds import FORMS
from residlab.questions.kinds.base import Key, listed
from residlab.questions.kinds.choice import Choice, LetteredChoice
from residlab.questions.pools import DrawnPools, Pool

_NEVER_ARRIVED = "No answer arrived for this question: its test cell did not run to the end."


@dataclass(frozen=True)
class Released:
    """What students already have. An assignment keeps the format of its release.

    Format 1 has its cases in a file, and carries any earlier answer forward.
    """

    cases: bytes = b""
    format: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path, assignment: str) -> "Released":
        if (path := folder / file_name(assignment)).is_file():
            return cls(path.read_bytes(), 1)
        first = min(folder.glob("*.ipynb"), default=None)  # each notebook has all the cases
        if first is None:
            return cls()
        notebook = json.loads(first.read_bytes())
        packed = PACKED.search("\n".join("".join(cell["source"]) for cell in notebook["cells"]))
        marks = notebook["metadata"].get("residgrade", {})
        return cls(decompressed(packed[1]) if packed else b"", marks.get("format", 1))


@dataclass(frozen=True)
class Asked:
    """One question, as one student has it."""

    title: str
    wording: str  # Markdown, with their values and options; empty if only the master words it
    answer: str  # plain text
    why: str  # plain text, and often empty


@dataclass(frozen=True)
class Version:
    """One student's version of an assignment, in words, for a marker or an author.

    Attributes
    ----------
    truths
        What was planted, for each pool that has a truth.
    questions
        For each question, its ``title``, ``wording``, ``answer`` and ``why``.

    Examples
    --------
    >>> from residlab.questions import load_keys
    >>> load_keys(".", "counts").version(None, "ab12").questions["zero_raw"].answer
    '-0.4'
    """

    truths: dict[str, str]
    questions: dict[str, Asked]


class Keys:
    """The questions and pools of one assignment. `load_keys` reads them from a course.

    Its methods take the course's ``secret``, which is None for an assignment without a pool.

    Parameters
    ----------
    assignment
        The assignment's name.
    definitions
        The key file's variables. Only questions and pools are kept.
    source
        The key file itself, for the `fingerprint`.
    released
        The cases that students already have, if any.

    Attributes
    ----------
    questions, pools, titles
        By name, in the order of the key file.
    own
        The names of the questions that are the course's own, and not packaged.
    personal
        Whether there is a pool.

    Examples
    --------
    >>> from residlab.questions import Keys, Number, Question
    >>> keys = Keys("quiz", {"floor": Question("The floor", Number(-3))})
    >>> keys.version(None, "ab12").questions["floor"].answer
    '-3'
    """

    def __init__(
        self,
        assignment: str,
        definitions: Mapping[str, object],
        source: bytes = b"",
        released: Released | None = None,
    ) -> None:
        self.assignment, self.released = assignment, released or Released()
        self.pools = {name: it for name, it in definitions.items() if isinstance(it, Pool)}
        self.questions = {name: it for name, it in definitions.items() if isinstance(it, Question)}
        self.names = tuple(self.questions)
        built_in = packaged.questions(assignment)
        self.own = {name for name, it in self.questions.items() if it is not built_in.get(name)}
        self.titles = {name: question.title for name, question in self.questions.items()}
        self.personal = bool(self.pools)
        self._source = source
        self._drawn_by_secret: dict[bytes, DrawnPools] = {}
        self._keys: dict[object, Key] = {}

    @property
    def fingerprint(self) -> str:
        """Changes with the key file, and with the packaged keys and the code that judges."""
        digest = hashlib.sha256(self._source)
        for path in sorted(Path(__file__).parent.rglob("*.py")):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def cases(self, secret: bytes) -> bytes:
        """What students get, as JSON: every case without its truth, and the questions' wording."""
        drawn, pools = self._drawn(secret), {}
        for name, pool in self.pools.items():
            with self._blaming(name):
                pools[name] = [drawn.given(name, index) for index in range(pool.size)]
        content = {"version": self.released.format, "seal": drawn.seal(pools), "pools": pools}
        if self.released.format > 1:
            keys, _ = self._keys_of_cases(secret, self.picks(secret, ""))
            banks = {name: key.bank for name, key in keys.items() if isinstance(key, Choice)}
            content["banks"] = {name: asdict(bank) for name, bank in banks.items() if bank}
            content["asks"] = {name: question.ask for name, question in self.questions.items()}
        return json.dumps(content, separators=(",", ":")).encode() + b"\n"

    def release_files(self, secret: bytes) -> dict[str, bytes]:
        """What goes to students beside the notebook, in format 1."""
        has_file = self.personal and self.released.format == 1
        return {file_name(self.assignment): self.cases(secret)} if has_file else {}

    def require_one_form(self, secret: bytes | None) -> None:
        """Build the keys of every case. One notebook must fit them all."""
        first: dict[str, object] = {}
        for turn in range(max((pool.size for pool in self.pools.values()), default=1)):
            picks = {name: turn % pool.size for name, pool in self.pools.items()}
            for name, key in self._keys_of_cases(secret, picks)[0].items():
                with self._blaming(name):
                    self._wording(name, key, secret, picks)  # fails on a value that a case lacks
                    form = (key.form, key.bank if isinstance(key, Choice) else None)
                    if first.setdefault(name, form) != form:
                        raise InputError("its length and options must be the same in every case.")

    def judge(
        self, answers: Mapping[str, object], *, secret: bytes | None, student_id: str
    ) -> dict[str, Judgement]:
        """Judge one student's reduced answers. Raises KeyFailure when a key is at fault.

        Parameters
        ----------
        answers
            By question, what its form's ``reduce`` made of the student's object.
        secret, student_id
            Between them, they pick the student's cases.

        Returns
        -------
        dict of Judgement
            For every question, answered or not.

        Examples
        --------
        >>> from residlab.questions import load_keys
        >>> keys = load_keys(".", "counts")
        >>> answer = keys.keys_for(None, "ab12")["zero_raw"].form.reduce(-0.4)
        >>> keys.judge({"zero_raw": answer}, secret=None, student_id="ab12")["zero_raw"].score
        1.0
        """
        keys, known = self._keys_of_cases(secret, self.picks(secret, student_id))
        judgements: dict[str, Judgement] = {}
        work = EarlierWork(known, carries_anything=self.released.format == 1)
        for name, question in self.questions.items():
            if name not in answers:
                judgements[name] = Judgement(0.0, _NEVER_ARRIVED)
                continue
            with self._blaming(name):
                key = self._lettered(name, keys[name], student_id)
                _require_same_request(key, answers[name])
                build = partial(self._rebuilt, name, student_id)
                judgement = work.judge(name, answers[name], key, question.needs, build)
            lesson = (judgement.lesson or question.lesson) if judgement.score < 1 else None
            judgements[name] = replace(judgement, lesson=lesson)
        return judgements

    def keys_for(self, secret: bytes | None, student_id: str) -> dict[str, Key]:
        """Each question's key, for this student's cases and order of options."""
        keys, _ = self._keys_of_cases(secret, self.picks(secret, student_id))
        return {name: self._lettered(name, key, student_id) for name, key in keys.items()}

    def cases_for(self, secret: bytes | None, student_id: str) -> dict[str, Case]:
        """This student's case from each pool, with its truth."""
        return self._cases(secret, self.picks(secret, student_id))

    def version(self, secret: bytes | None, student_id: str) -> Version:
        """What is planted in this student's data, what they are asked, and the right answers."""
        truths = {}
        for name, case in self.cases_for(secret, student_id).items():
            if case.truth is not None:
                meanings = self.pools[name].meanings
                truths[name] = meanings[case.truth] if meanings else str(case.truth)
        picks, questions = self.picks(secret, student_id), {}
        for name, key in self.keys_for(secret, student_id).items():
            with self._blaming(name):
                wording = self._wording(name, key, secret, picks)
                answer = key.in_words(key.right)
            questions[name] = Asked(self.titles[name], wording, answer, key.why)
        return Version(truths, questions)

    def picks(self, secret: bytes | None, student_id: str) -> dict[str, int]:
        """The number of this student's case in each pool."""
        return {name: self._drawn(secret).index(name, student_id) for name in self.pools}

    def pools_of(self, name: str) -> frozenset[str]:
        """The pools on which a question's key depends, also through earlier questions."""
        if name in self.pools:
            return frozenset([name])
        return frozenset().union(*map(self.pools_of, self.questions[name].needs))

    def _cases(self, secret: bytes | None, picks: Mapping[str, int]) -> dict[str, Case]:
        cases = {}
        for name, index in picks.items():
            with self._blaming(name):
                cases[name] = self._drawn(secret).case(name, index)
        return cases

    def _keys_of_cases(
        self, secret: bytes | None, picks: Mapping[str, int]
    ) -> tuple[dict[str, Key], dict[str, Any]]:
        """The keys of these cases, and what was known in building them."""
        known: dict[str, Any] = self._cases(secret, picks)
        keys = {}
        for name, question in self.questions.items():
            cases = frozenset(known[pool] for pool in self.pools_of(name))
            if (name, cases) not in self._keys:
                with self._blaming(name):
                    self._keys[name, cases] = question.build(known)
            keys[name] = self._keys[name, cases]
            known[name] = keys[name].right_answer
        return keys, known

    def _rebuilt(self, name: str, student_id: str, known: Mapping[str, Any]) -> Key:
        return self._lettered(name, self.questions[name].build(known), student_id)

    def _lettered(self, name: str, key: Key, student_id: str) -> Key:
        label = personal_label(self.assignment, name, student_id if self.personal else "")
        return key.lettered(label) if isinstance(key, Choice) else key

    def _wording(self, name: str, key: Key, secret: bytes | None, picks: Mapping[str, int]) -> str:
        given = {
            pool: Case(self._drawn(secret).given(pool, index)) for pool, index in picks.items()
        }
        options = key.texts if isinstance(key, LetteredChoice) else {}
        return worded(self.questions[name].ask, given, options)

    def _drawn(self, secret: bytes | None) -> DrawnPools:
        if not secret:
            raise KeyFailure(f"{self.assignment} is personal, so it needs the course's secret.")
        if secret not in self._drawn_by_secret:
            self._drawn_by_secret[secret] = DrawnPools(
                self.assignment, self.pools, secret, self.released.cases
            )
        return self._drawn_by_secret[secret]

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        """Whatever is raised inside becomes the fault of this question or pool."""
        try:
            yield
        except KeyFailure:
            raise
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
    """Read ``keys/ASSIGNMENT.py``, and lay it over the packaged keys of an open assignment.

    Parameters
    ----------
    course_root
        The course's folder.
    assignment
        The assignment's name.
    release
        The folder of its release. Personal cases are read back from there, and not drawn again.

    Returns
    -------
    Keys

    Examples
    --------
    >>> from residlab.questions import load_keys
    >>> load_keys(".", "counts").titles["zero_raw"]
    'Raw residual of a zero'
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
    released = Released.read(release, assignment) if release else None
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
