import re
import subprocess
import sys

from pmxreport.cli import main
from support import ROOT, files_of, own_notebook, write

DATA = "ID,MDV,WT,DV,PRED\n1,1,50,0,0\n1,0,50,2,3\n2,0,80,4,\n3,0,90,4,5\n"
PARAMS = "notebook: diagnostics\ndata: data.csv\nobservation: DV\npredictions: [PRED]\n"


def test_check_shows_files_ledger_and_groups_and_writes_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "data.csv", DATA)
    write(tmp_path, "a.yml", PARAMS + "subgroups: [{column: WT, cuts: [70]}]")
    before = files_of(tmp_path)
    assert main(["check", "a.yml"]) == 0
    shown = capsys.readouterr().out
    for line in (
        r"Read data\.csv .*",
        r"Read +4",
        r".*\(MDV not 0\) +1",
        r"Evaluated for PRED +2",
        r"≥70 +2",
    ):
        assert re.search(f"^{line}$", shown, re.MULTILINE), line
    assert files_of(tmp_path) == before


def test_check_goes_on_after_a_refusal(tmp_path, capsys):
    write(tmp_path, "data.csv", DATA)
    paths = [
        write(tmp_path, "a.yml", PARAMS + "subjet: ID\nblock: 0"),
        write(tmp_path, "b.yml", PARAMS + "subgroups: [SEX, AGE]"),
        write(tmp_path, "c.yml", PARAMS),
        own_notebook(tmp_path, "1 + 1"),
    ]
    assert main(["check", *map(str, paths)]) == 2
    shown, faults = capsys.readouterr()
    for part, line in zip(["subjet", "block", "SEX", "AGE"], faults.splitlines(), strict=True):
        assert part in line
    assert "Evaluated" in shown and "no ledger" in shown


def test_check_loads_no_kernel_or_plots():
    code = (
        "import sys; from pmxreport.cli import main; assert main(['check', sys.argv[1]]) == 0; "
        "assert not {'matplotlib', 'papermill', 'nbconvert', 'ipykernel'} & set(sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, ROOT / "params" / "study.yml"], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(b"\nGroups") >= 2
