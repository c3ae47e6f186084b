"""`init --from` a run."""

import yaml

from pmxreport.start.folder import init
from support import command, results


def drafted(folder, *runs):
    said = init(folder / "study", [folder / run for run in runs])
    return said, {
        path.stem: yaml.safe_load(path.read_text()) for path in (folder / "study/params").glob("*.yml")
    }


def test_a_run_builds_with_only_its_units_filled_in(run):
    _, files = drafted(run.path, "run")
    assert files["study"]["chapters"] == ["model.yml", "diagnostics.yml"]
    assert [key for key, value in files["diagnostics"].items() if value == "FILL_IN"] == ["unit", "time_unit"]
    declared = files["model"]["parameters"]
    assert declared["THETA1"] == {"label": "Clearance", "unit": "L/h", "group": "structural"}
    # The second effect is exponentiated too, but inside a logit.
    transforms = {name: entry["transform"] for name, entry in declared.items() if "transform" in entry}
    assert transforms == {"THETA2": "logit", "OMEGA(1,1)": "lognormal", "SIGMA(1,1)": "proportional"}
    run.change(
        "study/params/diagnostics.yml",
        "\nunit: FILL_IN",
        "\nunit: mg/L",
        "time_unit: FILL_IN",
        "time_unit: h",
    )
    done = command("build", "params/study.yml", "--formats=none", cwd=run.path / "study")
    assert done.returncode == 0, done.stderr
    assert {"parameters", "run", "errors"} <= {
        row["analysis"] for row in results(run.path / "study/reports/study")
    }


def test_without_its_data_set_a_run_gives_its_estimates_and_the_reason(run):
    (run.path / "pk.csv").unlink()
    said, files = drafted(run.path, "run/1.lst")
    assert files["study"]["chapters"] == ["model.yml"] and "data set ../pk.csv is not there" in said


def test_runs_of_one_name_are_labelled_by_their_folders(run):
    run.copy()
    assert drafted(run.path, "other/1.lst", "run/1.lst")[1]["model"]["runs"].keys() == {"other", "run"}
