"""`verify` and `--qc` through the command, on a study that is built in two folders and then moved."""

import json
import re
import shutil
import zipfile

import pytest

from pmxreport.cli import main
from pmxreport.hashes import sha256, sha256_of_source
from support import ROOT, command, files_of, write

DATA = "ID,WT,DV,PRED\nAlpha-17,50,10,11\nBeta-23,62,10,9\nGamma-5,70,10,12\nDelta-8,95,10,14\n"


def write_study(folder):
    write(folder, "data/pk.csv", DATA)
    write(folder, "params/study.yml", "title: A study\nchapters: [chapters/pk.yml]\nfor_each: {cut: [60]}\n")
    write(
        folder,
        "params/chapters/pk.yml",
        """
        notebook: diagnostics
        data: ../../data/pk.csv
        subject: ID
        observation: DV
        predictions: [PRED]
        subgroups: [{column: WT, cuts: ["{cut}"]}]
        exhibits: [errors]
        """,
    )
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("first"))
    (folder / "temporary").mkdir()
    temporary = dict.fromkeys(("TMPDIR", "TEMP"), str(folder / "temporary"))
    done = command("build", "params/study.yml", "--qc", cwd=folder, env=temporary)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


@pytest.fixture
def study(built, tmp_path):
    """A copy in another place, reports and all."""
    return shutil.copytree(built, tmp_path / "moved here")


def verify(study, *more):
    done = command("verify", "reports/study-60", *more, cwd=study)
    assert done.stderr == ""
    return done.returncode, done.stdout.replace("\\", "/")


def test_a_build_elsewhere_gives_the_same_bytes(built, tmp_path):
    other = write_study(tmp_path / "an other" / "Größe")
    arguments = (other / "params" / "study.yml", "--out", other / "reports", "--qc", "--jobs", "1")
    assert command("build", *arguments, env={"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}).returncode == 0
    assert files_of(other / "reports" / "study-60") == files_of(built / "reports" / "study-60")


def test_records_are_in_the_workbook_and_nowhere_else(built):
    report = files_of(built / "reports")
    with zipfile.ZipFile(built / "reports" / "study-60" / "qc.xlsx") as archive:
        assert b"Alpha-17" in archive.read("xl/sharedStrings.xml")
    assert [name for name, content in report.items() if re.search(b"Alpha-17|records_among", content)] == []
    assert [name for name, content in report.items() if built.name.encode() + b"/" in content] == []
    assert files_of(built / "temporary") == {}


def test_a_moved_study_verifies_with_other_versions_listed_and_nothing_is_written(study):
    write(study, "reports/study-60/notes.txt", "mine")
    path = study / "reports" / "study-60" / "manifest.json"
    recorded = json.loads(path.read_bytes())
    recorded["versions"]["numpy"] = "1.0"
    path.write_text(json.dumps(recorded), encoding="utf-8")
    before = {path: path.stat().st_mtime_ns for path in study.rglob("*")}
    status, said = verify(study)
    assert status == 0
    for words in (
        "numpy: 1.0 then",
        "no part of the report: notes.txt",
        "same bytes: report.html and report.pdf",
    ):
        assert words in said
    assert {path: path.stat().st_mtime_ns for path in study.rglob("*")} == before


def test_another_library_of_the_same_version_number_is_named(study):
    earlier = shutil.copytree(study / "reports" / "study-60", study / "reports" / "earlier")
    recorded = json.loads((earlier / "manifest.json").read_bytes())
    recorded["versions"]["pmxreport source"] = "0" * 64
    write(earlier, "manifest.json", json.dumps(recorded))
    for arguments in (["verify", earlier], ["diff", earlier, "reports/study-60"]):
        done = command(*arguments, cwd=study)
        assert done.returncode == 0
        assert "pmxreport itself has changed" in done.stdout
        assert "0" * 64 in done.stdout
    assert "itself" not in command("diff", earlier, earlier, cwd=study).stdout


def test_the_hash_of_the_source_follows_its_text_and_not_the_way_it_was_installed(tmp_path):
    def hashed(name, files):
        for path, content in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_bytes(content)
        return sha256_of_source(tmp_path / name)

    source = {"a.py": b"x = 1\n", "templates/b.typ": b"one\ntwo\n"}
    checkout = hashed("checkout", source)
    windows = {path: content.replace(b"\n", b"\r\n") for path, content in source.items()}
    extras = ["template/notebooks/conftest.py", "__pycache__/a.pyc", ".ipynb_checkpoints/a.py", "._a.py"]
    assert hashed("wheel", windows | dict.fromkeys(extras, b"other")) == checkout
    assert hashed("code", source | {"a.py": b"x = 2\n"}) != checkout
    assert hashed("layout", source | {"templates/b.typ": b"one\n"}) != checkout
    assert (
        hashed("renamed", {"c.py": source["a.py"], "templates/b.typ": source["templates/b.typ"]}) != checkout
    )


def test_each_file_that_differs_is_named_and_the_numbers_are_compared(study):
    write(study, "data/pk.csv", DATA.replace(",14", ",18"))
    write(study, "reports/study-60/report.html", "edited")
    (study / "reports" / "study-60" / "qc.xlsx").unlink()
    # A copy of its own, which a build would now run in place of the shipped one.
    own = (ROOT / "notebooks" / "diagnostics.ipynb").read_text(encoding="utf-8")
    write(study, "params/notebooks/diagnostics.ipynb", own + "\n")
    status, said = verify(study)
    assert status == 1
    assert re.findall(r"(?m)^  (changed|missing): .*/(.*)$", said) == [
        ("missing", "qc.xlsx"),
        ("changed", "report.html"),
        ("changed", "diagnostics.ipynb"),
        ("changed", "pk.csv"),
    ]
    assert re.search(r"1\.50  ->  2\.50", said)


def test_numbers_that_a_rebuild_does_not_give_are_found_though_every_hash_fits(study):
    report = study / "reports" / "study-60"
    true = (report / "results.csv").read_bytes()
    false = true.replace(b"All,,,,mean_error,1.5,", b"All,,,,mean_error,0.5,")
    (report / "results.csv").write_bytes(false)
    recorded = (report / "manifest.json").read_text(encoding="utf-8")
    write(report, "manifest.json", recorded.replace(sha256(true), sha256(false)))
    status, said = verify(study)
    assert status == 1
    assert "changed: " not in said
    assert "Nothing that was recorded explains this" in said
    assert "Overall, All, mean_error  0.5  ->  1.5" in said


def test_a_report_apart_from_its_study_needs_to_be_told_where_that_is(study, capsys):
    (study / "params").rename(study / "plan")
    assert main(["verify", str(study / "reports" / "study-60")]) == 1
    assert "--params" in capsys.readouterr().out
    (study / "data" / "pk.csv").unlink()
    status, said = verify(study, "--params", "plan/study.yml")
    assert status == 1
    assert re.findall(r"(?m)^  (changed|missing): .*/(.*)$", said) == [("missing", "pk.csv")]
    assert "Rebuild: it could not be made" in said
