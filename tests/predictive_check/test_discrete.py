"""The checks of events and of categories."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, ecdf

import pmxreport as pmx
from support import command, results, values, write

EVENTS = {"observation": None, "event": "DV", "event_codes": [1]}
DATA = {"ID": [1, 2, 3, 4, 5], "TIME": [5, 3, 8, 2, 3], "DV": [1, 0, 0, 1, 1], "ARM": [*"aabba"]}


def replicates(*trials):
    """A row for each subject. A negative time is a censoring."""
    rows = [(k, i, abs(t), int(t > 0)) for k, trial in enumerate(trials, 1) for i, t in enumerate(trial, 1)]
    return pd.DataFrame(rows, columns=["REP", "ID", "TIME", "DV"])


SIMULATED = replicates([1, 4, -8, -8, -8], [6, -8, -8, -8, -8], [1, 2, 3, -4, -5])


def said(analysis):
    return repr(analysis.summary()).replace("\n", " ")


def survival(analysis):
    return analysis.vpc_table().numbers.dropna(subset="bin").set_index(["bin", "statistic"]).value


def test_the_curves_by_hand(check):
    table = check(DATA, SIMULATED, **EVENTS, bins=[0, 3, 6, 9]).vpc_table()
    # Events at 2, 3 and 5 among 5, 4 and 2 subjects: the one censored at 3 is still at risk.
    # At 3 the replicates have 4/5, 1 and 2/5.
    assert values(table, bin=2) == pytest.approx(
        {
            **{"time": 3, "at_risk": 4, "observed_survival": 4 / 5 * 3 / 4, "replicates": 3},
            **{"simulated_survival": 0.8, "simulated_survival_lower": 0.42, "simulated_survival_upper": 0.99},
        }
    )
    # The third replicate has ended by 6, and is not carried forward.
    later = values(table, bin=3)
    assert [later[name] for name in ("at_risk", "replicates")] == [1, 2]
    assert [later["observed_survival"], later["simulated_survival"]] == pytest.approx([0.3, 0.7])
    ended = values(table, bin=4)
    assert ended["observed_survival"] == ended["simulated_survival"] == "the observed follow-up has ended"


@pytest.mark.parametrize("seed", range(3))
def test_the_curves_of_each_level_are_scipys(seed):
    rng = np.random.default_rng(seed)
    signed = rng.integers(1, 12, (21, 40)) * rng.choice([1, 1, -1], (21, 40))
    signed[:, :2] = -12
    data = replicates(signed[0]).drop(columns="REP").assign(ARM=np.arange(40) % 2)
    simulated = replicates(*signed[1:]).sample(frac=1, random_state=seed)
    keys = {"subject": "ID", "time": "TIME", "bins": 4, "subgroups": ["ARM"]}
    found = pmx.vpc(data.sample(frac=1, random_state=seed), simulated, **keys, **EVENTS).query("level == '1'")
    samples = [CensoredData.right_censored(abs(trial), trial < 0) for trial in signed[:, 1::2]]
    curves = [ecdf(sample).sf.evaluate([0, 3, 6, 9, 12]) for sample in samples]
    assert found.observed_survival.tolist() == pytest.approx(curves[0])
    assert found.simulated_survival_lower.tolist() == pytest.approx(np.quantile(curves[1:], 0.025, axis=0))


@pytest.mark.parametrize(("ended", "has_range"), [(2, True), (3, False)])
def test_a_range_needs_half_of_the_replicates(check, ended, has_range):
    simulated = replicates(*([k + 1, 4, 4, 4, -5 if k < ended else -8] for k in range(4)))
    at_six = values(check(DATA, simulated, **EVENTS, bins=[0, 6]).vpc_table(), bin=2)
    assert (at_six["simulated_survival"] != "follow-up has ended in most simulations") == has_range


def test_a_curve_that_reached_0_stays_there_and_steps_reach_their_events(check):
    data = {"ID": [1, 2], "TIME": [0.3, 0.4], "DV": [1, 1]}
    found = survival(check(data, replicates([0.1, 0.2], [0.35, 0.2]), **EVENTS, bins=4))
    assert [found[4, "at_risk"], found[4, "observed_survival"]] == [2, 0.5]
    assert [found[5, "replicates"], found[5, "simulated_survival_upper"]] == [2, 0]


def test_the_first_event_on_a_grid_counts_and_replicates_need_no_numbers(check):
    rows = [(i, t, int(dv and t >= end), 0) for _, i, end, dv in SIMULATED.to_numpy() for t in range(end + 1)]
    rows = [row for i, t, dv, _ in rows for row in [(i, t, dv, 0), *[(i, t + 1, 1, 0)] * dv, (i, 20, 0, 1)]]
    grid = pd.DataFrame(rows, columns=["ID", "TIME", "DV", "EVID"])
    assert survival(check(DATA, grid, **EVENTS)).equals(survival(check(DATA, SIMULATED, **EVENTS)))


def test_where_picks_subjects_in_both_tables_and_rows_too(check):
    found = survival(check(DATA, SIMULATED, **EVENTS, where="ARM == 'a'", bins=[0, 3]))
    assert [found[2, "observed_survival"], found[2, "simulated_survival"]] == pytest.approx([2 / 3, 2 / 3])
    data, joint = (
        pd.concat([table.assign(DVID=2), table.assign(DVID=1, DV=1, TIME=1)]).sort_values("ID")
        for table in (pd.DataFrame(DATA), SIMULATED)
    )
    alone = survival(check(DATA, SIMULATED, **EVENTS))
    assert survival(check(data, joint, **EVENTS, where="DVID == 2")).equals(alone)
    with pytest.raises(pmx.Refusal, match=r"sims.csv: there is no column DVID"):
        check(data, joint.drop(columns="DVID"), **EVENTS, where="DVID == 2")
    with pytest.raises(pmx.Refusal, match="never pooled"):
        check(DATA, joint, **EVENTS)


def test_a_status_named_like_a_flag_of_the_limit_is_a_status(check):
    data, simulated = (table.assign(CENS=1 - table.DV) for table in (pd.DataFrame(DATA), SIMULATED))
    keys = EVENTS | {"event": "CENS", "event_codes": [0], "censored_codes": [1]}
    assert survival(check(data, simulated, **keys)).equals(survival(check(DATA, SIMULATED, **EVENTS)))


@pytest.mark.parametrize(
    ("censored", "bins", "told"),
    [(-8, [0, 8], True), (-7, [0, 8], False), (-8, [0, 3], False), (-8, [0, 4, 9], True)],
)
def test_dropout_that_was_not_simulated_is_told(check, censored, bins, told):
    analysis = check(DATA, replicates([1, 4, -8, -8, censored], [6, -8, -8, -8, -8]), **EVENTS, bins=bins)
    assert ("too narrow" in analysis.vpc().caption) == ("too narrow" in said(analysis)) == told


@pytest.mark.parametrize(("fourth", "told"), [(-8, True), (-6, False)])
def test_dropout_is_told_where_the_simulations_have_only_a_part_of_it(check, fourth, told):
    simulated = replicates([1, 4, -8, fourth, -7], [6, -8, -8, -8, -7])
    assert ("too narrow" in said(check(DATA | {"DV": [0, 0, 0, 1, 1]}, simulated, **EVENTS))) == told


def test_the_summary_counts_misses_and_gives_no_verdict(check):
    text = said(check(DATA, SIMULATED, **EVENTS, bins=[0, 3, 6, 9], subgroups=["ARM"]))
    # At 6: pooled 0.3 against 0.6 and 0.8; a has 0 against 1/3 and 2/3; b has 1/2 against 1.
    assert "misses 1 of 2 tabled points" in text and "By ARM, the ranges miss 3 of 4" in text
    assert "no test" in text and "Inconclusive" not in text


BY_TIME = pd.DataFrame({"ID": [1, 2, 3, 4, 5] * 3, "TIME": np.repeat([3, 6, 9], 5), "DV": 0})
OWN_ROWS = replicates([5, -3, -8, -2, 3], [-5, 3, 8, 2, -3])


@pytest.mark.parametrize(
    ("simulated", "keys", "words"),
    [
        (SIMULATED.drop(index=7), {}, "replicate 2 lacks subject 3"),
        (SIMULATED.drop(index=7).drop(columns="REP"), {}, "replicate 2 lacks subject 3"),
        (SIMULATED.assign(ID=SIMULATED.ID + 10), {}, "replicate 1 lacks subject 1"),
        (OWN_ROWS, {}, "beyond the observed event(?s:.*)planned follow-up"),
        (BY_TIME, {}, "order of time"),
        (pd.concat([BY_TIME] * 2), {}, "order of time"),
        (SIMULATED.assign(ID=SIMULATED.ID.mask(SIMULATED.index == 7)), {}, "subject is missing"),
        (SIMULATED[:5], {}, "one replicate"),
        (SIMULATED.assign(DV=2), {}, "code 2 is not declared"),
        (SIMULATED.assign(TIME=-1), {}, "missing or negative"),
        (SIMULATED.assign(MDV=SIMULATED.DV), {}, "observed_when"),
        (SIMULATED, {"subgroups": [{"column": "TIME", "cuts": [4]}]}, "TIME is part of the outcome"),
        (SIMULATED, {"where": "DV == 1"}, "DV is part of the outcome"),
        (SIMULATED, {"bins": [0, 100]}, "unit of TIME"),
        (SIMULATED, {"event_codes": None}, "list the status codes"),
        (SIMULATED, {"event_codes": [0]}, "also in censored_codes"),
        (SIMULATED, {"observation": "ARM"}, "place of observation"),
        (SIMULATED, {"categorical": True}, "does not go with event"),
        (SIMULATED, {"lloq": 1}, "lloq: it is for measurements"),
    ],
)
def test_unfair_checks_of_events_are_refused(check, simulated, keys, words):
    with pytest.raises(pmx.Refusal, match=words):
        check(DATA, simulated, **EVENTS | keys)


def test_a_group_holds_whole_subjects(check):
    data = pd.concat([pd.DataFrame(DATA), pd.DataFrame(DATA).assign(TIME=0, DV=0, ARM="a")])
    with pytest.raises(pmx.Refusal, match="subject 3 is in more than one group of ARM"):
        check(data, SIMULATED, **EVENTS, subgroups=["ARM"])


GRADES = {
    "ID": [1, 2, 3, 4] * 2,
    "TIME": [1] * 4 + [2] * 4,
    "DV": [0, 0, 0, 1, 1, 1, 1, 1],
    "ARM": [*"ab"] * 4,
}
SIMULATED_GRADES = [[0, 0, 1, 1, 0, 0, 0, 1], [0, 0, 0, 0, 0, 1, 1, 2], [0, 1, 1, 1, 0, 0, 1, 1]]


def test_the_shares_by_hand(check):
    analysis = check(GRADES, SIMULATED_GRADES, categorical=True, bins=[0, 2, 3, 4], names={"DV 2": "Severe"})
    table = analysis.vpc_table()
    # The replicates have 2, 4 and 1 zeros among the first bin's 4 records.
    assert values(table, variable="0", bin=1) == pytest.approx(
        {
            **{"n": 4, "time_from": 0, "time_to": 2, "observed_share": 0.75, "simulated_share": 0.5},
            **{"simulated_share_lower": 0.2625, "simulated_share_upper": 0.975},
        }
    )
    only_simulated = values(table, variable="2", bin=2)
    assert [only_simulated["observed_share"], only_simulated["simulated_share_upper"]] == [0, 0.95 / 4]
    assert values(table, variable="1", bin=3)["observed_share"] == "no records in the bin"
    assert "Severe" in repr(table) and not analysis.npde() and not analysis.npde_plots()
    assert "misses 2 of 6 observed shares" in said(analysis)


def test_there_may_be_20_categories(check):
    def with_categories(n):
        return check(GRADES, (np.arange(24) % n).reshape(3, 8), categorical=True)

    assert with_categories(20).vpc_table().numbers.variable.nunique() == 20
    with pytest.raises(pmx.Refusal, match="21 values"):
        with_categories(21)


@pytest.mark.parametrize("keys", [{"prediction_correction": "PRED"}, {"lloq": 0}, {"predictions": ["PRED"]}])
def test_categories_take_no_keys_of_measurements(check, keys):
    with pytest.raises(pmx.Refusal, match="it is for measurements"):
        check(GRADES, SIMULATED_GRADES, categorical=True, **keys)


@pytest.mark.parametrize(
    ("keys", "analysis"),
    [("event: DV\nevent_codes: [1]", "vpc_events"), ("observation: DV\ncategorical: true", "vpc_categories")],
)
def test_a_report_has_the_check_by_subgroup_and_nothing_of_measurements(check, tmp_path, keys, analysis):
    if analysis == "vpc_events":
        check(DATA, SIMULATED, **EVENTS)
    else:
        check(GRADES, SIMULATED_GRADES, categorical=True)
    common = "notebook: predictive_check\ndata: data.csv\nsimulations: sims.csv\nsubject: ID\ntime: TIME\n"
    write(tmp_path, "check.yml", f"{common}subgroups: [ARM]\n{keys}\n")
    done = command("build", "check.yml", "--formats=html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = results(tmp_path / "reports/check")
    assert {row["analysis"] for row in rows} == {"ledger", analysis}
    assert {row["level"] for row in rows if row["analysis"] == analysis} == {"All", "a", "b"}
    page = (tmp_path / "reports/check/report.html").read_text(encoding="utf-8")
    assert not any(word in page for word in ("NPDE", "Normalised", "percentile", "Unit not stated"))
