"""The writer's file is replaced whole or not at all, and only from a report that is as it was built."""

import errno
import os
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest

from documents.test_text import plot, write_font
from fill.writing import fill, lines, parts, report, risks, written
from pmxreport.cli import main
from pmxreport.faults import Refusal
from pmxreport.fill import package
from pmxreport.folder.manifest import File, sha256_of
from support import command, files_of


@pytest.fixture
def study(tmp_path):
    return report(tmp_path / "os", risks())


@pytest.fixture
def document(tmp_path):
    return written(tmp_path / "my report.docx", "{{os-risks: risk; F}}")


def assert_refused(document, study, capsys, said, *options, status=2):
    before = files_of(document.parent)
    assert fill(document, study, *options) == status
    assert said in capsys.readouterr().err and files_of(document.parent) == before


def rezip(path, changes):
    content = parts(path) | changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name in content:
            file.writestr(name, content[name])


def test_each_previous_version_is_kept(document, study, tmp_path):
    versions = []
    for folder in study, report(tmp_path / "new", risks(0.315)):
        versions.append(document.read_bytes())
        assert fill(document, folder) == 0
    assert [(tmp_path / f"my report.previous-{n}.docx").read_bytes() for n in (1, 2)] == versions


def test_check_writes_nothing_and_out_leaves_the_document(document, study, tmp_path):
    (tmp_path / "out.docx").write_bytes(b"Someone's work")
    before = files_of(tmp_path)
    done = command("fill", document, study, "--check")
    assert (
        (done.returncode, done.stderr) == (1, "")
        and "->  28.5" in done.stdout
        and files_of(tmp_path) == before
    )
    assert fill(document, study, "--out", tmp_path / "out.docx") == 0
    assert document.read_bytes() == before[document.name] and lines(tmp_path / "out.docx") == ["28.5"]
    assert (tmp_path / "out.previous-1.docx").read_bytes() == b"Someone's work"


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_a_link_stays_a_link_and_a_private_file_private(document, study, tmp_path):
    document.chmod(0o600)
    (link := tmp_path / "link.docx").symlink_to(document)
    assert fill(link, study) == 0
    assert link.is_symlink() and lines(document) == ["28.5"]
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("my report*")] == [0o600] * 2


@pytest.mark.parametrize("lock", ["~$ report.docx", ".~lock.my report.docx#"])
def test_a_document_that_is_open_is_refused_but_can_be_checked(document, study, capsys, lock):
    document.with_name(lock).touch()
    assert_refused(document, study, capsys, "Save and close it")
    assert fill(document, study, "--check") == 1


def test_a_read_only_document_is_refused(document, study, capsys):
    document.chmod(0o444)
    assert_refused(document, study, capsys, "read-only")


@pytest.mark.parametrize(("owner", "name"), [(os, "fsync"), (Path, "replace")])
def test_a_failed_write_leaves_everything_as_it_was(document, study, capsys, monkeypatch, owner, name):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(owner, name, fail)
    assert_refused(document, study, capsys, "(No space left), and is as it was", status=1)


def test_a_document_that_is_saved_meanwhile_is_left(document, study, capsys, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: document.write_bytes(b"Newer"))
    assert fill(document, study) == 2
    assert "meanwhile" in capsys.readouterr().err and document.read_bytes() == b"Newer"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
        (b"%PDF-1.7", "not a Word document"),
        (b"", "not a Word document"),
        ({"word/document.xml": b"<a"}, "word/document.xml cannot be read"),
        ({"word/document.xml": b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}, "cannot be read"),
        ({"word/document.xml": b"<workbook/>"}, "not a Word document"),
        ({"_xmlsignatures/sig1.xml": b"<a/>"}, "digitally signed"),
        ({"word/media/film.bin": bytes(3_000_000)}, "unpacks to more than 2 MB,"),
        ({"word/document.xml": b" " * 1_000_001}, "more than 1 MB of text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_filled_gets_a_clear_message(
    document, study, capsys, monkeypatch, content, said
):
    monkeypatch.setattr(package, "MOST_BYTES", 2_000_000)
    monkeypatch.setattr(package, "MOST_TEXT", 1_000_000)
    if isinstance(content, dict):
        rezip(document, content)
    else:
        document.write_bytes(content)
    assert_refused(document, study, capsys, said)


def test_a_document_without_marks_does_not_pass_a_check(tmp_path, study, capsys):
    assert_refused(written(tmp_path / "a.docx", "Text."), study, capsys, "has no marks", "--check")


def test_a_report_that_was_altered_is_refused(document, study, capsys):
    notebook = study / "notebooks/os.ipynb"
    notebook.write_bytes(notebook.read_bytes().replace(b"28.5", b"28.4"))
    assert_refused(document, study, capsys, "os.ipynb (changed)")
    notebook.unlink()
    assert_refused(document, study, capsys, "os.ipynb (missing)")


def test_no_file_of_the_report_is_written_over(document, study, capsys):
    assert_refused(document, study, capsys, "part of the report", "--out", study / "manifest.json")


def test_figures_are_drawn_with_the_studys_font_while_that_is_unchanged(tmp_path, capsys):
    (folder := tmp_path / "os").mkdir()
    write_font(font := folder / "extra.ttf", "体重")
    report(folder, plot("体重"), front_matter={"font": font.name}, inputs=[File(font.name, sha256_of(font))])
    assert main(["marks", str(folder)]) == 0
    document = written(tmp_path / "a.docx", capsys.readouterr().out.split()[0])
    assert fill(document, folder, "--out", tmp_path / "b.docx") == 0
    write_font(font, "体重年")
    assert_refused(document, folder, capsys, "extra.ttf (changed)")
    font.unlink()
    assert_refused(document, folder, capsys, "characters that its fonts lack")


@pytest.mark.parametrize(("spare", "status"), [(0, 1), (-1, 2)])
def test_a_document_may_unpack_to_exactly_the_limit(document, study, monkeypatch, spare, status):
    monkeypatch.setattr(package, "MOST_BYTES", sum(map(len, parts(document).values())) + spare)
    assert fill(document, study, "--check") == status


@pytest.mark.parametrize(("spare", "refused"), [(0, False), (-1, True)])
def test_its_text_may_come_to_exactly_the_limit(document, monkeypatch, spare, refused):
    read = ["_rels/.rels", "word/_rels/document.xml.rels", "word/document.xml", "word/styles.xml"]
    monkeypatch.setattr(package, "MOST_TEXT", sum(len(parts(document)[name]) for name in read) + spare)
    with pytest.raises(Refusal, match="of text") if refused else nullcontext():
        package.Package(document)
