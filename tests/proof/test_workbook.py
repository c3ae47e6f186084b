"""LibreOffice recalculates `qc.xlsx` to the reported values, and notices when they are wrong."""

import csv
import io
import shutil
import subprocess
import zipfile

import msgspec
import numpy as np
import openpyxl
import pytest

import pmxreport as pmx
from pmxreport.document import blocks
from pmxreport.exhibits.analysis import records_among as collect
from pmxreport.export.results import key_of, values_of
from pmxreport.export.workbook import workbook
from support import chapter

LABELS = ["<script>", "=1+1", "$x$", '#read("a")', "a_b*c", "Größe ≥ 5 µg", "a_b?c", "<r>x</r>", "{n}"]
ALL_MEANS = ["mean_error", "mae", "rmse", "mpe", "mape", "rrmse"]


def text_of(header, rows):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])
    return file.getvalue()


def measured(folder, **keys):
    """Simulated, unsorted, with values on the cut and missing, zero and negative values, and one wild subject."""
    random = np.random.default_rng(1)
    rows = []
    for i in random.permutation(96):
        observed, predicted = random.normal(2, 1.2, 2).round(2)
        weight = ["", 50, 60, 75, 90][i % 24 % 5]
        rows.append([f"S{i % 24}", weight, LABELS[i % 9], observed * (i != 3), predicted + 30 * (i == 7)])
    rows += [["S1", 50, "$x$", 1.5, 1.8], ["S1", 50, "$x$", 2, ""]]  # exactly 20% off; not evaluated
    subgroups = [{"column": "WT", "cuts": [60, 200], "closed": keys.pop("closed", "left")}, "ARM"]
    keys = {"subject": "ID", "observation": "DV", "predictions": ["PRED"], "subgroups": subgroups} | keys
    analysis = pmx.PredictionErrors(
        chapter(pmx.Diagnostics, folder, text_of("ID WT ARM DV PRED", rows), **keys)
    )
    return analysis, analysis.errors()


def skewed(folder):
    """Enough subjects for the skewness that one of them brings to exceed the least that is allowed for."""
    rows = [[i, 10, 21 if i == 40 else 11] for i in range(100)]
    keys = {"subject": "ID", "observation": "DV", "predictions": ["PRED"], "metrics": ALL_MEANS}
    analysis = pmx.PredictionErrors(chapter(pmx.Diagnostics, folder, text_of("ID DV PRED", rows), **keys))
    return analysis, analysis.errors()


