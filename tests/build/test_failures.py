"""A build that fails says why in a few lines, and leaves the last good report as it was."""

import shutil

import nbformat
import pytest

from pmxreport.build.plan import plans
from pmxreport.faults import Refusal
from support import command, files_of, own_notebook, write

KEYS = "notebook: diagnostics\ndata: {}\nobservation: DV\npredictions: [PRED]\n"
CELLS = {
    "raises": "x = 1\ny = x / 0",
    "exits": "import sys\nsys.exit(0)",
    "dies": "import os\nos._exit(1)",
    "formula": r"from IPython.display import Markdown; Markdown(r'$\alpah$')",
    "script": "from IPython.display import Javascript; Javascript('1')",
}
DATA = {"text": "DV,PRED\n1,2\nclotted,3\n", "column": "DV,PRDE\n1,2\n", "nothing": "DV,PRED\n1,\n,2\n"}


@pytest.fixture(scope="module")
def failed(tmp_path_factory, example_report):
    """One batch in which every report but one fails, each over an earlier report."""
    folder = tmp_path_factory.mktemp("failures")
    files = [own_notebook(folder, "pass", source, "'last'", name=name) for name, source in CELLS.items()]
    for name, data in DATA.items():
        write(folder, f"{name}.csv", data)
        files.append(write(folder, f"{name}.yml", KEYS.format(f"{name}.csv")))
    files.append(write(folder, "key.yml", KEYS.format("text.csv") + "subgrups: [SEX]\n"))
    for file in files:
        shutil.copytree(example_report, folder / "reports" / file.stem)
    files.append(own_notebook(folder, "import warnings; print('stray'); warnings.warn('wary')", name="good"))
    return folder / "reports", command("build", *(file.name for file in files), cwd=folder)


@pytest.mark.parametrize(
    "message",
    [
        "raises.ipynb, cell 3, line 2: ZeroDivisionError: division by zero\n    y = x / 0",
        "exits.ipynb, cell 3: SystemExit: 0",
        "dies.ipynb, cell 3: the kernel died",
        "formula.ipynb, cell 3: this cannot be typeset",
        "script.ipynb, cell 3: its output (application/javascript) cannot be put into a document",
        'text.csv, line 3, column DV: "clotted" is not a number',
        "there is no column PRED. Did you mean PRDE?",
        "nothing.csv: no record can be evaluated",
        "key.yml, line 5: subgrups is not a known key. Did you mean subgroups?",
    ],
)
def test_the_message_names_the_place_and_the_cause(failed, message):
    assert message in failed[1].stderr
    assert "Traceback" not in failed[1].stderr


def test_earlier_reports_are_untouched(failed, example_report):
    for name in [*CELLS, *DATA, "key"]:
        assert files_of(failed[0] / name) == files_of(example_report)


def test_the_partly_run_notebook_is_kept(failed):
    kept = nbformat.read(failed[0] / "raises.raises.failed.ipynb", as_version=4)
    assert [output.ename for cell in kept.cells for output in cell.get("outputs", ())] == [
        "ZeroDivisionError"
    ]


def test_failures_do_not_stop_the_rest_and_are_summed_up(failed):
    reports, done = failed
    assert done.returncode == 2 and (reports / "good/report.pdf").exists()
    assert "Built 1 of 10 reports" in done.stdout
    assert "Not built: column, dies, exits, formula, key, nothing, raises, script and text." in done.stderr
    index = (reports / "index.html").read_text(encoding="utf-8")
    assert index.count("The last build failed") == 9 and 'href="good/report.pdf"' in index


def test_prints_and_warnings_go_to_the_terminal_and_not_into_the_document(failed):
    reports, done = failed
    html = (reports / "good/report.html").read_text(encoding="utf-8")
    assert "good.ipynb, cell 2: stray" in done.stderr and "UserWarning: wary" in done.stderr
    assert "stray" not in html and "wary" not in html


def test_a_failing_cell_alone_exits_with_1(tmp_path):
    assert command("build", own_notebook(tmp_path, "1 / 0"), cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("parameters", "keys", "message"),
    [
        ("dose = 1 + 1", "", "only lines of the form `name = literal value`"),
        ("dose = 1", "doze: 2", "doze is not in the parameters cell. Did you mean dose?"),
    ],
)
def test_an_own_notebook_is_checked_before_it_runs(tmp_path, parameters, keys, message):
    own_notebook(tmp_path, parameters=parameters)
    with pytest.raises(Refusal, match=message):
        plans(write(tmp_path, "own.yml", f"notebook: own.ipynb\n{keys}"))


def test_a_notebook_without_a_parameters_cell_is_refused(tmp_path):
    file = own_notebook(tmp_path)
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("x = 1")]), tmp_path / "own.ipynb"
    )
    with pytest.raises(Refusal, match="exactly one code cell must have the tag parameters"):
        plans(file)


@pytest.mark.parametrize("given", ["pk", "pk/params/stduy.yml"])
def test_a_folder_or_a_misspelt_path_gets_the_file_that_was_meant(tmp_path, given):
    write(tmp_path, "pk/params/study.yml", "")
    write(tmp_path, "pk/params/fit.yml", "")
    with pytest.raises(Refusal, match=r"Did you mean .*params.study\.yml"):
        plans(tmp_path / given)


def test_more_cuts_than_a_subgroup_may_have_levels_are_refused(tmp_path):
    keys = KEYS.format("a.csv") + f"subgroups: [{{column: WT, cuts: {list(range(200))}}}]"
    with pytest.raises(Refusal, match="may have 200 levels"):
        plans(write(tmp_path, "fit.yml", keys))
