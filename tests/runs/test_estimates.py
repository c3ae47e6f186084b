"""The model chapter: estimates against a hand calculation, and how a run ended."""

import math

import pytest

import pmxreport as pmx
from pmxreport.compare.changes import compare
from pmxreport.compare.stored import Stored
from support import command, values, write

Z = 1.959964


def test_the_parameter_table_by_hand(run):
    declared = {"omega(1, 1)": {"transform": "lognormal"}, "SIGMA(1,1)": {"transform": "proportional"}}
    table = run.model(parameters=declared).parameters()
    assert values(table, parameter="THETA1") == pytest.approx(
        {
            "estimate": 4,
            "estimate_se": 0.2,
            "estimate_lower": 4 - Z * 0.2,
            "estimate_upper": 4 + Z * 0.2,
            "rse": 5,
            "fixed": 0,
        }
    )
    omega = values(table, parameter="OMEGA(1,1)")
    assert (omega["sd"], omega["cv"], omega["shrinkage"]) == pytest.approx(
        (0.3, 100 * math.sqrt(math.e**0.09 - 1), 12.5)
    )
    assert table.value("shrinkage", parameter="OMEGA(2,2)") == 40  # its row wraps
    assert table.value("correlation", parameter="OMEGA(2,1)") == pytest.approx(-0.06 / (0.3 * 0.4))
    assert table.value("cv", parameter="SIGMA(1,1)") == pytest.approx(20)
    assert "cv" not in values(table, parameter="OMEGA(2,2)")  # nothing declared it
    assert values(table, parameter="THETA3")["estimate_se"] == "the parameter is fixed"
    assert [row.cells[0].strip() for row in table[0].block.rows] == [
        *("Structural model", "Clearance (L/h)", "logit F", "Covariate effects", "WT on CL", "Variability"),
        *("IIV CL", "as CV (%)", "Covariance of ETA1 and ETA2", "as correlation", "IIV F", "as SD"),
        *("Residual error", "Prop err", "as CV (%)"),
    ]


def test_only_a_declared_transform_is_undone(run):
    assert run.model().parameters().value("estimate", parameter="THETA2") == 0
    table = run.model(
        parameters={"THETA1": {"transform": "log"}, "THETA2": {"transform": "logit"}}
    ).parameters()
    log, logit = (values(table, parameter=name) for name in ("THETA1", "THETA2"))
    assert (log["estimate"], log["estimate_upper"], log["raw_estimate"]) == pytest.approx(
        (math.e**4, math.e ** (4 + Z * 0.2), 4)
    )
    assert (logit["estimate"], logit["estimate_lower"]) == pytest.approx((0.5, 1 / (1 + math.e ** (Z * 0.5))))
    assert (log["rse"], logit["rse"]) == pytest.approx((100 * math.sqrt(math.e**0.04 - 1), 100 * 0.5 * 0.5))


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ({"THETA9": {"label": "x"}}, "no run has THETA9"),
        ({"THETA1": {"transform": "lognormal"}}, "for a variance or an SD"),
        ({"OMEGA(1,1)": {"transform": "log"}}, "for a fixed effect"),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(run, declared, words):
    with pytest.raises(pmx.Refusal, match=words):
        run.model(parameters=declared)


def test_the_record_has_no_licence_holder(run):
    record = run.model().record()
    expected = {
        "ofv": 120.5,
        "converged": 1,
        "condition_number": 35,
        "estimated_parameters": 6,
        "observations": 5,
        "subjects": 3,
    }
    assert values(record) == expected
    assert "NONMEM 7.5.1" in repr(record) and "Somebody" not in repr(record)