def at_the_edges(folder):
    """Groups of two and of three subjects, the fewest for an interval, with errors at 20% and 30% and just above."""
    rows = [[i, "AB"[i // 2 > 0], 100, value] for i, value in enumerate([120, 120.05, 130, 130.05, 95])]
    keys = {"subject": "ID", "observation": "DV", "predictions": ["PRED"], "subgroups": ["ARM"]}
    keys["metrics"] = ["mean_error", "mdpe", "f20", "f30"]
    analysis = pmx.PredictionErrors(chapter(pmx.Diagnostics, folder, text_of("ID ARM DV PRED", rows), **keys))
    return analysis, analysis.errors()


def followed(folder, rows, **keys):
    keys |= {"subject": "id", "event": "status", "event_codes": [1], "predictions": ["p"]}
    keys = {"time": "t", "predicts": "risk", "validation": "external", "subgroups": ["arm"]} | keys
    analysis = pmx.RiskCalibration(
        chapter(pmx.Calibration, folder, text_of("id s t status arm p", rows), **keys)
    )
    return analysis, analysis.calibration()


def by_hand(folder):
    # In A, events at 2, 3 and 5 with 5, 4 and 2 at risk. B ends censored, C has only events and D has none.
    outcomes = {
        "A": [(5, 1), (3, 0), (8, 0), (2, 1), (3, 1)],
        "B": [(1, 1), (4, 0)],
        "C": [(6, 1)],
        "D": [(6, 0), (7, 1)],
    }
    rows = [[f"{arm}{i}", 0, *each, arm, 0.5] for arm in outcomes for i, each in enumerate(outcomes[arm])]
    return followed(folder, rows, horizon=6)


def binary(folder):
    rows = [[i, 0, 0, status, "AAAABBC"[i], 0.1 * i] for i, status in enumerate([1, 0, 0, 1, 0, 0, 1])]
    return followed(folder, rows, time=None)


def competing(folder):
    random = np.random.default_rng(2)
    fates = zip(random.integers(1, 13, 80) / 10, random.integers(0, 3, 80), strict=True)
    rows = [
        [i, s, *fate, "AB"[i % 2], 100 * random.random()] for i, fate in enumerate(fates) for s in (0, 0.1)
    ]
    return followed(
        folder, rows, competing_codes=[2], landmark="s", window=0.7, predicts="survival", percent=True
    )


def book(made, change=lambda reported: None):
    """A workbook with a chapter for each analysis and its tables, by way of the side file's format."""
    chapters, reported = {}, {}
    for name, (analysis, exhibits) in made.items():
        side = msgspec.json.encode(collect({"analysis": analysis, "again": analysis, "other": 1}))
        chapters[name] = msgspec.json.decode(side, type=blocks.RecordSets)
        reported |= values_of(name, [row for each in exhibits for row in getattr(each.block, "results", ())])
    change(reported)
    return workbook("=Title", chapters, reported)


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbooks")
    made = {
        "linear": measured(folder, metrics=ALL_MEANS),
        "log": measured(
            folder, scale="log", error="observation - prediction", closed="right", metrics=["mpe"]
        ),
        "log10": measured(folder, scale="log10", subject=None),
        "hand": by_hand(folder),
        "competing": competing(folder),
        "skewed": skewed(folder),
        "edges": at_the_edges(folder),
        "binary": binary(folder),
    }

    def misreport(reported):
        row = {"chapter": "hand", "analysis": "calibration", "prediction": "p", "subgroup": "arm"}
        row |= {"landmark": "0", "horizon": "6"}
        reported[key_of(**row, level="A", statistic="observed")] += 1.1e-9
        reported[key_of(**row, level="A", statistic="predicted")] += 0.9e-9  # within the tolerance
        reported[key_of(**row, level="B", statistic="observed")] = 0.5
        reported[key_of(**row, level="C", statistic="predicted")] = "none"

    contents = {"whole": book(made), "misreported": book({"hand": made["hand"]}, misreport)}
    edited = openpyxl.load_workbook(io.BytesIO(book({"linear": made["linear"]})))
    edited["Records 1"]["C4"].value += 1
    edited.save(folder / "edited.xlsx")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "MOST_RECORDS", 40)
        contents["limited"] = book({"linear": made["linear"]})
        patch.setattr(blocks, "MOST_RECORDS", 5)
        contents["smallest"] = book({"competing": made["competing"]})
    for name, content in contents.items():
        (folder / f"{name}.xlsx").write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def calculated(books):
    """The rows of a workbook's sheet, as LibreOffice finds them when it opens the file."""
    if not (program := shutil.which("soffice")):
        pytest.skip("needs LibreOffice")
    profile = f"-env:UserInstallation={(books / 'profile').as_uri()}"
    arguments = [
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        books / "out",
        *books.glob("*.xlsx"),
    ]
    subprocess.run([program, *arguments], check=True, capture_output=True, timeout=300)
    opened = {path.stem: openpyxl.load_workbook(path, data_only=True) for path in (books / "out").iterdir()}
    return lambda name, sheet: list(opened[name][sheet].values)[3:]


def test_every_formula_gives_the_reported_value(calculated):
    checks = calculated("whole", "Checks")
    assert len(checks) > 1000
    for *place, reported, recomputed, _, result in checks:
        assert recomputed == (
            reported if reported == "NE" else pytest.approx(reported, rel=1e-9, abs=1e-12)
        ), place
        assert result == "agrees"
    assert [row[1] for row in calculated("whole", "Summary")[:3]] == [len(checks), len(checks), "All agree"]
    numeric = {row[4] for row in checks if row[5] != "NE"}
    assert {
        "median_ae",
        "f20",
        "gmfe",
        "nrmse",
        "rrmse_upper",
        "top_share",
        "observed_se",
        "oe_lower",
    } <= numeric


def test_the_steps_are_those_worked_by_hand(calculated):
    steps = calculated("whole", "Steps 4")
    start = next(i for i, row in enumerate(steps) if row[0] == "arm: A")
    expected = [[2, 5, 1, 0, 0, 4 / 5], [3, 4, 1, 0, 1, 3 / 5], [5, 2, 1, 0, 0, 3 / 10]]
    assert np.array([row[1:7] for row in steps[start + 1 : start + 4]]) == pytest.approx(np.array(expected))
    observed = {
        row[2]: row[6] for row in calculated("whole", "Checks") if "hand" in row[0] and row[4] == "observed"
    }
    assert [observed[arm] for arm in "ABCD"] == [pytest.approx(0.7), "NE", 1, 0]


def test_a_wrong_reported_value_is_found(calculated):
    wrong = [(row[2], row[4]) for row in calculated("misreported", "Checks") if row[-1] == "DIFFERS"]
    assert wrong == [("A", "observed"), ("B", "observed"), ("C", "predicted")]
    assert calculated("misreported", "Summary")[2][1] == "SOME DIFFER"


def test_the_formulas_follow_an_edited_record(calculated):
    pooled = {row[4]: row for row in calculated("edited", "Checks") if row[2] == "All"}
    assert pooled["mean_error"][6] == pytest.approx(pooled["mean_error"][5] - 1 / 97)
    assert (pooled["n"][-1], pooled["mean_error"][-1]) == ("agrees", "DIFFERS")


def test_no_formula_has_a_stored_result(books):
    formulas, stored = (
        openpyxl.load_workbook(books / "whole.xlsx", data_only=only) for only in (False, True)
    )
    cells = [cell for sheet in formulas for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]
    assert len(cells) > 5000
    assert {stored[cell.parent.title][cell.coordinate].value for cell in cells} == {None}


def test_labels_stay_text(calculated, books):
    for sheet in ("Checks", "Rows", "Records 1"):
        assert set(LABELS) <= {cell for row in calculated("whole", sheet) for cell in row}
    with zipfile.ZipFile(books / "whole.xlsx") as archive:
        assert b"<f>Title" not in archive.read("xl/worksheets/sheet1.xml")


def test_the_subject_who_dominates_a_row_is_named_even_where_it_is_not_covered(calculated):
    for name, covered in [("whole", "yes"), ("limited", "no")]:
        *_, state, subject, share = calculated(name, "Rows")[0]
        assert (state, subject, share > 0.5) == (covered, "S7", True)


@pytest.mark.parametrize("name", ["limited", "smallest"])
def test_past_the_limit_whole_rows_are_covered_and_stated(calculated, name):
    rows, checks = calculated(name, "Rows"), calculated(name, "Checks")
    covered, left = ([row for row in rows if row[4] == state] for state in ("yes", "no"))
    assert max(row[3] for row in covered) <= min(row[3] for row in left)
    assert {row[:3] for row in checks} == {row[:3] for row in covered}
    assert calculated(name, "Summary")[2][1] == "All agree"
    assert len(calculated(name, "Records 1")) <= 40 if name == "limited" else len(covered) == 1


def test_only_analyses_whose_tables_are_shown_are_listed(tmp_path):
    (subset, _), (whole, tables) = measured(tmp_path, where="WT > 55"), measured(tmp_path)
    reported = values_of("pk", [row for each in tables for row in each.block.results])
    chapters = {"pk": collect({"subset": subset, "whole": whole}), "unshown": collect({"whole": whole})}
    sheets = openpyxl.load_workbook(io.BytesIO(workbook("Title", chapters, reported)))
    assert [name for name in sheets.sheetnames if "Records" in name] == ["Records 1"]
    assert sheets["Records 1"].max_row == 3 + 97
    assert list(sheets["Summary"].values)[-1][0].startswith("unshown: not covered")
