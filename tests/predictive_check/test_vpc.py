import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmxreport import Refusal
from pmxreport.chapters.predictive_check.results import outside
from pmxreport.stats.quantiles import quantiles
from pmxreport.stats.vpc import bins_of, equal_count_edges
from support import values

FIVE = {"ID": [1, 2, 3, 4, 5], "TIME": 1, "DV": [30, 10, 50, 20, 40]}
SHIFTED = np.add(FIVE["DV"], [[0.5], [-4], [10]])


@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=1).filter(lambda x: not np.isnan(x).all()))
def test_quantiles_are_numpys(sample):
    expected = np.nanpercentile(sample, [0, 5, 50, 95, 100])
    assert quantiles(np.array(sample), [0, 5, 50, 95, 100]) == pytest.approx(expected, abs=1e-8)


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(1, 15))
def test_equal_count_bins_hold_every_record_whatever_the_time_unit(hours, bins):
    in_hours, in_days = (
        bins_of(time, equal_count_edges(time, bins)) for time in np.divide(hours, [[1], [24]])
    )
    assert in_hours.min() >= 0 and in_hours.tolist() == in_days.tolist()


def test_percentiles_are_taken_within_each_replicate(check):
    row = values(check(FIVE, SHIFTED).vpc_table(), bin=1)
    assert [row[f"observed_p{p}"] for p in (5, 50, 95)] == pytest.approx([12, 30, 48])
    # The replicates' 95th percentiles are 44, 48.5 and 58. Pooling their values would give 53.35.
    assert row["simulated_p95"] == pytest.approx(48.5)
    assert row["simulated_p95_lower"] == pytest.approx(44 + 0.05 * 4.5)
    assert row["simulated_p95_upper"] == pytest.approx(48.5 + 0.95 * 9.5)


def test_last_edge_is_inside_and_an_empty_bin_keeps_its_number(check):
    analysis = check(FIVE | {"TIME": [0, 2, 9, 9.5, None]}, SHIFTED, bins=[0, 2, 3, 4, 9])
    rows = analysis.vpc_table().numbers
    assert rows[(rows.statistic == "n") & rows.bin.notna()].value.tolist() == [1, 1, 0, 1]
    assert rows[rows.statistic == "outside_bins"].value.tolist() == [2]
    assert values(analysis.vpc_table(), bin=3)["simulated_p50"] == "no records in the bin"
    assert "2 observations in no bin" in analysis.vpc()[0].block.caption


def test_by_default_each_of_a_few_sampling_times_has_its_own_bin(check, study):
    rows = check(*study()).vpc_table()[0].block.rows
    assert [row.cells[:2] for row in rows] == [
        ["1 to <1.5", "30"],
        ["1.5 to <3", "30"],
        ["3 to <6", "30"],
        ["6 to 8", "30"],
    ]


def test_printed_edges_leave_each_record_in_its_bin(check):
    analysis = check(FIVE | {"TIME": [999.123, 1000.21, 1000.26, 1001, 1002.777]}, SHIFTED, bins=2)
    assert [row.cells[0] for row in analysis.vpc_table()[0].block.rows] == [
        "999 to <1000.26",
        "1000.26 to 1003",
    ]


def test_percentile_that_rests_on_a_record_below_the_limit_has_no_value(check):
    row = values(check(FIVE, SHIFTED, lloq=20.5).vpc_table(), bin=1)
    assert "below the quantification limit" in row["observed_p5"]
    assert (row["n"], row["observed_p50"], row["observed_blq"]) == (5, 30, 0.4)
    assert row["simulated_p5"] == pytest.approx(12.5)
    # The replicates have 1, 2 and 1 values below the limit: 20.5 itself is not below it.
    assert (row["simulated_blq"], row["simulated_blq_upper"]) == pytest.approx((0.2, 0.39))