@pytest.mark.parametrize(
    ("ending", "converged", "quoted"),
    [
        (
            "0MINIMIZATION TERMINATED\n DUE TO MAX. NO. OF FUNCTION EVALUATIONS EXCEEDED",
            0,
            "TERMINATED DUE TO MAX. NO. OF",
        ),
        (" OPTIMIZATION WAS NOT COMPLETED", 0, "NOT COMPLETED"),
        ("0MINIMIZATION SUCCESSFUL\n0PARAMETER ESTIMATE IS NEAR ITS BOUNDARY", 1, "NEAR ITS BOUNDARY"),
        (
            "0MINIMIZATION SUCCESSFUL\n HOWEVER, PROBLEMS OCCURRED WITH THE MINIMIZATION.",
            1,
            "PROBLEMS OCCURRED",
        ),
        (" OPTIMIZATION WAS NOT TESTED FOR CONVERGENCE", "convergence was not tested", "not tested"),
        ("0SOMETHING NEW HAPPENED", "convergence was not tested", "SOMETHING NEW"),
    ],
)
def test_a_doubtful_ending_is_in_the_table_and_the_findings(run, ending, converged, quoted):
    run.change("run/1.lst", "0MINIMIZATION SUCCESSFUL", ending)
    analysis = run.model()
    assert values(analysis.record())["converged"] == converged
    assert quoted in analysis.parameters().caption and quoted in analysis.summary()[0].block.paragraphs[0]
    assert ("did not converge" in analysis.parameters().title) == (converged == 0)


@pytest.mark.parametrize(
    "title", ["FINAL VALUE OF LIKELIHOOD FUNCTION", "AVERAGE VALUE OF LIKELIHOOD FUNCTION"]
)
def test_saem_and_bayes_have_no_objective_value(run, title):
    run.change("run/1.lst", "MINIMUM VALUE OF OBJECTIVE FUNCTION", title)
    assert "no value by which models can be compared" in values(run.model().record())["ofv"]


def test_a_failed_covariance_step_gives_no_errors(run):
    run.change("run/1.ext", "-1000000001", "-1000000007", "-1000000003", "-1000000008")
    run.change(
        "run/1.lst", "STANDARD ERROR OF", "", " #TERE:\n", " #TERE:\n0R MATRIX ALGORITHMICALLY SINGULAR\n"
    )
    analysis = run.model()
    assert "Failed; R matrix algorithmically singular" in repr(analysis.record())
    assert "RSE (%)" not in [column.header for column in analysis.parameters()[0].block.columns]
    assert values(analysis.parameters(), parameter="THETA1")["rse"] == "the run gives no standard error"


def test_a_covariance_step_that_never_ran_did_not_fail(run):
    run.change("run/1.ext", "-1000000001", "-1000000007", "-1000000003", "-1000000008")
    run.change("run/1.lst", "STANDARD ERROR OF", "")
    said = repr(run.model().record() + run.model().summary())
    assert "Not run" in said and "failed" not in said.lower()


@pytest.mark.parametrize(
    ("comment", "label"),
    [("CL/F - apparent clearance", "CL/F - apparent clearance"), ("3 CL (L/hr) - 3.5", "CL (L/hr)")],
)
def test_a_label_keeps_its_words_and_loses_an_initial_estimate(run, comment, label):
    run.change("run/1.lst", "1. Clearance (L/h)", comment)
    assert run.model().parameters().value("estimate", variable=label) == 4


def test_monolix_has_its_own_intervals_and_a_typical_value_is_no_variability(monolix):
    text = """
        parameter,value,se_sa,rse_sa,P2.5_sa,P97.5_sa
        omega_exp_pop,10,0.5,5,9.1,11
        ka_pop,1
        omega_V,0.3,0.2,67,0.1,0.9
        """
    write(monolix.path, "results/populationParameters.txt", text)
    (monolix.path / "results/FisherInformation/correlationEstimatesSA.txt").unlink()
    table = monolix.model(["results"]).parameters()
    assert [table.value(f"estimate_{end}", parameter="omega_V") for end in ("lower", "upper")] == [0.1, 0.9]
    assert "sd" not in values(table, parameter="omega_exp_pop")
    assert table.value("fixed", parameter="ka_pop") == 1


@pytest.mark.parametrize("declared", ["$OMEGA BLOCK(1) 0.1 ; IOV\n$OMEGA BLOCK(1) SAME", "$MSFI run0.msf"])
def test_a_block_that_is_the_same_counts_once(run, declared):
    run.change(
        "run/1.lst",
        "$OMEGA BLOCK(2) 0.1 ; IIV CL\n 0.01 0.1 ; IIV F",
        declared,
        "-6.00E-02  1.60E-01",
        "0.00E+00  9.00E-02",
    )
    run.change(
        "run/1.ext",
        "-6.0E-02 1.6E-01",
        "0.0E+00 9.0E-02",
        "0.0E+00  0.0E+00 0.0E+00 0.0\n",
        "0.0E+00  1.0E+00 1.0E+00 0.0\n",
    )
    analysis = run.model()
    assert analysis.record().value("estimated_parameters") == 4
    omega = values(analysis.parameters(), parameter="OMEGA(1,1)")
    assert (omega["shrinkage_min"], omega["shrinkage_max"]) == (12.5, 40) and "shrinkage" not in omega
    assert "OMEGA(2,2)" not in set(analysis.parameters().numbers.parameter)


