import json
import re

import jsonschema
import pytest
import yaml

import pmxreport as pmx
from pmxreport.build.plan import plans
from pmxreport.start.folder import init
from pmxreport.start.schema import schema_json
from support import ROOT, files_of, values, write

TABLE = """
    TABLE NO.  1
     ID          MDV         CMT         DV          PRED        CWRES
      1.0000E+00  1.0000E+00  1.0000E+00  0.0000E+00  0.0000E+00  0.0000E+00
      1.0000E+00  0.0000E+00  2.0000E+00  1.0000E+01  1.1000E+01  1.0000E-01
      2.0000E+00  0.0000E+00  2.0000E+00  1.0000E+01  1.3000E+01  2.0000E-01
"""
RISKS = "USUBJID;AVAL;CNSR;p 2y;NO\na;1;0;0,5;x\nb;3;1;0,25;y\nc;4;1;0,3;y\nd;5;1;0,15;x\n"


def fill(path, **answers):
    text = path.read_text(encoding="utf-8").replace("  # - ", "  - ")
    for key, answer in answers.items():
        text, replaced = re.subn(rf"(?m)^({key}: \[?)FILL_IN", rf"\g<1>{answer}", text)
        assert replaced == 1
    path.write_text(text, encoding="utf-8")
    return path


def test_a_draft_joins_the_covariates_and_needs_only_the_unit(tmp_path):
    files = [write(tmp_path, "run #1/sdtab", TABLE), write(tmp_path, "subjects.csv", "ID,SEX\n2,F\n1,M\n")]
    init(tmp_path / "study", files)
    params = pmx.Diagnostics.from_file(fill(tmp_path / "study/params/diagnostics.yml", unit="mg/L"))
    assert params.endpoint is None  # the doses' compartment is no endpoint
    assert values(pmx.PredictionErrors(params).errors(), analysis="errors", level="F")["mean_error"] == 3


def test_no_definition_of_a_risk_file_is_guessed_and_the_build_names_each(tmp_path):
    init(tmp_path, [write(tmp_path, "risks.csv", RISKS)])
    answers = {
        "time_unit": "years",
        "event_codes": 0,
        "censored_codes": 1,
        "outcome": "death",
        "predicts": "risk",
    }
    answers |= {"landmark": 0, "horizon": 2, "validation": "external"}
    with pytest.raises(pmx.Refusal) as refusal:
        plans(tmp_path / "params/study.yml")
    assert re.findall(r"line \d+, (\w+)\S*: replace FILL_IN", str(refusal.value)) == ["title", *answers]
    params = pmx.Calibration.from_file(fill(tmp_path / "params/calibration.yml", **answers))
    pooled = values(pmx.RiskCalibration(params).calibration(), analysis="calibration", level="All")
    assert pooled["difference"] == pytest.approx(1 / 4 - 0.3) and params.subgroups == ("NO",)
    assert '"output_type"' not in (tmp_path / "notebooks/calibration.ipynb").read_text(encoding="utf-8")


def test_unrecognised_columns_are_left_to_fill_in(tmp_path):
    init(tmp_path, [write(tmp_path, "fit.csv", "who,measured,fitted\n1,2,3\n")])
    with pytest.raises(
        pmx.Refusal, match=r"(?s)subject: replace.*observation: replace.*predictions.*: replace"
    ):
        plans(tmp_path / "params/diagnostics.yml")


def test_nothing_is_overwritten(tmp_path):
    write(tmp_path, "params/calibration.yml", "mine")
    with pytest.raises(pmx.Refusal, match=r"already has params/calibration\.yml"):
        init(tmp_path, [])
    assert files_of(tmp_path) == {"params/calibration.yml": b"mine"}


def test_the_examples_schema_is_current():
    message = "run: make refresh"
    assert json.loads((ROOT / "params/schema.json").read_bytes()) == json.loads(schema_json()), message


