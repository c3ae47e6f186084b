"""A report folder is replaced whole or not at all, and what the user put there is never lost."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from pmxreport.cli import main
from pmxreport.faults import Fault, Refusal
from pmxreport.folder import manifest, staging
from pmxreport.folder.staging import make_ready, publish, recover
from support import files_of, write

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes or fork")


def report(mark, *more):
    files = {name: f"{mark} {name}".encode() for name in ("report.html", "tables/errors.html", *more)}
    record = manifest.Manifest(
        format_version=1,
        title=mark,
        parameter_file=manifest.File("study.yml", ""),
        chapters=[],
        versions={},
        outputs={name: manifest.sha256(content) for name, content in files.items()},
    )
    return files | {"manifest.json": msgspec.json.encode(record)}


def beside(folder):
    return sorted(path.name for path in folder.parent.iterdir() if path.suffix != ".lock")


@pytest.fixture(params=["one step", "two renames"])
def folder(request, tmp_path, monkeypatch):
    """A folder with the report `old` in it, on a system that can swap folders and on one that cannot."""
    if request.param == "two renames":
        monkeypatch.setattr(staging, "_exchange", lambda one, other: False)
    path = tmp_path / "reports" / "study [1]"
    assert publish(report("old", "report.docx", "qc.xlsx", "figures/curve.svg"), path) == []
    return path


def test_outputs_that_are_not_written_again_go_and_the_user_is_told(folder):
    [message] = publish(report("new"), folder)
    assert "removed the earlier qc.xlsx and report.docx" in message
    assert files_of(folder) == report("new")
    assert not (folder / "figures").exists()
    assert beside(folder) == [folder.name]


def test_own_files_and_folders_survive(folder):
    own = {"notes.txt": b"a", "figures/mine.png": b"b", "review/round 1/.comments": b"c"}
    for name, content in own.items():
        write(folder, name, content.decode())
    (folder / "empty").mkdir()
    publish(report("new"), folder)
    assert files_of(folder) == report("new") | own
    assert (folder / "empty").is_dir()


def test_own_files_are_copied_where_there_are_no_hard_links(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    write(folder, "notes.txt", "mine")
    publish(report("new"), folder)
    assert files_of(folder) == report("new") | {"notes.txt": b"mine"}


def test_each_edit_of_an_output_is_kept_under_a_name_of_its_own(folder):
    for edit, name in [("first", "report-edited.docx"), ("second", "report-edited-2.docx")]:
        write(folder, "report.docx", edit)
        messages = publish(report(edit, "report.docx"), folder)
        assert f"report.docx had been edited, and is kept as {name}." in messages[0]
    edits = {"report-edited.docx": b"first", "report-edited-2.docx": b"second"}
    assert files_of(folder) == report("second", "report.docx") | edits


def test_an_edited_output_gives_up_its_name_even_if_it_is_not_written_again(folder):
    write(folder, "report.docx", "edited")
    publish(report("new"), folder)
    assert files_of(folder) == report("new") | {"report-edited.docx": b"edited"}


def test_without_a_sound_manifest_nothing_is_removed_and_no_old_document_keeps_its_name(folder):
    write(folder, "manifest.json", "{")
    before = files_of(folder)
    publish(report("new"), folder)
    after = files_of(folder)
    assert set(after.values()) == {*before.values(), *report("new").values()}
    assert not {"report.docx", "qc.xlsx"} & set(after)


def test_an_own_file_or_folder_with_the_name_of_a_new_output_is_kept(folder):
    write(folder, "notebooks", "a file")
    write(folder, "report.pdf/scan.txt", "in a folder")
    new = report("new", "notebooks/a.ipynb", "report.pdf")
    publish(new, folder)
    assert files_of(folder) == new | {
        "notebooks-edited": b"a file",
        "report-edited.pdf/scan.txt": b"in a folder",
    }


def test_what_is_saved_just_before_the_swap_is_kept(folder, monkeypatch):
    swap = staging._swap
    write(folder, "notes.txt", "early")

    def save_then_swap(staged, real):
        write(real, "report.docx", "saved by Word")
        write(real, "late/new.txt", "late")
        swap(staged, real)

    monkeypatch.setattr(staging, "_swap", save_then_swap)
    publish(report("new", "report.docx"), folder)
    own = {"notes.txt": b"early", "report-edited.docx": b"saved by Word", "late/new.txt": b"late"}
    assert files_of(folder) == report("new", "report.docx") | own


@posix
def test_links_stay_links_and_nothing_is_written_or_removed_through_them(folder, tmp_path):
    elsewhere = write(tmp_path, "elsewhere/keep.txt", "kept").parent
    links = {"data": elsewhere, "notebooks": elsewhere, "broken": Path("nowhere"), "loop": Path()}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    publish(report("new", "notebooks/a.ipynb"), folder)
    links["notebooks-edited"] = links.pop("notebooks")
    assert {path.name: path.readlink() for path in folder.iterdir() if path.is_symlink()} == links
    assert files_of(elsewhere) == {"keep.txt": b"kept"}


@posix
def test_a_report_folder_that_is_a_link_stays_one(folder, tmp_path):
    (link := tmp_path / "link").symlink_to(folder)
    publish(report("new"), link)
    assert link.is_symlink()
    assert files_of(folder) == report("new")


@posix
def test_folders_keep_their_permissions(folder):
    write(folder, "signed/scan.txt", "mine").parent.chmod(0o500)
    folder.chmod(0o750)
    publish(report("new"), folder)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "signed")] == [0o750, 0o500]
    assert beside(folder) == [folder.name]


def test_a_full_disk_leaves_the_earlier_report_and_nothing_else(folder, monkeypatch):
    before, write_bytes = files_of(folder), Path.write_bytes

    def fill_up(path, content):
        write_bytes(path, content[:3])
        if path.name == "errors.html":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(Fault, match=r"No space left on device.*\nFree some space"):
        publish(report("new"), folder)
    assert (files_of(folder), beside(folder)) == (before, [folder.name])


@pytest.mark.parametrize("folder", ["two renames"], indirect=True)
@pytest.mark.parametrize("held", ["old", "new"])
def test_a_folder_that_windows_will_not_rename_is_left_as_it_was_or_waited_for(folder, monkeypatch, held):
    before, rename, refusals = files_of(folder), Path.rename, [4]

    def held_open(path, target):
        if refusals[0] and (path / "report.html").read_bytes().startswith(held.encode()):
            refusals[0] -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", held_open)
    monkeypatch.setattr(staging.time, "sleep", lambda _: None)
    with pytest.raises(Fault, match="open in Word"):
        publish(report("new"), folder)
    assert (files_of(folder), beside(folder)) == (before, [folder.name])
    refusals[0] = 2
    publish(report("new"), folder)
    assert files_of(folder) == report("new")


def test_builds_into_one_folder_take_turns(folder):
    write(folder, "notes.txt", "mine")
    reports = [report(f"build {i}", f"tables/{i}.html") for i in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda files: publish(files, folder), reports))
    assert files_of(folder) in [files | {"notes.txt": b"mine"} for files in reports]


# Publishes over a copy of the folder again and again, and dies one operation on a file later each time.
KILLER = """
import itertools, os, shutil, sys
from pathlib import Path
import filelock
from pmxreport.folder import staging

