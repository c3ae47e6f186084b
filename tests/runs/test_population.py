"""Samples, covariate effects and the run log."""

import math

import numpy as np
import pytest
import yaml

import pmxreport as pmx
from pmxreport.start.folder import init
from support import chapter, document_of, values, write

Z = 1.959963984540054
NAMES = ["THETA1", "THETA2", "THETA3", "OMEGA(1,1)", "OMEGA(2,1)", "OMEGA(2,2)", "SIGMA(1,1)"]
ESTIMATES = np.array([4, 0, 0.75, 0.09, -0.06, 0.16, 0.04])
ERRORS = np.array([0.2, 0.5, 0, 0.03, 0.02, 0.04, 0.01])
WEIGHT = {"formula": "THETA(1) * (WT / 70) ** THETA2", "reference": {"WT": 70}, "at": {"WT": [35, 140]}}


def vectors(n):
    """THETA1 runs down from 3.9 + n/1000 to 3.901 in steps of 0.001, and THETA2 is that less 4."""
    rows = np.tile(ESTIMATES, (n, 1))
    rows[:, 0] = 3.9 + np.arange(n, 0, -1) / 1000
    rows[:, 1] = rows[:, 0] - 4
    return rows


def write_table(run, rows, names=NAMES):
    lines = [";".join(names), *(";".join(map(str, row)) for row in rows)]
    write(run.path, "samples.csv", "\n".join(lines))
    return "samples.csv"


def write_psn(run, rows, flags=(), ofv=120.5, further="", extra=()):
    """Labels repeat, as users' do. `flags` gives the first fits' success and nearness to a boundary."""
    labels = ["CL", "F", "WT", "CL", '"OMEGA(2,1)"', "F", "ERR"]
    head = f"model,problem,subproblem,minimization_successful,estimate_near_boundary,ofv{further}"
    lines = [",".join([head, *labels, "seCL", "seF"])]
    starts = [f"0,1,1,1,0,{ofv}" + ",NA" * further.count(",")]
    for i in range(len(rows)):
        starts.append(f"{i + 1},1,1,{flags[i] if i < len(flags) else '1,0'},99{extra[i] if extra else ''}")
    lines += [
        ",".join([start, *map(str, row), "NA", "NA"])
        for start, row in zip(starts, [ESTIMATES, *rows], strict=True)
    ]
    write(run.path, "boot/raw_results_run1.csv", "\n".join(lines))
    return "boot"


def write_covariance(run, **correlations):
    """A keyword such as r01 is the correlation of the first two of NAMES."""
    matrix = np.eye(len(NAMES))
    for (_, i, j), value in correlations.items():
        matrix[int(i), int(j)] = matrix[int(j), int(i)] = value
    rows = (
        f" {name} {' '.join(map(str, row))}"
        for name, row in zip(NAMES, matrix * np.outer(ERRORS, ERRORS), strict=True)
    )
    write(run.path, "run/1.cov", "\n".join(["TABLE NO.     1: FOCE", f" NAME {' '.join(NAMES)}", *rows]))


def sampled(table, parameter="THETA1"):
    row = values(table, parameter=parameter)
    return [row[f"sample_{end}"] for end in ("median", "lower", "upper")]


def test_a_table_gives_percentiles_of_type_7_each_vector_transformed_first(run):
    spelt_by_r = [name.replace("(", ".").replace(",", ".").replace(")", ".") for name in NAMES]
    samples = write_table(run, vectors(200), spelt_by_r)
    # The 2.5th percentile is at position 1 + 199 * 0.025 = 5.975.
    assert sampled(run.model(samples=samples).parameters()) == pytest.approx([4.0005, 3.905975, 4.095025])
    table = run.model(samples=samples, parameters={"THETA1": {"transform": "log"}}).parameters()
    assert sampled(table)[0] == pytest.approx((math.exp(4) + math.exp(4.001)) / 2, rel=1e-10)
    assert table.value("correlation_sample_median", parameter="OMEGA(2,1)") == pytest.approx(-0.5)
    assert "sample_median" not in values(table, parameter="THETA3")


