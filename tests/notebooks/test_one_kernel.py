"""A notebook that is run again and again in one kernel, as in JupyterLab."""

import nbformat
import papermill
import pytest
from nbclient import NotebookClient

import pmxreport as pmx
from pmxreport.build.plan import plans
from support import write

FILE = "notebook: diagnostics\ndata: a.csv\nobservation: DV\npredictions: [PRED]\nunit: mg/L\n"
CELL = 'parameter_file = "p.yml"\ndata = None\ntitle = None\nunit = None\n'
SETUP = """import pmxreport as pmx

params = pmx.Diagnostics.from_notebook(globals())
analysis = pmx.PredictionErrors(params)"""
MEAN = 'analysis.errors().value("mean_error")'
"""The errors are 1, 2 and 6."""


@pytest.fixture(scope="module")
def kernel():
    client = NotebookClient(nbformat.v4.new_notebook(), kernel_name="python3", allow_errors=True)
    client.reset_execution_trackers()
    with client.setup_kernel():
        yield client


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "a.csv", "ID,DV,PRED\n1,1,2\n2,2,4\n3,3,9\n")
    write(tmp_path, "p.yml", FILE)
    return tmp_path


@pytest.fixture
def run(kernel, folder):
    """Runs cells, and gives the text that the last one shows. An error in an earlier one fails the test."""

    def run(*sources):
        kernel.nb.cells = [nbformat.v4.new_code_cell(source) for source in sources]
        *others, last = (kernel.execute_cell(cell, i).outputs for i, cell in enumerate(kernel.nb.cells))
        assert [output.evalue for outputs in others for output in outputs if "evalue" in output] == []
        return "".join(out.get("evalue") or out.get("text") or out.data["text/plain"] for out in last)

    run(f"import os; os.chdir({str(folder)!r}); get_ipython().reset()")
    return run


def notebook(folder, name, cell, *later):
    cells = [nbformat.v4.new_code_cell(cell, metadata={"tags": ["parameters"]})]
    cells += map(nbformat.v4.new_code_cell, [SETUP, *later])
    return write(folder, name, nbformat.writes(nbformat.v4.new_notebook(cells=cells)))


@pytest.mark.parametrize("again", [(CELL, SETUP), (SETUP,)], ids=["all", "setup alone"])
def test_variables_of_later_cells_are_no_parameters(run, again):
    later = ["errors = analysis.errors()", "data = analysis.records()\nimport time", 'title = "Mine"']
    run(CELL, SETUP, *later, 'where = "DV > 1"\nsubgroup = "ID"', "pass")
    assert (
        run(*again, f"{MEAN}, params.title, title") == f"(3.0, None, {None if CELL in again else 'Mine'!r})"
    )


def test_variables_above_the_parameters_cell_are_no_parameters_as_in_a_build(run):
    assert run('import time\nwhere = "DV > 1"', CELL, SETUP, MEAN) == "3.0"


def test_an_edited_parameters_cell_counts_as_it_now_stands(run):
    assert run(CELL + 'where = "DV > 1"', SETUP, MEAN) == "4.0"
    assert run("where = 0", SETUP, MEAN) == "4.0"
    assert "Did you mean where?" in run(CELL + 'wher = "DV > 1"', SETUP)
    assert run(CELL, SETUP, MEAN) == "3.0"


def test_a_calculation_in_the_parameters_cell_counts_on_a_later_run(run):
    assert run(CELL, SETUP, CELL + 'where = "DV > " + str(1)', SETUP, MEAN) == "4.0"


def test_a_setup_cell_that_fails_before_its_parameters_leaves_no_numbers(run):
    assert "division by zero" in run(CELL, SETUP, f"1 / 0\n{SETUP}")
    assert "previous numbers" in run(MEAN)
    assert "division by zero" in run(SETUP, "1 / 0")
    assert run(MEAN) == "3.0"