def test_percentile_that_falls_exactly_on_the_lowest_measured_record_has_a_value(check):
    observed = np.arange(21.0)
    data = {"ID": range(21), "TIME": 1, "DV": observed}
    assert values(check(data, [observed + 1, observed + 2], lloq=1).vpc_table(), bin=1)["observed_p5"] == 1


def test_each_record_has_its_own_limit_and_an_empty_cell_is_none(check):
    table = check(FIVE | {"LOQ": [35, None, 5, 5, 5]}, SHIFTED, lloq="LOQ").vpc_table()
    row = values(table, bin=1)
    assert (row["observed_blq"], row["simulated_blq"], row["simulated_blq_lower"]) == pytest.approx(
        (0.2, 0.2, 0.01)
    )
    assert "The limits differ" in table[0].block.caption


def test_flagged_record_ranks_lowest_whatever_its_cell_holds(check):
    data = FIVE | {"DV": [30, 10, "<5", 20, 99], "BLQ": [0, 0, 1, 0, 1]}
    row = values(check(data, SHIFTED, blq="BLQ").vpc_table(), bin=1)
    assert (row["observed_p50"], row["observed_blq"]) == (10, 0.4)
    assert row["simulated_blq"] == "the limit was not given as lloq"


def test_correction_uses_the_median_prediction_of_the_bin_in_that_level(check):
    data = FIVE | {"PRED": [10, 20, 0, 40, 80], "ARM": list("aaabb")}
    analysis = check(data, SHIFTED, prediction_correction="PRED", subgroups=["ARM"])
    # Without the record whose PRED is 0, the ratios DV / PRED are 3, 0.5, 0.5 and 0.5.
    assert values(analysis.vpc_table(), bin=1)["observed_p50"] == pytest.approx(0.5 * 30)
    assert values(analysis.vpc_by_subgroup(), level="a", bin=1)["simulated_p50"] == pytest.approx(
        15 * (30.5 / 10 + 10.5 / 20) / 2
    )
    assert values(analysis.vpc_by_subgroup(), level="b", bin=1)["simulated_p50"] == pytest.approx(
        60 * (20.5 / 40 + 40.5 / 80) / 2
    )
    assert values(analysis.ledger())["uncorrectable"] == 1


def test_correction_with_a_limit_leaves_low_values_out_of_both_sides(check):
    data = FIVE | {"PRED": [10, 1, 10, 20, 20]}
    row = values(check(data, SHIFTED, prediction_correction="PRED", lloq=15).vpc_table(), bin=1)
    # The second record would be corrected from 10 to 100. The others become 30, 50, 10 and 20.
    assert (row["n"], row["observed_p50"], row["observed_blq"]) == (5, 25, 0.2)
    # The replicates' medians are 25.375, 22 and, with the second record above the limit, 40.
    assert (row["simulated_p50"], row["simulated_p50_upper"]) == pytest.approx(
        (25.375, 25.375 + 0.95 * 14.625)
    )


def test_logarithms_are_corrected_by_a_shift(check):
    data = {"ID": [1, 2, 3], "TIME": 1, "DV": np.log([1, 3, 2]), "PRED": np.log([0.5, 1, 2])}
    row = values(
        check(data, [[0, 0, 0], [1, 1, 1]], prediction_correction="PRED", scale="log").vpc_table(), bin=1
    )
    assert (row["n"], row["observed_p50"]) == pytest.approx((3, np.log(2)))


DOSED = FIVE | {"DOSE": [10, 2, 0, 20, None]}


def test_each_value_is_divided_by_its_dose_and_placebo_is_left_out(check):
    analysis = check(DOSED, SHIFTED, dose_normalisation="DOSE", unit="mg/L")
    row = values(analysis.vpc_table(), bin=1)
    # The observations become 3, 5 and 1. The replicates' medians are 30.5 / 10, 26 / 10 and 40 / 10.
    assert [row[name] for name in ("n", "observed_p5", "observed_p50")] == pytest.approx([3, 1.2, 3])
    assert (row["simulated_p50"], row["simulated_p50_upper"]) == pytest.approx((3.05, 3.05 + 0.95 * 0.95))
    assert (
        analysis.vpc().title
        == "Dose-normalised visual predictive check of concentration (mg/L per unit dose)"
    )
    assert "Left out: 2 observations without a DOSE above 0." in analysis.vpc().caption
    assert values(analysis.ledger())["uncorrectable"] == 2


