"""`init --from` a run, and that each remedy of a refusal leads to the right numbers."""

import pytest
import yaml

import pmxreport as pmx
from pmxreport.start.folder import init
from runs.conftest import RECORDS, table
from support import command, in_folder, results, write


def drafted(folder, *runs):
    said = init(folder / "study", [folder / run for run in runs])
    return said, {
        path.stem: yaml.safe_load(path.read_text()) for path in (folder / "study/params").glob("*.yml")
    }


def filled(run, model, keys, **answers):
    """A drafted chapter's parameters, with its units and the answers filled in."""
    keys = {key: value for key, value in keys.items() if key != "notebook"}
    return in_folder(model, run.path / "study/params", keys | {"unit": "mg/L", "time_unit": "h"} | answers)


def drafted_errors(run, *sources):
    keys = drafted(run.path, *sources)[1]["diagnostics"]
    params = filled(run, pmx.Diagnostics, keys, metrics=["mean_error"])
    return pmx.PredictionErrors(params).errors(predictions="PRED")


def test_a_run_builds_with_only_its_units_filled_in(run):
    _, files = drafted(run.path, "run")
    assert files["study"]["chapters"][1:-1] == ["model.yml", "diagnostics.yml"]
    assert [key for key, value in files["diagnostics"].items() if value == "FILL_IN"] == ["unit", "time_unit"]
    declared = files["model"]["parameters"]
    assert declared["THETA1"] == {"label": "Clearance", "unit": "L/h", "group": "structural"}
    # The second effect is exponentiated too, but inside a logit. Only a comment calls the error proportional.
    transforms = {name: entry["transform"] for name, entry in declared.items() if "transform" in entry}
    assert transforms == {"THETA2": "logit", "OMEGA(1,1)": "lognormal"}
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


def test_the_models_covariates_lead_and_are_subgroups_with_the_study_and_the_dose(run):
    more = {"7": "1,10,30,7", "9": "2,20,40,8", "3": "2,20,50,9"}
    header, *lines = (run.path / "pk.csv").read_text().splitlines()[1:]
    rows = [f"{line},{more[line.split(',')[1]]},{i}" for i, line in enumerate(lines)]
    write(run.path, "pk.csv", "\n".join([f"{header},STUDY,DOSE,AGE,PATID,ASSAY", *rows, ""]))
    run.change("run/1.lst", "CL = THETA(1) *", "CL = THETA(1) * WT *")
    keys = drafted(run.path, "run")[1]["diagnostics"]
    assert keys["covariates"][0] == "WT" and set(keys["covariates"]) == {"WT", "SITE", "STUDY", "DOSE", "AGE"}
    assert set(keys["subgroups"]) == {"STUDY", "DOSE", "WT"}
    assert keys["metrics"][0] == "mdpe"


@pytest.mark.parametrize(("zeros", "first"), [(5, "mdpe"), (6, "mean_error")])
def test_the_drafted_metrics_are_scale_free_if_95_percent_of_the_observations_are_positive(
    tmp_path, zeros, first
):
    write(
        tmp_path, "table.csv", "DV,PRED,BLQ\n" + "0,1,0\n" * zeros + "2,1,0\n" * (100 - zeros) + "0,1,1\n" * 9
    )
    assert drafted(tmp_path, "table.csv")[1]["diagnostics"]["metrics"][0] == first


def test_without_its_data_set_a_run_is_drafted_from_its_tables(run):
    (run.path / "pk.csv").unlink()
    errors = drafted_errors(run, "run/1.lst")
    assert (errors.value("n"), errors.value("mean_error")) == (5, 1)
    assert "data set ../pk.csv is not there" in (run.path / "study/params/diagnostics.yml").read_text()


def test_runs_of_one_name_are_labelled_by_their_folders(run):
    run.copy()
    assert drafted(run.path, "other/1.lst", "run/1.lst")[1]["model"]["runs"].keys() == {"other", "run"}


def test_the_standard_error_of_a_prediction_is_no_prediction(run):
    run.change("run/sdtab", " RES ", " IPRED_SE ")
    run.change("run/1.lst", "TIME IPRED NOPRINT", "TIME IPRED CONC PRED IPRED_SE WRES NOAPPEND")
    assert drafted(run.path, "run")[1]["diagnostics"]["predictions"] == ["PRED", "IPRED"]