def test_a_key_that_is_computed_above_the_setup_counts_on_every_run(run):
    for least, mean in [(1, "4.0"), (2, "6.0")]:
        assert run(CELL + f"least = {least}", 'where = f"DV > {least}"', SETUP, MEAN) == mean
    assert run(f'where = "DV < 3"\n{SETUP}', MEAN) == "1.5"


@pytest.mark.parametrize("fault", [FILE + "scale: cubic\n", FILE.replace("DV", "CONC")], ids=["key", "data"])
@pytest.mark.parametrize("setup", [[SETUP], SETUP.rsplit("\n", 1)], ids=["one cell", "two cells"])
def test_after_a_refusal_no_cell_shows_the_previous_numbers(run, folder, fault, setup):
    run(CELL, *setup, "errors, records = analysis.errors(), analysis.records()", "pass")
    write(folder, "p.yml", fault)
    refusals = "".join(map(run, setup))
    assert "cubic" in refusals or "CONC" in refusals
    for cell in [
        *("analysis.summary()", "analysis.records()", "errors", "errors[0]", "errors.numbers"),
        *('pmx.table(records, "T")', 'pmx.text("{n}", n=len(records))'),
    ]:
        shown = run(cell)
        assert "previous numbers" in shown and "3.00" not in shown, cell
    write(folder, "p.yml", FILE + "where: DV > 1\n")
    assert run(*setup, MEAN) == "4.0"


@pytest.mark.parametrize(("key", "value"), [("unit", "ng/mL"), ("data", "b.csv")])
def test_run_all_and_a_build_refuse_a_typed_value_that_the_file_contradicts(run, folder, key, value):
    cell = f"{CELL}{key} = {value!r}"
    assert f"set {key} differently" in run(cell, SETUP)
    notebook(folder, "notebooks/diagnostics.ipynb", cell)
    with pytest.raises(pmx.Refusal, match=f"set {key} differently"):
        plans(folder / "p.yml")


def test_a_typed_value_that_the_file_repeats_or_lacks_counts_in_both(run, folder):
    cell = CELL + 'predictions = "PRED"\nwhere = "DV > 1"'
    assert run(cell, SETUP, MEAN) == "4.0"
    notebook(folder, "notebooks/diagnostics.ipynb", cell)
    assert plans(folder / "p.yml")[0].chapters[0].params.where == "DV > 1"


def test_the_file_overrides_the_defaults_of_an_own_notebook_in_both(run, folder):
    cell = CELL + 'unit = "ng/mL"'
    write(folder, "p.yml", FILE.replace("diagnostics", "own.ipynb"))
    assert "sets unit, in place of" in run(cell, SETUP)
    assert run("params.unit") == "'mg/L'"
    notebook(folder, "own.ipynb", cell)
    assert plans(folder / "p.yml")[0].chapters[0].params.unit == "mg/L"


def test_a_build_refuses_a_misspelt_key_in_the_cell_but_not_a_variable_that_is_used(folder):
    notebook(folder, "notebooks/diagnostics.ipynb", CELL + "times = [1]", "print(times)")
    assert plans(folder / "p.yml")[0].chapters[0].parameters["times"] == [1]
    notebook(folder, "notebooks/diagnostics.ipynb", CELL + 'subgroup = ["ID"]')
    with pytest.raises(pmx.Refusal, match="parameters cell: subgroup is not a known parameter"):
        plans(folder / "p.yml")


@pytest.mark.parametrize(
    ("typed", "injected", "message"),
    [("", {"subgrups": ["ID"]}, "Did you mean subgroups"), ('unit = "g"', {}, "set unit differently")],
)
def test_stock_papermill_is_refused_alike(folder, typed, injected, message):
    path = notebook(folder, "n.ipynb", CELL + typed)
    keys = {
        "notebook": "diagnostics",
        "data": "a.csv",
        "observation": "DV",
        "predictions": "PRED",
        "unit": "mg",
    }
    with pytest.raises(papermill.PapermillExecutionError, match=message):
        papermill.execute_notebook(
            path, None, keys | injected, kernel_name="python3", language="python", progress_bar=False
        )