def test_a_bootstrap_leaves_out_what_psn_does_and_has_its_percentiles(run):
    wild = np.tile(ESTIMATES * 3, (3, 1))
    samples = write_psn(run, [*wild, *vectors(199)], flags=["0,1", "1,1", "1,1"])
    with (run.path / "boot/raw_results_run1.csv").open("a") as file:
        file.write("\n203,1,1,run failed: no listing")
    table = run.model(samples=samples).parameters()
    assert sampled(table) == pytest.approx([4, 3.905, 4.095])  # position (199 + 1) * 0.025 = 5
    assert (
        "199 of 203 parameter vectors are used, leaving out 1 that lack an estimate, "
        "1 whose minimisation was terminated and 2 with an estimate near a boundary."
    ) in table.caption
    write(run.path, "boot/version_and_option_info.txt", "-skip_estimate_near_boundary=0\n")
    assert "201 of 203" in run.model(samples=samples).parameters().caption


def test_sir_counts_only_the_resampled_vectors(run):
    rows, extra = [*vectors(200), ESTIMATES * 3], [",1,1"] * 200 + [",0,0"]
    samples = write_psn(run, rows, flags=["0,0"] * 201, further=",resamples,sample_order", extra=extra)
    # Type 2: 200 * 0.025 is whole, so the 5th and 6th are averaged.
    assert sampled(run.model(samples=samples).parameters()) == pytest.approx([4.0005, 3.9055, 4.0955])


@pytest.mark.parametrize(("n", "has_interval"), [(38, False), (39, True)])
def test_an_interval_needs_39_vectors(run, n, has_interval):
    table = run.model(samples=write_table(run, vectors(200)[80 : 80 + n])).parameters()
    assert (sampled(table)[1] != "there are fewer than 39 samples") == has_interval


def test_a_parameter_that_the_table_lacks_has_no_percentiles(run):
    table = run.model(samples=write_table(run, vectors(200)[:, :2], NAMES[:2])).parameters()
    assert sampled(table, "OMEGA(1,1)") == ["the samples do not all give it"] * 3


@pytest.mark.parametrize(
    ("shift", "ofv", "words"), [(0.23, 121.4, None), (0.25, 120.5, "far from"), (0, 121.6, "121.60")]
)
def test_the_samples_of_another_fit_are_refused(run, shift, ofv, words):
    """THETA1 has a range of 0.199, and 1% of its estimate is 0.04."""
    samples = write_psn(run, vectors(200) + np.eye(7)[0] * shift, ofv=ofv)
    if words is None:
        assert sampled(run.model(samples=samples).parameters())[0] == pytest.approx(4.0005 + shift)
    else:
        with pytest.raises(pmx.Refusal, match=words):
            run.model(samples=samples)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["CL", "V"], "a column for each parameter"),
        (["THETA1", "THETA4"], "has THETA4"),
        (["THETA1", "ITERATION"], "burn-in"),
    ],
)
def test_a_table_that_is_not_of_the_runs_parameters_is_refused(run, names, words):
    with pytest.raises(pmx.Refusal, match=words):
        run.model(samples=write_table(run, vectors(200)[:, :2], names))


def test_a_cv_and_a_correlation_have_their_own_uncertainty(run):
    write_covariance(run, r34=0.5)
    table = run.model(parameters={"OMEGA(1,1)": {"transform": "lognormal"}}).parameters()
    omega = values(table, parameter="OMEGA(1,1)")
    assert omega["cv_lower"] == pytest.approx(100 * math.sqrt(math.exp(0.09 - Z * 0.03) - 1))
    assert omega["sd_rse"] == pytest.approx(omega["rse"] / 2)
    # The slopes of c/sqrt(ab) in a, c and b, each times its standard error.
    a, c, b = 0.25 / 0.09 * 0.03, 0.02 / 0.12, 0.25 / 0.16 * 0.04
    se = math.sqrt(a**2 + c**2 + b**2 + 2 * 0.5 * a * c)
    assert table.value("correlation_upper", parameter="OMEGA(2,1)") == pytest.approx(-0.5 + Z * se)


