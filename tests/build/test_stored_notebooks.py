"""The notebooks that a build stores hold what the report shows, and no record besides."""

import nbformat
import pytest

from support import command, files_of, own_notebook, write

SECRET = "Alpha-17"
CELLS = [
    """
    import warnings
    import pandas as pd
    import pmxreport as pmx
    from IPython.display import HTML, Markdown, display
    records = pd.read_csv("data.csv")
    who = records.ID[0]
    """,
    "display(records, pmx.table(records, 'Listing')); print('hidden', who)",
    "print('printed', who); warnings.warn(f'warned {who}')",
    "[who]",
    "display({'text/markdown': 'A **summary**.', 'text/plain': who, 'text/html': who}, raw=True, metadata={'a': who})",
    'HTML(f\'<p title="{who}">Two subjects</p><script>rows = "{who}"</script><!-- {who} -->\')',
    "records[['DV']].describe()",
    "pmx.table({'Mean': [records.DV.mean()]}, 'Shown')",
    "import ipywidgets; unseen = ipywidgets.Label(who)",
]
FAILING = [
    "display(ipywidgets.HTML(who)); display({'application/json': {'id': who}}, raw=True)",
    "try:\n    {}[who]\nexcept KeyError as error:\n    raise ValueError(f'no {who}') from error",
    "'never run'",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    write(folder, "data.csv", f"ID,DV\n{SECRET},10\nBeta-23,13\n")
    for name, cells in {"good": CELLS, "bad": CELLS + FAILING}.items():
        own_notebook(folder, *cells, name=name)
        notebook = nbformat.read(folder / f"{name}.ipynb", as_version=4)
        notebook.cells[2].metadata.tags = ["hide"]
        notebook.cells[-1].outputs = [
            nbformat.v4.new_output("display_data", {"text/html": SECRET})
        ]  # from Jupyter
        nbformat.write(notebook, folder / f"{name}.ipynb")
    return folder, command("build", "good.yml", "bad.yml", "--formats=html", cwd=folder)


def test_no_file_under_reports_has_a_record_that_the_report_does_not_show(built):
    files = files_of(built[0] / "reports")
    assert {"good/notebooks/good.ipynb", "bad.bad.failed.ipynb"} <= set(files)
    assert [name for name, content in files.items() if SECRET.encode() in content] == []


def test_prints_warnings_bare_values_and_errors_reach_the_terminal(built):
    said = built[1].stderr
    for name in ("good", "bad"):
        assert f"{name}.ipynb, cell 3: hidden {SECRET}" in said
        assert f"{name}.ipynb, cell 4: printed {SECRET}" in said
    assert said.count(f"UserWarning: warned {SECRET}") == 2
    assert f"cell 5: left out of the report: ['{SECRET}']" in said
    assert f"bad.ipynb, cell 12, line 4: ValueError: no {SECRET}" in said


@pytest.mark.parametrize("name", ["good/notebooks/good.ipynb", "bad.bad.failed.ipynb"])
def test_what_the_report_shows_is_still_in_a_valid_notebook(built, name):
    path = built[0] / "reports" / name
    nbformat.validate(nbformat.read(path, as_version=4))
    for shown in ("A **summary**.", "<p>Two subjects</p>", "<td>11.50000</td>", "Mean"):
        assert shown in path.read_text(encoding="utf-8")


def test_a_failed_notebook_keeps_the_place_of_its_error(built):
    notebook = nbformat.read(built[0] / "reports/bad.bad.failed.ipynb", as_version=4)
    [error] = notebook.cells[-2].outputs
    assert error.traceback[-2].endswith("], line 4") and error.traceback[-1] == "ValueError"


def test_the_report_verifies_and_a_change_of_what_it_shows_is_found(built):
    assert command("verify", "reports/good", cwd=built[0]).returncode == 0
    write(built[0], "data.csv", f"ID,DV\n{SECRET},10\nBeta-23,15\n")
    done = command("verify", "reports/good", cwd=built[0])
    assert done.returncode == 1 and "max 13.00000  ->  max 15.000000" in done.stdout
