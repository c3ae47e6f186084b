"""Each threshold that decides what the parameter table prints, from both sides."""

import math

import pytest

import pmxreport as pmx
from support import in_folder, values, write

BEYOND = "± 1.96 SE reaches beyond the values that the parameter can have"


@pytest.fixture
def estimates(tmp_path):
    """The model chapter of a table of estimates, whose rows are `name,estimate,se,kind`."""

    def make(*rows, runs=1, **keys):
        files = [f"run{n}.csv" for n in range(runs)]
        for file in files:
            write(tmp_path, file, "\n".join(["name,estimate,se,kind", *rows]))
        return pmx.RunEstimates(in_folder(pmx.Runs, tmp_path, {"runs": files, **keys}))

    return make


def printed(exhibits, header):
    """The cell of the table's first parameter under a header."""
    table = exhibits[0].block
    return table.rows[1].cells[[column.header for column in table.columns].index(header)]


@pytest.mark.parametrize(
    ("kind", "estimate", "interval"),
    [  # 1.96 SE is 0.196
        ("correlation", 0.803, "0.607 to 0.999"),
        ("correlation", 0.805, "NE"),
        ("correlation", 0.894, "NE"),  # up to 1.09
        ("correlation", -0.803, "−0.999 to −0.607"),
        ("correlation", -0.805, "NE"),
        ("variance", 0.197, "0.001 to 0.393"),
        ("variance", 0.195, "NE"),
        ("sd", 0.197, "0.001 to 0.393"),
        ("sd", 0.195, "NE"),
        ("covariance", 0.195, "−0.001 to 0.391"),
        ("", 0.195, "−0.001 to 0.391"),
    ],
)
def test_there_is_no_interval_that_leaves_a_parameters_range(estimates, kind, estimate, interval):
    table = estimates(f"a,{estimate},0.1,{kind}").parameters()
    assert printed(table, "95% CI") == interval
    row = values(table, parameter="a")
    assert (row["estimate_lower"] == row["estimate_upper"] == BEYOND) == (interval == "NE")
    assert row["rse"] == pytest.approx(10 / abs(estimate))


@pytest.mark.parametrize(
    ("se", "interval"), [(2e-6, "0.499996 to 0.500004"), (2e-7, "0.500 to 0.500"), (2e-22, "0.500 to 0.500")]
)
def test_limits_have_at_most_six_decimals(estimates, se, interval):
    assert printed(estimates(f"a,0.5,{se},").parameters(), "95% CI") == interval


@pytest.mark.parametrize(
    ("kind", "transform", "statistic", "below", "reason"),
    [
        ("", "log", "estimate", math.exp(699.5), "it is too large to be transformed"),
        ("variance", "lognormal", "cv", 100 * math.exp(699.5 / 2), "a variance is 0, negative or extreme"),
    ],
)
def test_a_logarithm_that_overflows_is_not_transformed_back(
    estimates, kind, transform, statistic, below, reason
):
    declared = {name: {"transform": transform} for name in "ab"}
    table = estimates(f"a,699.5,,{kind}", f"b,710,,{kind}", parameters=declared).parameters()
    assert values(table, parameter="a")[statistic] == pytest.approx(below)
    assert values(table, parameter="b")[statistic] == reason


def test_only_a_negative_variance_has_no_sd(estimates):
    table = estimates("a,0,,variance", "b,-0.001,,variance").parameters()
    assert [values(table, parameter=name)["sd"] for name in "ab"] == [
        0,
        "a variance is 0, negative or extreme",
    ]


@pytest.mark.parametrize(("correlation", "listed"), [(0.9, 2), (-0.9, 2), (0.899, 1)])
def test_estimates_are_highly_correlated_from_0_9(monolix, correlation, listed):
    matrix = f"V_pop,1,0.95,0\nb,0.95,1,{correlation}\nomega_V,0,{correlation},1\n"
    write(monolix.path, "results/FisherInformation/correlationEstimatesSA.txt", matrix)
    assert len(monolix.model(["pk.mlxtran"]).correlations()[0].block.rows) == listed


@pytest.mark.parametrize(("runs", "tables"), [(1, 0), (2, 1), (4, 1), (5, 2)])
def test_four_runs_stand_side_by_side(estimates, runs, tables):
    assert len(estimates("a,1,0.1,", runs=runs).side_by_side()) == tables


@pytest.mark.parametrize(("names", "ending"), [("abcdef", "e and f"), ("abcdefg", "e, f and 1 more")])
def test_the_caption_names_six_variances(estimates, names, ending):
    table = estimates(*(f"{name},1,0.1,variance" for name in names)).parameters()
    assert f"Estimates of a, b, c, d, {ending} are variances." in table.caption


@pytest.mark.parametrize(
    ("code", "estimate"),
    [("CL = EXP(THETA(1) + ETA(1))", math.exp(4)), ("CL = THETA(1) * EXP(ETA(1))", 4)],
)
def test_a_transform_carries_over_only_to_a_run_whose_code_has_the_same_scale(run, code, estimate):
    run.copy()
    run.change("other/1.lst", "CL = THETA(1) * EXP(ETA(1))", code)
    run.change("run/1.lst", "CL = THETA(1) * EXP(ETA(1))", "CL = EXP(THETA(1) + ETA(1))")
    runs = {"base": "other/1.lst", "final": "run/1.lst"}
    table = run.model(runs, parameters={"THETA1": {"transform": "log"}}).side_by_side()
    assert table.value("estimate", run="final", parameter="THETA1") == pytest.approx(math.exp(4))
    assert table.value("estimate", run="base", parameter="THETA1") == pytest.approx(estimate)


def test_a_variance_is_called_shared_from_two_random_effects(run):
    assert "Shared by" not in repr(run.model().parameters())
    block = "$OMEGA BLOCK(2) 0.1 ; IIV CL\n 0.01 0.1 ; IIV F"
    same = "$OMEGA BLOCK(1) 0.1 ; IOV\n$OMEGA BLOCK(1) SAME"
    run.change("run/1.lst", block, same, "-6.00E-02  1.60E-01", "0.00E+00  9.00E-02")
    run.change("run/1.ext", "-6.0E-02 1.6E-01", "0.0E+00 9.0E-02")
    assert "Shared by 2 random effects (SAME). Their shrinkage is 12.5 to 40.0%." in repr(
        run.model().parameters()
    )