def test_a_run_without_time_has_its_errors(run):
    run.change("run/1.lst", "TIME", "DOSE")
    run.change("run/sdtab", "TIME", "DOSE")
    run.change("pk.csv", "TIME", "DOSE")
    keys = drafted(run.path, "run")[1]["diagnostics"]
    assert "time_unit" not in keys
    params = filled(run, pmx.Diagnostics, keys, time_unit=None, metrics=["mean_error"])
    assert pmx.PredictionErrors(params).errors().value("mean_error", prediction="PRED") == 1


@pytest.mark.parametrize("option", ["LAPLACE LIKELIHOOD", "LAPLACE -2LL"])
def test_a_likelihood_model_has_estimates_and_no_prediction_errors(run, option):
    run.change("run/1.lst", "METHOD=1 INTER", f"METHOD=1 {option}")
    assert drafted(run.path, "run")[1]["study"]["chapters"][1:-1] == ["model.yml"]
    with pytest.raises(pmx.Refusal, match=r"PRED is no prediction(?s:.*)event or categorical"):
        run.errors()


def test_a_likelihood_run_that_simulated_its_own_rows_is_asked_what_its_outcome_is(run):
    problem = "$PROB again\n$SIM (1) ONLY NSUB=2\n$TABLE ID TIME DV NOAPPEND FILE=simtab\nLicense"
    run.change("run/1.lst", "METHOD=1 INTER", "METHOD=1 LAPLACE LIKE", "License", problem)
    run.change("pk.csv", "61,2,1", "61,2,0")
    write(
        run.path,
        "run/simtab",
        "".join(table("ID TIME DV", [(i, t, y) for i, t, *_ in RECORDS]) for y in (2, 4)),
    )
    files = drafted(run.path, "run/1.lst")[1]
    keys = files["predictive_check"]
    assert files["study"]["chapters"][1:-1] == ["model.yml", "predictive_check.yml"]
    assert [key for key, value in keys.items() if value == "FILL_IN"] == ["categorical", "time_unit"]
    shares = pmx.SimulationChecks(
        filled(run, pmx.PredictiveCheck, keys, categorical=True, bins=1)
    ).vpc_table()
    assert shares.value("observed_share", variable="10") == 1 / 5


def test_a_likelihood_run_with_simulations_on_other_rows_is_drafted_as_events(run):
    run.change("run/1.lst", "METHOD=1 INTER", "METHOD=1 LAPLACE LIKE")
    rows = "".join(f"{i},{k + i},4\n" for k in (1, 0, 2) for i in (7, 9, 3))
    write(run.path, "events.csv", f"ID,TIME,DV\n{rows}")
    keys = drafted(run.path, "run", "events.csv")[1]["predictive_check"]
    assert (keys["event"], keys["event_codes"], keys["censored_codes"]) == ("DV", ["FILL_IN"], ["FILL_IN"])
    params = filled(run, pmx.PredictiveCheck, keys, event_codes=[4, 5], censored_codes=[2, 8, 10], bins=1)
    assert pmx.SimulationChecks(params).vpc_table().value("observed_survival", bin=2) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("likelihood", "remedy"),
    [("THETA(1)", {"where": "F_FLAG == 0"}), ("PHI((1 - F) / 2)", {"blq": "F_FLAG"})],
)
def test_records_whose_y_is_a_likelihood_are_left_out(run, likelihood, remedy):
    code = f"$ERROR\nY = F + EPS(1)\nIF (FLAG.EQ.3) THEN\nF_FLAG = 1\nY = {likelihood}\nENDIF\n$THE"
    run.change("run/1.lst", "$THE", code)
    run.change("pk.csv", "3,1,.,5,75,0", "3,1,.,5,75,3", "BLQ", "ARM")
    for keys in ({}, {"blq": False}):
        with pytest.raises(pmx.Refusal, match="Y is a likelihood here"):
            run.errors(**keys)
    assert drafted(run.path, "run")[1]["diagnostics"].items() >= remedy.items()
    assert run.errors(**remedy).errors().value("mean_error") == (2 - 1 + 1 + 0) / 4


def simulated(records, replicates=20):
    """Each replicate's values are its number, from 1, plus the record's position over 100."""
    return "".join(
        table("ID TIME DV", [(i, t, (k + n / 100) * bool(t)) for n, (i, t, *_) in enumerate(records)])
        for k in range(1, replicates + 1)
    )


WITH_IGNORED = [*RECORDS[:2], (7, 4), *RECORDS[2:]]


