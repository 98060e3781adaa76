"""Downloads and grade sheets as each LMS writes them, for simulated students."""

import csv
import io
import zipfile
from dataclasses import dataclass
from datetime import datetime

WHEN = datetime(2026, 10, 1, 10, 22)


@dataclass(frozen=True)
class Pupil:
    number: int
    first: str
    last: str
    login: str
    grade: str = ""  # already in the sheet

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def sis(self):
        return f"{42000 + self.number:07}"


ADA = Pupil(1, "Ada", "Quill", "aquill")
BO = Pupil(2, "Bo", "Marsh", "b_marsh")
CY = Pupil(3, "Cy", "Núñez-Vale", "cnunez")
CLASS = (ADA, BO, CY)


class Canvas:
    name = "canvas"

    def path(self, pupil, file="hw.ipynb", when=WHEN, late=False):
        name = "".join(c for c in pupil.last + pupil.first if c.isalnum() or c == "_").lower()
        upload = 10_000 * int((when - datetime(2026, 1, 1)).total_seconds() // 60) + pupil.number
        return f"{name}{'_LATE' * late}_{1100 + pupil.number}_{upload}_{file}"

    def sheet(self, pupils, points=12, titles=("Homework (7001)",), **_):
        blank = [""] * (len(titles) - 1)
        return [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles, "Final Score"],
            ["", "", "", "", "", "Manual Posting", *blank, ""],
            [
                "    Points Possible",
                "",
                "",
                "",
                "",
                *[f"{points:.2f}"] * len(titles),
                "(read only)",
            ],
            *(
                [f"{p.last}, {p.first}", str(1100 + p.number), p.sis, p.login, "A", p.grade]
                + ["3.50" for _ in blank]
                + ["85.00"]
                for p in pupils
            ),
        ]

    def grades(self, rows):
        return {row[3]: row[5] for row in rows[1:] if row[1]}


class Moodle:
    name = "moodle"

    def __init__(self, joint="/", first=500):
        self.joint, self.first = joint, first

    def path(self, pupil, file="hw.ipynb", when=WHEN, late=False):
        name = pupil.name.replace("_", " ")
        return f"{name}_{self.first + pupil.number}_assignsubmission_file{self.joint}{file}"

    def sheet(self, pupils, points=12, times=None, statuses=None, **columns):
        """Each further column, such as ``Group``, is given as its cells by login."""

        def time(pupil):
            when = (times or {}).get(pupil.login, WHEN)
            return f"{when:%A}, {when.day} {when:%B %Y, %I:%M %p}" if when else "-"

        def identity(p):
            return f"Participant {self.first + p.number}", p.name, f"{p.login}@example.org"

        header = (
            "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
            "Last modified (submission),Last modified (grade),Feedback comments"
        )
        return [
            [*header.split(","), *(title.replace("_", " ") for title in columns)],
            *(
                [
                    *identity(p),
                    (statuses or {}).get(p.login, "Submitted for grading"),
                    p.grade,
                    f"{points:.2f}",
                    "Yes",
                    time(p),
                    "-",
                    "",
                    *(cells.get(p.login, "") for cells in columns.values()),
                ]
                for p in pupils
            ),
        ]

    def grades(self, rows):
        return {row[2].partition("@")[0]: row[4] for row in rows[1:]}


class Blackboard:
    name = "blackboard"

    def path(self, pupil, file="hw.ipynb", when=WHEN, late=False):
        stem = f"Home_work_{pupil.login}_attempt_{when:%Y-%m-%d-%H-%M-%S}"
        return f"{stem}_{file}" if file else f"{stem}.txt"

    def receipt(self, pupil, when=WHEN):
        text = f"Name: {pupil.name} ({pupil.login})\nAssignment: Home_work\n"
        return {self.path(pupil, None, when): text.encode()}

    def sheet(self, pupils, points=12, **_):
        column = f"Home_work [Total Pts: {points:g} Score] |7001"
        return [
            ["Last Name", "First Name", "Username", "Student ID", column],
            *([p.last, p.first, p.login, p.sis, p.grade] for p in pupils),
        ]

    def grades(self, rows):
        return {row[2]: row[4] for row in rows[1:]}


class Brightspace:
    name = "brightspace"

    def path(self, pupil, file="hw.ipynb", when=WHEN, late=False):
        time = f"{when:%b} {when.day}, {when.year} {int(f'{when:%I}')}{when:%M %p}"
        return f"{3100 + pupil.number}-7001 - {pupil.name} - {time}/{file}"

    def sheet(self, pupils, points=12, **_):
        column = f"Homework Points Grade <Numeric MaxPoints:{points:g} Weight:10>"
        return [
            [
                "OrgDefinedId",
                "Username",
                "Last Name",
                "First Name",
                column,
                "End-of-Line Indicator",
            ],
            *([f"#{p.sis}", f"#{p.login}", p.last, p.first, p.grade, "#"] for p in pupils),
        ]

    def grades(self, rows):
        return {row[1][1:]: row[4] for row in rows[1:]}


EVERY_LMS = [Canvas(), Moodle(), Blackboard(), Brightspace()]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def write_zip(path, files):
    path.write_bytes(zipped(files))
    return path


def write_sheet(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read_sheet(path, encoding="utf-8-sig", **dialect):
    with path.open(newline="", encoding=encoding) as file:
        return list(csv.reader(file, **dialect))


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