@pytest.mark.parametrize("path", sorted((ROOT / "params").glob("*.yml")), ids=lambda path: path.stem)
def test_the_schema_takes_the_example_and_marks_a_misspelt_key(path):
    keys = json.loads(json.dumps(yaml.safe_load(path.read_bytes()), default=str))
    schema = json.loads(schema_json())
    jsonschema.validate(keys, schema)
    with pytest.raises(jsonschema.ValidationError, match="titel"):
        jsonschema.validate(keys | {"titel": "x"}, schema)


OBSERVED = "ID,TIME,MDV,DV,PRED\n1,0,1,0,0\n1,1,0,5,4\n1,2,0,3,2\n2,1,0,6,4\n"


def drafted(tmp_path, **files):
    init(tmp_path / "study", [write(tmp_path, f"{name}.csv", text) for name, text in files.items()])
    return {path.stem: yaml.safe_load(path.read_bytes()) for path in tmp_path.glob("study/params/*.yml")}


@pytest.mark.parametrize("doses", [True, False])
def test_replicates_beside_their_data_make_a_predictive_check(tmp_path, doses):
    records = ["1,0"] * doses + ["1,1", "1,2", "2,1"]
    rows = "".join(f"{record},{i + j}\n" for i in range(20) for j, record in enumerate(records))
    found = drafted(tmp_path, sim="ID,xsim,ysim\n" + rows, obs=OBSERVED, cov="ID,SEX\n1,F\n2,M\n")
    assert found["study"]["chapters"][1:-1] == ["diagnostics.yml", "predictive_check.yml"]
    path = fill(tmp_path / "study/params/predictive_check.yml", unit="mg/L", time_unit="h")
    params = pmx.PredictiveCheck.from_file(path)
    assert (params.simulated, params.simulated_time, params.subgroups) == ("ysim", "xsim", ("SEX",))
    assert pmx.SimulationChecks(params).ledger().value("replicates") == 20
    assert (tmp_path / "study/notebooks/predictive_check.ipynb").is_file()


@pytest.mark.parametrize(
    "longer",
    [
        OBSERVED + OBSERVED.partition("\n")[2],
        "ID,DV,PRED\n" + "".join(f"{i // 2},{i},1\n" for i in range(8)),
    ],
    ids=["the same observations twice", "other subjects"],
)
def test_a_table_that_is_merely_twice_as_long_is_no_simulation(tmp_path, longer):
    found = drafted(tmp_path, obs=OBSERVED, longer=longer)
    assert found["study"]["chapters"][1:-1] == ["diagnostics.yml", "diagnostics-2.yml"]
    assert found["diagnostics"]["title"] == found["diagnostics-2"]["title"] == "FILL_IN"


def test_risks_that_may_be_for_other_horizons_are_not_listed_unasked(tmp_path):
    found = drafted(tmp_path, risks="id,time,status,risk,risk_3y\n1,2,1,0.5,0.3\n2,6,0,0.2,0.1\n")
    assert found["calibration"]["predictions"] == ["FILL_IN"]


def test_monolix_observation_is_found_under_any_name(tmp_path):
    found = drafted(tmp_path, predictions="id,time,PCA,popPred_medianCOV,popPred\n1,2,80,70,71\n")
    assert (found["diagnostics"]["observation"], found["diagnostics"]["predictions"]) == ("PCA", ["popPred"])


def test_a_join_that_no_row_number_or_subject_settles_is_left_to_fill_in(tmp_path):
    data = "id,time,sex\n1,1,F\n1,2,F\n2,1,M\n"
    found = drafted(tmp_path, predictions="id,time,y1,popPred\n2,1,5,7\n1,1,5,4\n", data=data)
    assert found["diagnostics"]["join"][0]["by"] == ["FILL_IN"]


def test_a_data_set_with_ignored_rows_is_joined_by_its_row_number(tmp_path):
    found = drafted(tmp_path, tab="NUM,DV,PRED\n1,5,7\n3,5,4\n", data="NUM,ID\n1,1\n2,1\n3,2\n")
    assert found["diagnostics"]["join"][0]["by"] == ["NUM"]


def test_a_missing_file_is_looked_for_from_the_current_folder(tmp_path):
    with pytest.raises(pmx.Refusal, match="paths from the current folder"):
        init(tmp_path / "study", [tmp_path / "gone"])