@pytest.fixture
def ignoring(run):
    """The run ignores subject 7's sample at 4 h for being below the limit."""
    run.change("run/1.lst", "FLAG DROP", "FLAG BLQ", "FLAG.EQ.2", "BLQ.EQ.1")
    return run


def test_a_run_that_ignored_samples_below_the_limit_gets_a_check_that_has_them(ignoring):
    write(ignoring.path, "sim.tab", simulated(WITH_IGNORED))
    _, files = drafted(ignoring.path, "run", "sim.tab")
    assert files["study"]["chapters"][1:-1] == ["model.yml", "diagnostics.yml", "predictive_check.yml"]
    assert files["predictive_check"]["lloq"] == "FILL_IN"
    params = filled(ignoring, pmx.PredictiveCheck, files["predictive_check"], lloq=1.5, bins=[0, 5, 9])
    check = pmx.SimulationChecks(params)
    first = check.vpc().numbers.query("bin == 1").set_index("statistic").value
    # Up to 5 h, the samples are 10, 8, 5 and one below the limit.
    assert (first["n"], first["observed_blq"], first["observed_p50"]) == (4, 1 / 4, (5 + 8) / 2)
    assert "Read by the run" not in repr(check.ledger())  # which read one record fewer


@pytest.mark.parametrize(
    "keys",
    [
        {"derive": {"LIGHT": "WT < 70"}},
        {"derive": {"LIGHT": "WT < 70", "LIMIT": "WT * 0 + 1.5"}, "lloq": "LIMIT"},
        {"join": [{"file": "subjects.csv", "by": "ID"}]},
        {"join": [{"file": "notes.csv"}, {"file": "subjects.csv", "by": "ID"}]},
    ],
)
def test_an_ignored_sample_has_its_value_of_a_derived_or_joined_column(ignoring, keys):
    write(ignoring.path, "sim.tab", simulated(WITH_IGNORED))
    write(ignoring.path, "subjects.csv", "ID,LIGHT\n7,1\n9,0\n3,0\n")
    write(ignoring.path, "notes.csv", "NOTE\n" + "none\n" * len(RECORDS))
    keys = {"run": "run/1.lst", "simulations": "sim.tab", "simulated": "DV", "blq": "BLQ", "lloq": 1.5} | keys
    params = in_folder(pmx.PredictiveCheck, ignoring.path, keys | {"where": "LIGHT == 1", "bins": 1})
    table = pmx.SimulationChecks(params).vpc_table()
    # Subject 7 has 10, 4 and one sample below the limit.
    assert (table.value("n", bin=1), table.value("observed_blq", bin=1)) == (3, 1 / 3)


@pytest.mark.parametrize(
    "keys",
    [
        {"time": "TAD"},
        {"views": [{"name": "After dose", "time": "TAD"}]},
        {"where": "TAD < 9"},
        {"derive": {"LATE": "TAD > 2"}, "subgroups": ["LATE"]},
    ],
)
def test_a_check_does_not_lose_ignored_samples_to_a_column_that_only_the_tables_have(ignoring, keys):
    ignoring.change("run/1.lst", "TIME IPRED NOPRINT", "TIME IPRED TAD NOPRINT")
    rows = [(i, t, y, t, y, p, y - p, 0.5 * bool(y)) for i, t, y, p in RECORDS]
    write(ignoring.path, "run/sdtab", table("ID TIME IPRED TAD CONC PRED RES WRES", rows))
    write(ignoring.path, "sim.tab", simulated(WITH_IGNORED))
    keys = {"run": "run/1.lst", "simulations": "sim.tab", "simulated": "DV", "blq": "BLQ", "lloq": 1.5} | keys
    with pytest.raises(pmx.Refusal, match=r"(?s)ignored 1 sample.*no TAD there.*derive one"):
        pmx.SimulationChecks(in_folder(pmx.PredictiveCheck, ignoring.path, keys))
    keys |= {"time": "TAD2", "derive": {"TAD2": "TIME % 24"}, "views": [], "where": None, "subgroups": []}
    check = pmx.SimulationChecks(in_folder(pmx.PredictiveCheck, ignoring.path, keys | {"bins": 1}))
    assert check.vpc_table().value("observed_blq", bin=1) == 1 / 6