def test_without_the_row_of_flags_the_control_stream_says_what_is_fixed(run):
    run.change("run/1.ext", "-1000000006", "-1000000007")
    assert run.model().parameters().numbers.query("statistic == 'fixed'").value.tolist() == [
        0,
        0,
        1,
        0,
        0,
        0,
        0,
    ]


def test_commas_and_windows_line_ends_change_nothing(run):
    before = run.model().parameters().numbers
    title, *lines = (run.path / "run/1.ext").read_text().splitlines()
    (run.path / "run/1.ext").write_bytes(
        "\r\n".join([title, *(" ,".join(line.split()) for line in lines)]).encode()
    )
    (run.path / "run/1.lst").write_bytes((run.path / "run/1.lst").read_bytes().replace(b"\n", b"\r\n"))
    assert run.model().parameters().numbers.equals(before)


def covariance_file(run, first=0.2):
    errors = {
        "THETA1": first,
        "THETA2": 0.5,
        "THETA3": 0,
        "SIGMA(1,1)": 0.01,
        "OMEGA(1,1)": 0.03,
        "OMEGA(2,1)": 0.02,
        "OMEGA(2,2)": 0.04,
    }
    correlation = {("THETA1", "THETA2"): -0.95, ("THETA2", "THETA1"): -0.95}
    rows = [
        [a, *(str(errors[a] * errors[b] * correlation.get((a, b), a == b)) for b in errors)] for a in errors
    ]
    write(
        run.path, "run/1.cov", "\n".join(["TABLE NO.     1: x", *map(" ".join, [["NAME", *errors], *rows])])
    )


def test_highly_correlated_estimates_are_listed(run):
    assert not run.model().correlations()
    covariance_file(run)
    assert run.model().correlations().value("correlation") == pytest.approx(-0.95)
    assert "Clearance (L/h) and logit F are highly correlated" in " ".join(
        repr(run.model().summary()).split()
    )
    assert not run.model(high_correlation=0.99).correlations()
    covariance_file(run, first=0.3)
    with pytest.raises(pmx.Refusal, match=r"1.cov: it does not give the standard errors"):
        run.model()


TWO = {"base": "other/1.lst", "final": "run/1.lst"}


@pytest.fixture
def two(run):
    run.copy()
    run.change("other/1.lst", "120.500", "131.750")
    run.change(
        "other/1.ext", "120.5", "131.75", "-1000000006  0.0E+00 0.0E+00", "-1000000006  0.0E+00 1.0E+00"
    )
    return run


def test_changes_are_from_the_first_run(two):
    final = values(two.model(TWO).development(), run="final")
    assert (final["delta_ofv"], final["delta_parameters"]) == (120.5 - 131.75, 1)
    with pytest.raises(pmx.Refusal, match="two runs are called 1"):
        two.model(list(TWO.values()))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("Estimation with Interaction", "Estimation", "another method"),
        ("$COV", "$PRIOR NWPRI\n$COV", "another method"),
        ("OBS RECS:        5", "OBS RECS:        6", "other observations"),
        ("CONC=DV WT", "CONC DV", "other observations"),  # the same counts, of another column
        ("../pk.csv", "gone.csv", "not at hand"),
    ],
)
def test_objective_values_that_do_not_compare_are_not_subtracted(two, old, new, reason):
    two.change("other/1.lst", old, new)
    assert reason in values(two.model(TWO).development(), run="final")["delta_ofv"]


