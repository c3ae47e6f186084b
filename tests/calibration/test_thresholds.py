"""Each threshold that decides a printed word, or whether a number is printed, from both sides."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.stats.calibration import Difference
from pmxreport.stats.calibration_contrasts import between_levels, heterogeneity
from pmxreport.stats.censoring import Weighted, matters
from support import values


def cohort(events, at_risk, censored=0):
    """Subjects with the event before the horizon, followed beyond it, and censored before it."""
    time = [*np.linspace(0.1, 1.9, events), *[3] * at_risk, *np.linspace(0.15, 1.85, censored)]
    status = [1] * events + [0] * (at_risk + censored)
    risk = np.random.default_rng(1).uniform(0.2, 0.8, len(time))
    return pd.DataFrame({"id": range(len(time)), "time": time, "status": status, "risk": risk})


def difference(estimate):
    return Difference(estimate, 0.1, (0.2, 0.2))


@pytest.mark.parametrize(("events", "at_risk", "sparse"), [(10, 10, False), (9, 10, True), (10, 9, True)])
def test_under_10_events_or_10_at_risk_a_group_is_sparse_and_has_no_printed_scores(
    analyse, events, at_risk, sparse
):
    analysis = analyse(cohort(events, at_risk))
    assert ("Sparse" in repr(analysis.calibration())) == sparse
    assert ("too sparse" in repr(analysis.discrimination())) == sparse


@pytest.mark.parametrize(("censored", "weighted"), [(9, False), (10, True)])
def test_weights_need_10_censored_subjects(analyse, censored, weighted):
    row = values(analyse(cohort(20, 20, censored)).sensitivity())
    assert isinstance(row["difference_weighted"], float) == weighted


@pytest.mark.parametrize(
    ("p", "shift", "groups", "informative"),
    [
        (0.024, 0.051, 1, True),
        (0.026, 0.051, 1, False),
        (0.024, 0.049, 1, False),
        (0.012, -0.051, 2, True),
        (0.013, -0.051, 2, False),
    ],
)
def test_censoring_matters_at_a_shared_p_of_0_025_and_half_a_standard_error(p, shift, groups, informative):
    assert matters([(difference(0), Weighted(None, difference(shift), 2, p))] * groups) == informative


@pytest.mark.parametrize(("levels", "tested"), [(1, False), (2, True)])
def test_heterogeneity_needs_2_levels(levels, tested):
    row = heterogeneity([difference(0.1 * i) for i in range(levels)])
    assert isinstance(row["heterogeneity_p"], float) == tested


@pytest.mark.parametrize(("levels", "estimated"), [(4, False), (5, True)])
def test_the_sd_between_levels_needs_5(levels, estimated):
    row = between_levels([(50, difference(0.1 * i)) for i in range(levels)])
    assert isinstance(row["between_sd"], float) == estimated


@pytest.mark.parametrize(("events", "bins"), [(19, 0), (20, 2), (99, 9), (100, 10), (110, 10)])
def test_there_is_a_bin_for_each_10_events_from_2_to_10(group_of, events, bins):
    data = cohort(events, 50)
    assert len(group_of(data.time, data.status, data.risk).bins) == bins


@pytest.mark.parametrize(("levels", "reference"), [(8, "0"), (9, "All others")])
def test_beyond_8_levels_each_is_set_against_the_others(analyse, simulate, levels, reference):
    data = simulate(200).eval(f"site = id % {levels}")
    assert set(analyse(data, subgroups=["site"]).contrasts().numbers.reference.dropna()) == {reference}


@pytest.mark.parametrize(
    ("columns", "unit"),
    [(["risk_100d", "risk_{}d"], None), (["risk_100d"], "days")],
)
def test_a_time_in_a_columns_name_may_be_off_by_a_tenth(analyse, columns, unit):
    def analysis(days):
        names = [name.format(days) for name in columns]
        data = cohort(10, 10).assign(**dict.fromkeys(names, 0.5))
        return analyse(data, predictions=names, horizon=days, time_unit=unit)

    assert analysis(109).ledger().value("evaluated", prediction="risk_100d") == 20
    with pytest.raises(pmx.Refusal, match="may not be for the one horizon"):
        analysis(111)


@pytest.mark.parametrize(
    ("periods", "plotted", "thinned"),
    [(2, False, False), (3, True, False), (12, True, False), (13, True, True)],
)
def test_3_periods_get_a_figure_and_12_are_shown(analyse, simulate, periods, plotted, thinned):
    data = pd.concat(simulate(40).assign(end=1 + i / 10) for i in range(periods))
    analysis = analyse(data, horizon="end")
    assert bool(analysis.if_needed("landmarks")) == plotted
    assert ("12 of the 13 periods are shown" in analysis.calibration().caption) == thinned
