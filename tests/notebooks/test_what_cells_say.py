"""What a cell says in place of an exhibit, and of where its definitions stand."""

import nbformat
import pytest

import pmxreport as pmx
from support import ROOT, chapter, command, write

KEYS = {"observation": "DV", "predictions": ["PRED"]}
DATA = "ID,SEX,DV,PRED\n1,0,1,2\n2,1,2,4\n3,1,3,9\n"
FILE = "notebook: diagnostics\ndata: a.csv\nobservation: DV\npredictions: [PRED]\n"


def shown(exhibits, monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: bundles.append(bundle))
    exhibits._ipython_display_()
    return "".join(bundle["text/plain"] for bundle in bundles)


@pytest.mark.parametrize(
    ("name", "exhibits", "words"),
    [
        ("errors", ["summary"], "errors is not listed under the key exhibits. Add it there"),
        ("error_trends", None, "error_trends is shown only on request. List it"),
        ("shrinkage", None, "shrinkage has nothing to show for these data"),
    ],
)
def test_a_call_that_shows_nothing_says_why(tmp_path, monkeypatch, name, exhibits, words):
    analysis = pmx.PredictionErrors(chapter(pmx.Diagnostics, tmp_path, DATA, exhibits=exhibits, **KEYS))
    assert words in shown(getattr(analysis, name)(), monkeypatch)
    assert "Error" in shown(analysis.errors(title="Error"), monkeypatch), "the remedy works"


def test_a_build_names_a_typed_call_that_shows_nothing_and_no_shipped_one(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/diagnostics.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("analysis.models()"))
    write(tmp_path, "notebooks/diagnostics.ipynb", nbformat.writes(notebook))
    write(tmp_path, "a.csv", DATA)
    done = command(
        "build", write(tmp_path, "p.yml", FILE + "exhibits: [errors]"), "--formats=none", cwd=tmp_path
    )
    [line] = done.stderr.splitlines()
    assert line.startswith(f"diagnostics.ipynb, cell {len(notebook.cells)}: models is not listed")


@pytest.mark.parametrize("name", ["observed_vs_predicted", "summary", "error_trends"])
def test_an_option_without_its_name_is_refused(tmp_path, name):
    analysis = pmx.PredictionErrors(chapter(pmx.Diagnostics, tmp_path, DATA, **KEYS))
    with pytest.raises(pmx.Refusal, match=rf"{name}\(\): give each option by its name.* It takes \w+"):
        getattr(analysis, name)("Sex")


def test_a_list_of_columns_for_the_records_is_refused(tmp_path):
    with pytest.raises(pmx.Refusal, match="give each column by itself"):
        pmx.PredictionErrors(chapter(pmx.Diagnostics, tmp_path, DATA, **KEYS)).records(["SEX"])


def test_the_definitions_say_where_each_stands(tmp_path):
    write(tmp_path, "s.yml", "subgroups: [{column: CRCL, name: Renal, cuts: [60]}, AGE]\nnames: {DV: Level}")
    path = write(tmp_path, "p.yml", FILE + "definitions_from: s.yml\nsubgroups: [Renal, SEX]")
    params = pmx.Diagnostics.from_notebook({"parameter_file": path, "unit": "mg/L"})
    assert [line for line in repr(params.replace(where="DV > 1")).splitlines() if line[0] == "#"] == [
        f"# From {path.as_posix()}",
        "# From s.yml: the subgroup Renal and the name of DV",
        "# From the notebook: unit",
        "# Changed by replace: where",
    ]
