"""Each threshold that decides a printed word, or whether a number is printed, from both sides."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.stats.vpc import default_edges


def records(n, replicates=5, **columns):
    """One record for each of n subjects, with its simulated values."""
    data = pd.DataFrame({"ID": range(1, n + 1), "TIME": 1.0, "DV": np.linspace(5, 15, n)} | columns)
    return data, np.random.default_rng(1).uniform(5, 15, (replicates, n))


def stacked(data, simulated, **columns):
    return pd.concat([data] * len(simulated)).assign(DV=simulated.ravel(), **columns)


def text_of(exhibits):
    return " ".join(repr(exhibits).split())


@pytest.mark.parametrize(("replicates", "few"), [(199, True), (200, False)])
def test_ranges_are_imprecise_under_200_simulations(check, replicates, few):
    assert ("ranges are imprecise" in check(*records(4, replicates)).vpc_table().caption) == few


@pytest.mark.parametrize(("replicates", "few"), [(999, True), (1000, False)])
def test_npde_are_imprecise_under_1000_simulations(check, replicates, few):
    assert ("NPDE are imprecise" in check(*records(4, replicates)).npde().caption) == few


@pytest.mark.parametrize(
    ("percentiles", "n", "few"),
    [([5, 95], 19, True), ([5, 95], 20, False), ([50, 90], 9, True), ([50, 90], 10, False)],
)
def test_an_outer_percentile_is_imprecise_while_it_rests_on_the_extreme_value(check, percentiles, n, few):
    table = check(*records(n), percentiles=percentiles).vpc_table()
    assert ("outer percentiles are imprecise" in text_of(table)) == few


@pytest.mark.parametrize(("n", "shown"), [(2, False), (3, True)])
def test_a_bins_percentiles_need_3_subjects(check, n, shown):
    assert np.isfinite(check(*records(n)).vpc_table().value("observed_p50")) == shown


@pytest.mark.parametrize(("predicted", "differs"), [(10.099, False), (10.101, True)])
def test_predictions_that_differ_by_over_1_percent_are_pointed_out(check, predicted, differs):
    data, simulated = records(4, PRED=10)
    ledger = check(data, stacked(data, simulated, PRED=predicted), predictions=["PRED"]).ledger()
    assert ("may be of other estimates" in text_of(ledger)) == differs


def test_simulated_times_may_differ_by_1_in_10000(check):
    data, simulated = records(4)
    assert check(data, stacked(data, simulated, TIME=1.000099)).ledger().value("replicates") == 5
    with pytest.raises(pmx.Refusal, match="Simulate the design that was observed"):
        check(data, stacked(data, simulated, TIME=1.000101))


@pytest.mark.parametrize(
    ("times", "bins"), [(12, 12), (13, 2), (119, 2), (120, 3), (319, 7), (320, 8), (360, 8)]
)
def test_up_to_12_times_have_a_bin_each_and_more_have_up_to_8_of_40_records(times, bins):
    assert default_edges(np.arange(float(times))).size == bins + 1


@pytest.mark.parametrize(("span", "log"), [(29, False), (31, True)])
def test_the_groups_axis_is_logarithmic_beyond_a_30_fold_range(check, span, log):
    data, simulated = records(6, DV=[1] * 3 + [span] * 3, ARM=list("aaabbb"))
    [figure] = check(data, simulated, subgroups=["ARM"]).vpc_by_subgroup().figures
    assert (figure.axes[0].get_yscale() == "log") == log


@pytest.mark.parametrize(("edges", "listed"), [(16, True), (17, False)])
def test_up_to_16_bin_edges_are_listed(check, edges, listed):
    assert ("0, 1, 2, 3" in check(*records(4), bins=list(range(edges))).vpc().caption) == listed