@pytest.mark.parametrize(("hour", "ignored"), [(3, 0), (5, 1)])
def test_a_filter_on_a_derived_column_applies_to_the_ignored_samples_too(ignoring, hour, ignored):
    derive = {"ERROR": "PRED - DV", "MINUTES": "TIME * 60"}
    ledger = ignoring.errors(blq="BLQ", derive=derive, where=f"MINUTES < {60 * hour}").ledger()
    assert ledger.numbers.query("statistic == 'blq_ignored'").value.sum() == ignored


def test_a_correction_does_not_lose_ignored_samples_for_want_of_their_prediction(ignoring):
    write(ignoring.path, "sim.tab", simulated(WITH_IGNORED))
    keys = {"run": "run/1.lst", "simulations": "sim.tab", "simulated": "DV", "blq": "BLQ", "lloq": 1.5}
    params = in_folder(pmx.PredictiveCheck, ignoring.path, keys | {"prediction_correction": "PRED"})
    with pytest.raises(pmx.Refusal, match=r"(?s)sim.tab has no column PRED.*the 1 sample.*Add PRED"):
        pmx.SimulationChecks(params)


def test_samples_that_only_a_joined_file_has_do_not_stop_the_screen(ignoring):
    rows = [f"{i},{t},{int((i, t) == (7, 4))},{y},{'AB'[i == 9]}" for i, t, y, _ in [*RECORDS, (7, 4, 1, 0)]]
    write(ignoring.path, "all.csv", "\n".join(["ID,TIME,BLQ,DV,ARM", *rows]))
    join = [{"file": "all.csv", "by": ["ID", "TIME"]}]
    analysis = ignoring.errors(data_set=False, join=join, blq="BLQ", covariates=["ARM"])
    assert analysis.ledger().value("blq_ignored") == 1
    assert analysis.screen().value("n", variable="ARM", level="A") == 3


def test_an_ignored_sample_in_the_doses_compartment_does_not_stop_the_screen(ignoring):
    header, *lines = (ignoring.path / "pk.csv").read_text().splitlines()[1:]
    rows = [line + (",1" if ",100," in line or line.startswith(".,7,4,") else ",2") for line in lines]
    write(ignoring.path, "pk.csv", "\n".join([f"{header},CMT", *rows, ""]))
    ignoring.change("pk.csv", ".,9,0,", ".,7,10,.,.,61,0,1,Oslo,2\n.,9,0,")
    [screen] = ignoring.errors(covariates=["SITE"]).screen()
    assert screen.value("n", variable="SITE", level="Oslo") == 3


def test_simulations_that_lack_the_ignored_samples_are_refused_with_a_remedy(ignoring):
    write(ignoring.path, "sim.tab", simulated(RECORDS))
    keys = {"run": "run/1.lst", "simulations": "sim.tab", "simulated": "DV", "blq": "BLQ", "lloq": 1.5}
    with pytest.raises(pmx.Refusal, match=r"(?s)1 sample below the limit.*not ignored, and with MDV 0"):
        pmx.SimulationChecks(in_folder(pmx.PredictiveCheck, ignoring.path, keys))


@pytest.mark.parametrize(("condition", "chapters"), [("FLAG.EQ.2", 3), ("BLQ.EQ.1", 2)])
def test_a_runs_own_simulation_is_drafted_unless_it_lacks_samples_below_the_limit(run, condition, chapters):
    problem = "$PROB again\n$SIM (1) ONLY NSUB=20\n$TABLE ID TIME DV NOAPPEND FILE=simtab\nLicense"
    run.change("run/1.lst", "FLAG DROP", "FLAG BLQ", "FLAG.EQ.2", condition, "License", problem)
    if condition == "FLAG.EQ.2":
        run.change("pk.csv", "61,2,1", "61,2,0")
    write(run.path, "run/simtab", simulated(RECORDS))
    said, files = drafted(run.path, "run/1.lst")
    assert len(files["study"]["chapters"][1:-1]) == chapters
    assert ("not ignored, and with MDV 0" in said) == (chapters == 2)


def test_a_folder_of_psns_vpc_is_a_predictive_check(run):
    run.change("pk.csv", "61,2,1", "61,2,0")
    write(run.path, "vpc/m1/vpc_simulation.1.npctab.dta", simulated(RECORDS))
    keys = drafted(run.path, "run", "vpc")[1]["predictive_check"]
    check = pmx.SimulationChecks(filled(run, pmx.PredictiveCheck, keys))
    assert check.records().TIME.tolist() == [1, 8, 1, 8, 1]