def test_a_declaration_follows_its_parameter_to_another_number(two):
    two.change("other/1.lst", "; 1. Clearance (L/h)", "; logit F", "0.1 ; logit F", "0.1 ; Clearance (L/h)")
    two.change("other/1.lst", "CL = THETA(1)", "CL = THETA(2)", "THETA(2) + ETA", "THETA(1) + ETA")
    declared = {"THETA1": {"transform": "log", "label": "CL"}, "base.THETA3": {"label": "Own"}}
    table = two.model(TWO, parameters=declared).side_by_side()
    assert [table.value("estimate", run="base", parameter=name) for name in ("THETA1", "THETA2")] == [
        4,
        math.e**0,
    ]
    rows = {row.cells[0]: row.cells[1:] for row in table[0].block.rows}
    assert rows["CL"][::2] == ["1 fixed", "54.6"] and rows["Own"][::2] == ["0.75 fixed", ""]


def test_monolix(monolix):
    analysis = monolix.model(["pk.mlxtran"], parameters={"omega_V": {"transform": "lognormal"}})
    expected = {
        "ofv": 100.5,
        "converged": 0,
        "condition_number": 6,
        "estimated_parameters": 4,
        "observations": 5,
        "subjects": 2,
    }
    assert values(analysis.record(), run="results") == expected
    table = analysis.parameters()
    assert (table.value("sd"), table.value("cv")) == pytest.approx(
        (0.3, 30.6878288)
    )  # an SD; the CV is Monolix's own
    assert table.numbers.query("statistic == 'fixed'").value.tolist() == [0, 1, 0, 0, 0]
    assert "SEX_F on V" in repr(table) and analysis.correlations().value("correlation") == 0.95


def test_estimates_from_a_plain_table(run):
    write(run.path, "fit.csv", "Parameter;Estimate;Std. Error;kind\ntcl;1,5;0,1;\neta.cl;0,25;;variance\n")
    analysis = run.model(["fit.csv"], parameters={"tcl": {"transform": "log"}})
    assert analysis.parameters().value("estimate_lower", parameter="tcl") == pytest.approx(
        math.exp(1.5 - Z * 0.1)
    )
    assert analysis.parameters().value("sd") == 0.5 and not analysis.record()
    write(run.path, "fit.csv", "name,estimate,se\na,1,0.1\na,2,0.1\n")
    with pytest.raises(pmx.Refusal, match="line 3, column name: a is listed twice"):
        run.model(["fit.csv"])


def test_diff_shows_which_estimates_moved_from_one_run_to_the_next(run):
    run.copy()
    run.change("other/1.lst", "4.00E+00", "4.50E+00")
    run.change("other/1.ext", "4.0E+00 0.0E+00", "4.5E+00 0.0E+00")
    write(run.path, "old.yml", "notebook: model\nruns: {first: run/1.lst}")
    write(run.path, "new.yml", "notebook: model\nruns: {second: other/1.lst}")
    assert command("build", "old.yml", "new.yml", "--formats=none", cwd=run.path).returncode == 0
    changes = compare(*(Stored.of(run.path / "reports" / name) for name in ("old", "new")))
    moved = {change.what: (change.old, change.new) for change in changes.printed}
    assert moved["Structural model, Clearance (L/h): Estimate"] == ("4.00", "4.50")


def test_without_comments_a_parameter_is_known_by_its_line_of_code(two):
    two.change("other/1.lst", "CL = THETA(1)", "CL = THETA(2)", "THETA(2) + ETA", "THETA(1) + ETA")
    two.change("other/1.lst", "; 1. Clearance (L/h)", "", "; logit F", "")
    rows = {row.cells[0]: row.cells[1:] for row in two.model(TWO).side_by_side()[0].block.rows}
    assert rows["Clearance (L/h)"][::2] == ["0 fixed", "4.00"]


def test_a_label_that_promises_an_sd_says_that_the_number_is_a_variance(run):
    run.change("run/1.lst", "IIV CL", "SD of CL")
    assert "SD of CL (as a variance)" in repr(run.model().parameters())


def test_an_estimate_has_its_label_in_the_results(run):
    assert run.model().parameters().value("estimate", variable="Clearance (L/h)") == 4


@pytest.mark.parametrize("line", ["V_pop :  10.2  0.5  5", "-2 x log-likelihood (OFV) :  100.7"])
def test_monolix_files_of_two_runs_are_refused(monolix, line):
    write(monolix.path, "results/summary.txt", line.replace("10.2", "10").replace("100.7", "100.50"))
    assert monolix.model(["results"]).record().value("ofv") == 100.5
    write(monolix.path, "results/summary.txt", line)
    with pytest.raises(pmx.Refusal, match="not all of one run"):
        monolix.model(["results"])
