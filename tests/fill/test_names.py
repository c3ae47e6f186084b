"""An exhibit's name follows from its call, and a document that has an earlier name goes on filling."""

import re

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from fill.writing import body, fill, find, lines, written
from pmxreport.export.pandoc import nodes
from support import command, document_of, write

SEX, BOTH = ["SEX"], ["SEX", "ARM"]


def samples():
    """Simulated, but for PRED, which is 2 too high in women and 1 too low in men."""
    random, ids = np.random.default_rng(1), np.repeat(np.arange(24), 4)
    data = pd.DataFrame({"ID": ids, "SEX": np.where(ids % 2, "F", "M"), "ARM": np.where(ids < 12, "A", "B")})
    data["DV"], data["KIND"] = random.integers(5, 15, ids.size), np.tile(["plasma", "urine"], 48)
    data["PRED"] = data.DV + np.where(ids % 2, 2, -1)
    return data.assign(B=random.uniform(5, 15, ids.size), C=random.uniform(5, 15, ids.size))


def analyse(data=None, **keys):
    usual = {"subject": "ID", "observation": "DV", "predictions": ["PRED"], "metrics": ["rmse"]}
    data = samples() if data is None else data
    return pmx.PredictionErrors(pmx.Diagnostics.from_values(data=data, **usual | keys))


def names(exhibits):
    return [exhibit.block.name for exhibit in exhibits]


@pytest.mark.parametrize("subgroups", [[], SEX, BOTH])
def test_the_number_of_subgroups_changes_no_name(subgroups):
    analysis = analyse(subgroups=subgroups)
    assert names(analysis.errors() + analysis.error_intervals(title="All")) == ["errors", "error-intervals"]
    if subgroups:
        assert names(analysis.errors(by="SEX") + analysis.errors(by="SEX", name="mine")) == [
            "errors-sex",
            "mine",
        ]


@pytest.mark.parametrize("predictions", [["PRED", "B"], ["PRED", "B", "C"]])
def test_the_number_of_predictions_changes_no_name(predictions):
    analysis = analyse(predictions=predictions)
    assert names(analysis.errors() + analysis.comparisons()) == ["errors", "comparisons-against-pred"]


@pytest.mark.parametrize("kinds", [["plasma"], ["plasma", "urine"]])
def test_the_number_of_endpoints_changes_no_name(kinds):
    analysis = analyse(samples().query("KIND in @kinds"), endpoint="KIND", subgroups=SEX)
    assert names(analysis.errors()) == [f"errors-{kind}" for kind in kinds]
    assert names(analysis.errors(name="mine")) == [f"mine-{kind}" for kind in kinds]


@pytest.mark.parametrize("metrics", [["rmse"], ["mean_error", "mae", "rmse", "mpe", "mape", "f30"]])
def test_splitting_a_table_does_not_rename_the_next(metrics):
    analysis = analyse(metrics=metrics)
    document = document_of(analysis.errors(), analysis.errors(metrics="mpe", title="Second"))
    assert [each.anchor for each in document.exhibits if each.exhibit.title == "Second"] == ["own-errors-2"]


def test_a_link_with_an_earlier_name_leads_to_the_table_that_had_it():
    main = analyse(subgroups=BOTH)
    other = pmx.PredictionErrors(main.params.replace(where="ID > 3", subgroups=SEX))
    document = document_of(main.errors(), other.errors(), "[Table](#errors-sex) [Table](#errors)")
    links = [node["c"][2][0] for part in document.prose for node in nodes(part.blocks) if node["t"] == "Link"]
    assert links == ["#own-errors-2", "#own-errors"]


def built(folder, name, subgroups, exhibit):
    (folder / name).mkdir()
    samples().to_csv(folder / name / "data.csv", index=False)
    keys = "notebook: diagnostics\ndata: data.csv\nsubject: ID\nobservation: DV\npredictions: [PRED]\n"
    file = write(folder / name, "pk.yml", f"{keys}subgroups: {subgroups}\nexhibits: [{exhibit}]")
    done = command("build", file, "--out", folder / name / "out", "--formats=none")
    assert done.returncode == 0, done.stderr
    return folder / name / "out/pk"


def test_a_document_with_an_earlier_name_goes_on_filling_and_then_survives_a_second_subgroup(tmp_path):
    document = written(tmp_path / "a.docx", "{{pk-errors-sex: rmse; SEX = F}}", "{{pk-errors-sex}}")
    # A call that chooses its one subgroup is still named as every table of one subgroup once was.
    assert fill(document, built(tmp_path, "earlier", SEX, "{errors: {by: SEX}}")) == 0
    bookmarks = set(find(body(document), "//w:bookmarkStart/@w:name"))
    for report in built(tmp_path, "one", SEX, "errors"), built(tmp_path, "two", BOTH, "errors"):
        assert (fill(document, report), fill(document, report, "--check")) == (0, 0)
        assert lines(document)[0] == "2.00"
        assert re.findall(r"File: ([\w-]+)", " ".join(lines(document))) == ["pk-errors"]
    assert bookmarks and bookmarks <= set(find(body(document), "//w:bookmarkStart/@w:name"))