def test_a_parameter_that_is_fixed_to_0_is_named_but_has_no_row(run):
    run.change("run/1.lst", "7.50E-01", "0.00E+00")
    run.change("run/1.ext", "7.5E-01", "0.0E+00")
    [table] = run.model().parameters()
    assert "WT on CL" not in [row.cells[0] for row in table.block.rows]
    assert "Fixed to 0, and not listed: WT on CL." in repr(table)
    assert table.value("estimate", parameter="THETA3") == 0


def test_a_ratio_of_one_estimate_needs_only_its_standard_error(run):
    model = run.model(effects={"Clearance": WEIGHT})
    assert values(model.effects(), level="140") == pytest.approx(
        {"ratio": 1, "ratio_lower": 2 ** (-Z * 0.5), "ratio_upper": 2 ** (Z * 0.5)}
    )
    assert model.equations().value("typical_upper") == pytest.approx(4 * math.exp(Z * 0.05))
    assert "not compared with the model's code" in repr(model.equations())


def test_a_ratio_of_several_estimates_needs_their_covariance(run):
    effect = {"formula": "THETA1 + THETA2 * (SEX == 'F')", "reference": {"SEX": "M"}, "at": {"SEX": ["F"]}}
    effects = {"Clearance": effect | {"formula": "exp(THETA1 * (SEX == 'F')) * exp(THETA2 * (SEX != 'M'))"}}
    assert "covariance" in values(run.model(effects=effects).effects_table())["ratio_lower"]
    write_covariance(run, r01=-0.5)
    se = math.sqrt(0.2**2 + 0.5**2 - 0.2 * 0.5)
    assert run.model(effects=effects).effects_table().value("ratio_lower") == pytest.approx(
        math.exp(4 - Z * se)
    )


def test_a_ratio_takes_its_limits_from_the_samples(run):
    model = run.model(effects={"Clearance": WEIGHT}, samples=write_table(run, vectors(201)))
    assert model.effects().value("ratio_lower", level="140") == pytest.approx(2**-0.094)
    assert model.effects().value("ratio_upper", level="35") == pytest.approx(2**0.094)


def test_a_ratio_of_fixed_parameters_has_no_interval(run):
    effect = WEIGHT | {"formula": "THETA1 * (WT / 70) ** THETA3"}
    row = values(run.model(effects={"Clearance": effect}).effects(), level="140")
    assert (row["ratio"], row["ratio_lower"]) == (
        pytest.approx(2**0.75),
        "it depends on no estimated parameter",
    )


@pytest.mark.parametrize(("factor", "agrees"), [(1.0009, True), (1.0011, False)])
def test_a_formula_must_agree_with_the_models_code(run, factor, agrees):
    run.change("run/1.lst", "CL = THETA(1) *", "CL = THETA(1) * (WT/70)**THETA(3) *")
    effects = {"CL": WEIGHT | {"formula": f"{factor} * THETA1 * (WT / 70) ** THETA3"}}
    if agrees:
        assert "not compared" not in repr(run.model(effects=effects).equations())
    else:
        with pytest.raises(
            pmx.Refusal, match=r"at WT 70 the formula gives 4\.004, but the code of run 1 gives 4"
        ):
            run.model(effects=effects)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "THETA9 * WT"}, "THETA9 is no parameter"),
        ({"formula": "THETA1 * WT * exp(ETA1)"}, "Leave random effects out"),
        ({"formula": "THETA1 * log(WT - 35)"}, "not above 0 at WT 35"),
        ({"formula": "THETA1 * WT ^ 2"}, "Write it like"),
        ({"formula": "THETA1 * open(WT)"}, "Write it like"),
        ({"formula": "4 * WT"}, "has no parameter"),
        ({"formula": "THETA1"}, "WT is under at"),
        ({"at": {"WT": [50, 50]}}, "stands twice"),
        ({"variable": "VC"}, "gives no VC"),
    ],
)
def test_a_faulty_effect_is_refused(run, keys, words):
    with pytest.raises(pmx.Refusal, match=words):
        run.model(effects={"Clearance": WEIGHT | keys})