old, new, trials = map(Path, sys.argv[1:4])
files = {path.relative_to(new).as_posix(): path.read_bytes() for path in new.rglob("*") if path.is_file()}
if sys.argv[4] == "two renames":
    staging._exchange = lambda one, other: False
for last in itertools.count():
    folder = shutil.copytree(old, trials / str(last) / "study")
    if os.fork() == 0:
        steps = itertools.count()
        sys.addaudithook(
            lambda event, _: (event == "open" or event.startswith("os.")) and next(steps) == last and os._exit(9)
        )
        staging.publish(files, folder)
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != 9:
        break
"""


@posix
@pytest.mark.parametrize("system", ["one step", "two renames"])
def test_a_kill_at_any_step_leaves_one_whole_report(tmp_path, system):
    old, new = tmp_path / "old", tmp_path / "new"
    publish(report("old", "report.docx"), old)
    publish(report("new", "report.docx"), new)
    write(old, "review/notes.txt", "mine")
    write(old, "report.docx", "edited")
    own = {"review/notes.txt": b"mine", "report-edited.docx": b"edited"}
    whole = [files_of(old), files_of(new) | own]
    subprocess.run([sys.executable, "-c", KILLER, old, new, tmp_path / "trials", system], check=True)
    seen, put_back = set(), 0
    for trial in (tmp_path / "trials").iterdir():
        put_back += len(recover(folder := trial / "study"))
        seen.add(whole.index(files_of(folder)))
        publish(report("next"), folder)
        assert (files_of(folder), beside(folder)) == (report("next") | own, ["study"])
    assert seen == {0, 1}
    assert put_back == (0 if system == "one step" and sys.platform == "linux" else 1)


def test_a_report_that_was_set_aside_is_not_lost_if_its_folder_has_been_made_again(folder):
    before = files_of(folder)
    folder.rename(folder.with_name(f".{folder.name}.staging-0123abcd.old"))
    folder.with_name(f".{folder.name}.staging-0123abcd").mkdir()
    write(folder, "notes.txt", "mine")
    [message] = recover(folder)
    home = folder.with_name(f"{folder.name}-recovered-0123abcd")
    assert str(home) in message
    assert (files_of(home), files_of(folder)) == (before, {"notes.txt": b"mine"})


@pytest.mark.parametrize("folder", ["two renames"], indirect=True)
@pytest.mark.parametrize("name", ["build", "verify", "diff"])
def test_the_next_command_puts_a_report_back_even_if_it_then_stops(folder, tmp_path, name):
    before = files_of(folder)
    folder.rename(folder.with_name(f".{folder.name}.staging-0123abcd.old"))
    refused = write(tmp_path, f"{folder.name}.yml", "notebook: unknown")
    arguments = {"build": [refused, "--out", folder.parent], "verify": [folder], "diff": [folder, tmp_path]}
    assert main([name, *map(str, arguments[name])]) != 0
    assert files_of(folder) == before


def test_a_folder_that_must_not_be_replaced_is_refused_before_any_work(tmp_path, monkeypatch):
    parameters = write(tmp_path, "study/params/study.yml", "")
    with pytest.raises(Refusal, match=r"holds study\.yml"):
        make_ready(tmp_path / "study", [parameters])
    with pytest.raises(Refusal, match="is a file"):
        make_ready(parameters, [])
    write(tmp_path, "later/manifest.json", '{"format_version": 2}')
    with pytest.raises(Refusal, match="format version 2"):
        make_ready(tmp_path / "later", [])
    monkeypatch.chdir(parameters.parent)
    with pytest.raises(Refusal, match="from inside"):
        make_ready(tmp_path / "study", [])
