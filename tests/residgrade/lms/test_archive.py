import os
import stat
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residgrade.lms.inbound.archive import Entry, open_archive
from residgrade.lms.inbound.layout import SentFile, lay_out
from residlab.errors import InputError
from support.lms import ADA, BO, CLASS, CY, Canvas, Moodle, write_zip, zipped

canvas, moodle = Canvas(), Moodle()


@pytest.mark.parametrize(
    "name", ["../x.ipynb", "/x.ipynb", "C:\\x.ipynb", moodle.path(BO, "..\\..\\x.ipynb")]
)
def test_a_path_that_leaves_the_folder_is_refused(desk, name):
    report = desk.take({moodle.path(ADA): b"ada", name: b"out"})
    assert list(desk.submitted().values()) == [b"ada"]
    assert [reason for _, reason in report.left_out] == ["refused: its path leaves the folder"]


def test_a_link_in_a_zip_is_refused_and_its_student_is_not_missing(desk):
    link = zipfile.ZipInfo(canvas.path(ADA))
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    report = desk.take({link: b"../../../source/hw/hw.ipynb"}, canvas.sheet(CLASS))
    assert report.left_out == [(link.filename, "refused: it is a link")]
    assert (desk.submitted(), desk.course.submitters("hw")) == ({}, ["aquill"])


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_and_pipes_in_a_folder_are_refused(desk, tmp_path):
    folder = tmp_path / "plain" / "aquill"
    folder.mkdir(parents=True)
    (folder / "hw.ipynb").symlink_to(desk.course.source("hw") / "hw.ipynb")
    (folder / "keys").symlink_to(desk.course.source("hw"))
    os.mkfifo(folder / "pipe")
    assert len(desk.take(folder.parent).left_out) == 3
    assert desk.submitted() == {}


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_FILES", 2, "2 files"),
        ("MAX_TOTAL_BYTES", 10**6, "GB"),
        ("MAX_FILE_BYTES", 10**6, "100 times"),
    ],
)
def test_an_archive_past_a_limit_is_refused(desk, monkeypatch, limit, value, cause):
    monkeypatch.setattr(f"residgrade.lms.inbound.archive.{limit}", value)
    with pytest.raises(InputError, match=cause):
        desk.take({canvas.path(pupil): bytes(900_000) for pupil in CLASS})
    assert desk.submitted() == {}


def test_one_huge_file_does_not_stop_the_class(desk, monkeypatch):
    monkeypatch.setattr("residgrade.lms.inbound.archive.MAX_FILE_BYTES", 10**6)
    report = desk.take({canvas.path(ADA): b"ada", canvas.path(ADA, "big.csv"): bytes(10**6 + 1)})
    assert list(desk.submitted().values()) == [b"ada"]
    assert "limit of 1 MB" in report.left_out[0][1]


def test_a_damaged_download_is_named_and_replaces_nothing(desk, tmp_path):
    desk.take({canvas.path(ADA): b"ada"}, canvas.sheet(CLASS))
    good = zipped({canvas.path(ADA): bytes(range(256))})
    for content, cause in [
        (good[:-30], "did not finish"),
        (good[:200] + b"xx" + good[202:], "damaged"),
    ]:
        (tmp_path / "bad.zip").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            desk.take(tmp_path / "bad.zip")
    assert desk.work() == {"aquill": b"ada"}


@pytest.mark.parametrize(
    "spelling", ["Nu\u0301n\u0303ez".encode(), "Núñez".encode(), "Núñez".encode("cp437")]
)
def test_accents_survive_a_zip_that_does_not_state_its_encoding(tmp_path, spelling):
    stand_in = "Z" * len(spelling)
    (tmp_path / "a.zip").write_bytes(zipped({stand_in: b""}).replace(stand_in.encode(), spelling))
    with open_archive(tmp_path / "a.zip") as archive:
        assert list(archive.entries) == ["Núñez"]


def test_a_name_that_is_in_the_zip_twice_loses_neither_file(desk, tmp_path):
    path = write_zip(tmp_path / "a.zip", {moodle.path(CY): b"one"})
    with zipfile.ZipFile(path, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr(moodle.path(CY), b"two")
    desk.take(path)
    assert sorted(desk.submitted().values()) == [b"one", b"two"]


parts = st.sampled_from(
    [
        "a",
        "A",
        "é",
        "e",
        "a.",
        "...",
        " ",
        "CON",
        "nul.txt",
        "a?",
        "x" * 300,
        "late.txt",
        "hw.ipynb",
    ]
)


@given(st.lists(st.lists(parts, min_size=1, max_size=3).map("/".join), unique=True, max_size=8))
def test_every_file_gets_a_name_of_its_own_on_every_platform(paths):
    work = lay_out([SentFile(path, path, Entry(1, path.encode)) for path in paths], ["hw.ipynb"])
    assert sorted(work.files.values()) == sorted(path.encode() for path in paths)
    names = [name.lower() for name in work.files]
    assert len(set(names)) == len(names)
    assert not any(other.startswith(f"{name}/") for name in names for other in names)
    assert "late.txt" not in [name.partition("/")[0] for name in names]
    for part in "/".join(names).split("/") if names else []:
        assert part and part[-1] not in ". " and "?" not in part and len(part.encode()) < 255
        assert part.partition(".")[0] not in ("con", "nul")


def test_a_date_with_two_readings_is_refused(desk):
    rows = moodle.sheet(CLASS)
    rows[2][7] = "10/1/2026 10:22"
    with pytest.raises(InputError, match=r"line 3, column 'Last modified \(submission\)'"):
        desk.take({moodle.path(ADA): b""}, rows)
    rows[3][7] = "10/13/2026 9:00"  # which shows that the sheet has the month first
    (bo,) = desk.take({moodle.path(BO): b""}, rows).students
    assert bo.time == "2026-10-01T14:22:00+00:00"
