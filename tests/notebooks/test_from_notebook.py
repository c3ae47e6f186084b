"""How a notebook comes by its parameters: injected by papermill, or read from its file when run by hand."""

import shutil

import pytest

import pmxreport as pmx
from pmxreport.build.plan import plans, read_notebook
from pmxreport.chapters import CHAPTERS
from support import ROOT, write

INJECTED = {"data": "a.csv", "observation": "DV", "predictions": ["PRED"]}
FILE = "notebook: diagnostics\ndata: a.csv\nobservation: DV\npredictions: [PRED]\nunit: mg/L\n"


@pytest.mark.parametrize("kind", CHAPTERS)
def test_a_shipped_notebook_has_no_default_to_leak_into_a_study(kind):
    defaults = read_notebook(ROOT / "notebooks" / f"{kind}.ipynb").defaults
    assert defaults == {"parameter_file": f"../params/{kind}.yml"}


def test_injected_parameters_take_nothing_from_the_notebooks_file(tmp_path):
    variables = INJECTED | {"parameter_file": write(tmp_path, "p.yml", FILE)}
    assert pmx.Diagnostics.from_notebook(variables).unit is None


def test_run_by_hand_it_reads_its_file_and_sets_the_users_own_keys(tmp_path):
    variables = {"parameter_file": write(tmp_path, "p.yml", FILE + "dose: 200\n"), "dose": 100, "time": "TAD"}
    params = pmx.Diagnostics.from_notebook(variables)
    assert (params.unit, params.time, params.folder, variables["dose"]) == ("mg/L", "TAD", tmp_path, 200)


def test_a_key_in_both_the_cell_and_the_file_is_refused(tmp_path):
    with pytest.raises(pmx.Refusal, match="parameters cell set unit"):
        pmx.Diagnostics.from_notebook({"parameter_file": write(tmp_path, "p.yml", FILE), "unit": "ng/mL"})


def test_later_changes_of_variables_change_nothing():
    variables = INJECTED | {"subgroups": ["SEX"]}
    params = pmx.Diagnostics.from_notebook(variables)
    variables["subgroups"].append("WT")
    assert params.subgroups == ("SEX",)


@pytest.mark.parametrize(
    ("injected", "message"),
    [
        ({"subgrups": ["SEX"]}, "Did you mean subgroups"),
        ({"subgroups": [{"column": "SMOKER", "labels": {"0": False}}]}, "put them in quotes"),
    ],
)
def test_what_stock_papermill_lets_through_is_refused(injected, message):
    with pytest.raises(pmx.Refusal, match=message):
        pmx.Diagnostics.from_notebook(INJECTED | injected)


def test_a_studys_own_copy_of_a_notebook_is_the_one_that_runs(tmp_path):
    file = write(tmp_path, "params/fit.yml", FILE)
    assert plans(file)[0].chapters[0].notebook.shipped
    (tmp_path / "notebooks").mkdir()
    copy = shutil.copy(ROOT / "notebooks/diagnostics.ipynb", tmp_path / "notebooks")
    notebook = plans(file)[0].chapters[0].notebook
    assert notebook.path.samefile(copy) and not notebook.shipped


def test_a_variable_is_a_misspelt_key_if_85_percent_of_it_match():
    # With subgroups, the first shares 2 × 9 of 21 letters, and the second 2 × 8 of 19.
    keys = {"data": "a.csv", "observation": "DV", "predictions": ["PRED"]}
    with pytest.raises(pmx.Refusal, match="Did you mean subgroups"):
        pmx.Diagnostics.from_notebook(keys | {"subgroupsxyz": 1})
    assert pmx.Diagnostics.from_notebook(keys | {"subgrouxxs": 1}).observation == "DV"