def test_a_limit_applies_before_the_dose_divides(check):
    analysis = check(FIVE | {"DOSE": [10, 1, 10, 20, 20]}, SHIFTED, dose_normalisation="DOSE", lloq=15)
    row = values(analysis.vpc_table(), bin=1)
    # The second record is below the limit. The others become 3, 5, 1 and 2, and are not.
    assert (row["n"], row["observed_p50"], row["observed_blq"]) == (5, 2.5, 0.2)
    # The replicates' medians are 2.5375, 2.2 and, with the second record above the limit, 4.
    assert (row["simulated_p50"], row["simulated_blq"]) == pytest.approx((2.5375, 0.2))
    assert not any(line.get_linestyle() == ":" for line in analysis.vpc().figures[0].axes[0].lines)


@pytest.mark.parametrize(("scale", "log"), [("log", np.log), ("log10", np.log10)])
def test_a_view_normalises_logarithms_by_a_derived_dose(check, scale, log):
    views = [
        {"dose_normalisation": "MG"},
        {"dose_normalisation": "MG", "original_scale": True, "name": "back"},
    ]
    keys = {"scale": scale, "derive": {"MG": "DOSE * 2"}, "views": views}
    table = check(DOSED | {"DV": log(FIVE["DV"])}, log(SHIFTED), **keys).vpc_table()
    assert table.value("observed_p50", analysis="vpc, dose-normalised") == pytest.approx(log(1.5))
    assert table.value("observed_p50", analysis="vpc, back") == pytest.approx(1.5)


def test_levels_and_endpoints_equal_the_same_records_on_their_own(check, study):
    data, simulated = study()
    alone = values(check(data, simulated, where="ARM == 'b'").vpc_table(), bin=2)
    assert values(check(data, simulated, subgroups=["ARM"]).vpc_by_subgroup(), level="b", bin=2) == alone
    assert values(check(data, simulated, endpoint="ARM").vpc_table(), endpoint="b", bin=2) == alone


def test_a_right_model_leaves_about_one_percentile_in_twenty_outside(check, study):
    bins = [
        row
        for seed in range(25)
        for row in check(*study(24, 200, seed))._results.checks[0].visuals[0].pooled.detail
    ]
    missed = np.ravel([outside(bins, name) for name in ("p5", "p50", "p95")])
    assert len(missed) == 300 and 0.02 < np.mean(missed) < 0.10


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bins": [60, 120]}, "none is in a bin"),
        ({"bins": [4, 2]}, "ascending order"),
        ({"bins": 0}, "from 1 to 100 bins"),
        ({"prediction_correction": "PRED"}, "no observation has a PRED above 0"),
        ({"prediction_correction": "PRED", "blq": "BLQ"}, "Give lloq too"),
        ({"dose_normalisation": "PRED"}, "dose_normalisation: no observation has a PRED above 0"),
        ({"dose_normalisation": "ID", "blq": "BLQ"}, "Give lloq too"),
        ({"dose_normalisation": "DOSE"}, "no column DOSE"),
        ({"dose_normalisation": "DV"}, "DV is the observation"),
        ({"prediction_correction": "PRED", "views": [{"dose_normalisation": "ID"}]}, "Use one"),
        ({"subgroups": ["DV"]}, "need cuts"),
        ({"subgroups": [{"column": "ETA1", "cuts": [0]}]}, "depends on the observations"),
    ],
)
def test_check_that_cannot_be_made_is_refused(check, keys, words):
    with pytest.raises(Refusal, match=words):
        check(FIVE | {"PRED": 0, "BLQ": [0, 0, 0, 0, int("blq" in keys)], "ETA1": 0.3}, SHIFTED, **keys)