def test_derived_columns_have_the_same_functions(tmp_path):
    derive = {"A": "LOG(X) + sqrt (X) * exp(0)", "B": "log > 1"}
    params = chapter(pmx.Parameters, tmp_path, "X,log\n4,2\n0,1\n", derive=derive)
    records = pmx.Analysis(params).records("A", "B")
    assert records.A.tolist() == pytest.approx([math.log(4) + 2, math.nan], nan_ok=True)
    assert records.B.tolist() == [1, 0]


def three_runs(run):
    """Their objective values are 120.5, 110.5 and 107.5."""
    for folder, ofv in (("2", "110.5"), ("3", "107.5")):
        run.copy(folder)
        for ending in ("lst", "ext"):
            run.change(f"{folder}/1.{ending}", "120.5", ofv)
            (run.path / f"{folder}/1.{ending}").rename(run.path / f"{folder}/{folder}.{ending}")
    return ["run/1.lst", "2/2.lst", "3/3.lst"]


def test_each_change_is_from_the_parent_or_else_the_first_run(run):
    runs = three_runs(run)
    assert run.model(runs).development().value("delta_ofv", run="3") == -13
    model = run.model(runs, parents={3: 2}, descriptions={3: "Adds *age*"})
    log = model.development()
    assert [log.value("delta_ofv", run=label) for label in "23"] == [-10, -3]
    assert log[0].block.rows[2].cells[:3] == ["3", "2", "Adds *age*"]
    assert "3.00 lower than that of run 2" in " ".join(repr(model.summary()).split())
    with pytest.raises(pmx.Refusal, match="parents: 4 is not among the runs"):
        run.model(runs, parents={3: 4})


def test_init_drafts_the_log_from_bbr_and_psn_and_offers_the_models_own_formula(run):
    runs = three_runs(run)
    write(run.path, "2.yaml", "based_on: ['1']\ndescription: Base\ntags: [IIV, weight]\n")
    write(run.path, "1.yaml", "tags: [IIV]\n")
    record = "$PROB a run\n;; 1. Based on: run002\n;; 2. Description:\n;;   Weight by band\n;; 3. Label:"
    code = "S = 1\nIF (WT.GT.70) S = EXP(THETA(2) + THETA(3))\nTVCL = THETA(1) * S\nCL = TVCL *"
    run.change("3/3.lst", "$PROB a run", record, "CL = THETA(1) *", code)
    init(run.path / "study", [run.path / path for path in runs])
    text = (run.path / "study/params/model.yml").read_text()
    keys = yaml.safe_load(text)
    assert keys["parents"] == {"2": "1", "3": "2"}
    assert keys["descriptions"] == {"1": "IIV", "2": "Base: weight", "3": "Weight by band"}
    offered = yaml.safe_load(text[text.index("# effects:") :].replace("\n# ", "\n")[2:])["effects"]
    assert list(offered) == ["CL"]
    assert offered["CL"]["formula"] == "FILL_IN"
    assert "# THETA1 * S, where" in text and "if (WT>70): S = exp(THETA2+THETA3)" in text
    effect = {
        "formula": "THETA1 * exp(THETA2 + THETA3) ** (WT > 70)",
        "reference": {"WT": 70},
        "at": {"WT": [71]},
    }
    assert run.model(runs, effects={"CL": effect}).effects().value("ratio") == pytest.approx(math.exp(0.75))


def test_the_control_stream_is_shown_only_on_request_and_stays_text(run):
    run.change("run/1.lst", "haemolysed", "*haemolysed* <b>\n```")
    assert not run.model().control_stream()
    document = document_of(run.model(exhibits=["control_stream"]).control_stream())
    assert "'CodeBlock'" in repr(document) and "*haemolysed* <b>\\n```\\n$PK" in repr(document)
    assert "Somebody" not in repr(document)
