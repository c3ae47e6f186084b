import re
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

import pmxreport as pmx
from calibration.report import everything, said
from pmxreport.faults import SelfCheckFailed
from pmxreport.stats import incidence
from support import ROOT, values

TABLES = ("calibration", "contrasts", "recalibration", "discrimination", "sensitivity")
DYNAMIC = {"landmark": "visit", "window": 2, "horizon": None}


def at_visits(data, *visits):
    return pd.concat([data.assign(visit=visit) for visit in visits], ignore_index=True)


def test_the_example_is_fine_pooled_and_off_in_opposite_directions_by_stage(tmp_path):
    runpy.run_path(str(ROOT / "params/data/simulate_risks.py"))["main"](tmp_path)
    assert (tmp_path / "simulated-risks.csv").read_bytes() == (
        ROOT / "params/data/simulated-risks.csv"
    ).read_bytes()
    text = said(pmx.RiskCalibration(pmx.Calibration.from_file(ROOT / "params/calibration.yml")))
    assert "That is inconclusive" in text and "Its calibration differs by disease stage." in text


def test_row_order_time_unit_codes_and_survival_change_no_number(analyse, simulate):
    data = simulate(200, competing=0.1, grid=0.25)
    other = data.sample(frac=1, random_state=1)
    other = other.assign(
        time=other.time * 12, risk=1 - other.risk, status=other.status.map({0: "C", 1: "D", 2: "T"})
    )
    codes = {"event_codes": ["D"], "competing_codes": ["T"], "censored_codes": ["C"]}
    first = analyse(data, subgroups=["site"], competing_codes=[2])
    second = analyse(other, subgroups=["site"], horizon=24, predicts="survival", **codes)
    numbers = (everything(each, TABLES).numbers.drop(columns="horizon") for each in (first, second))
    pd.testing.assert_frame_equal(*numbers, rtol=1e-7)


def test_each_model_has_its_own_subjects_and_holm_family(analyse, simulate):
    data = at_visits(simulate(300), 0, 1)
    data["half"] = (data.risk / 2).where(data.id % 3 > 0)
    keys = DYNAMIC | {"subgroups": ["arm", "site"]}
    both = analyse(data, predictions={"risk": "Full", "half": "Half"}, **keys)
    for column in ("risk", "half"):
        alone = analyse(data.dropna(subset=column), predictions=[column], **keys)
        together = everything(both, TABLES).numbers.query("prediction == @column").reset_index(drop=True)
        pd.testing.assert_frame_equal(together.iloc[:, :-1], everything(alone, TABLES).numbers.iloc[:, :-1])
    p = both.contrasts().numbers.query("prediction == 'half'").groupby("statistic").value.min()
    assert p["p_holm"] == pytest.approx(min(6 * p["p"], 1))
    assert "6 comparisons per model" in both.contrasts()[0].block.caption
    assert "evaluated on different subjects" in said(both)
    titles = [panel.get_title("left") for figure in both.forest().figures for panel in figure.axes]
    assert titles == ["0 to 2 years", "1 to 3 years"]


def test_subjects_without_a_level_are_shown_and_not_compared(analyse, simulate):
    data = simulate(120)
    analysis = analyse(
        data.assign(arm=data.arm.where(data.id >= 20)), subgroups=[{"column": "arm", "reference": "B"}]
    )
    assert values(analysis.calibration(), level="Missing")["n"] == 20
    assert set(analysis.contrasts().numbers.level) == {"A", "All"}
    a, b = (values(analysis.calibration(), level=level)["difference"] for level in "AB")
    assert values(analysis.contrasts(), level="A")["contrast"] == pytest.approx(a - b)
    assert values(analysis.contrasts(), level="All")["heterogeneity_df"] == 1


def test_the_table_of_differences_brings_their_contrasts(analyse, simulate):
    assert len(analyse(simulate(60), subgroups=["arm"], exhibits=["calibration"]).contrasts()) == 1
    assert not analyse(simulate(60), subgroups=["arm"], exhibits=["curve"]).contrasts()


def test_risks_of_a_rare_event_are_not_rounded_to_nothing(analyse):
    data = pd.DataFrame({"id": range(10_000), "time": [1] * 3 + [3] * 9997, "status": 1, "risk": 0.00012})
    analysis = analyse(data)
    assert "0.030% observed against 0.012% predicted" in said(analysis)
    assert {"0.012", "0.030", "0.018"} <= set(analysis.calibration()[0].block.rows[0].cells)


def test_a_pooled_finding_says_when_it_rests_on_few_events(analyse):
    data = pd.DataFrame({"id": range(40), "time": 3, "status": 0, "risk": 0.5})
    assert re.search(r"is −50.0 percentage points .* Sparse: .* is over-predicted", said(analyse(data)))


def test_captions_follow_the_definitions(analyse, simulate):
    keys = {"competing_codes": [2], "outcome": "death", "competing_outcome": "transplant", "where": "id > 3"}
    keys["time_from"] = "origin"
    analysis = analyse(
        simulate(200, competing=0.1), **keys, subgroups=["arm"], landmark=1, horizon=3, interval="wald"
    )
    of_risks = [name for name in pmx.Calibration.EXHIBITS if name not in ("summary", "ledger", "population")]
    for block in (each.block for each in everything(analysis, of_risks)):
        assert "risk of death from 1 to 3 years" in block.title
        for words in ("Aalen-Johansen", "transplant (status = 2)", "at the landmark", "id > 3", "external"):
            assert words in block.caption
    for exhibit in everything(analysis, ("calibration", "forest", "contrasts")):
        assert all(words in repr(exhibit).replace("\n", " ") for words in ("Wald", "over-prediction"))
    assert "not calibration" in analysis.discrimination()[0].block.caption


def test_a_large_difference_with_a_wide_interval_is_neither_finding_nor_agreement(analyse):
    data = pd.DataFrame(
        {"id": range(8), "time": [1, 1, 3, 3, 3, 3, 3, 3], "status": 1, "risk": 0.25, "arm": list("AAAABBBB")}
    )
    text = said(analyse(data, subgroups=["arm"], validation="apparent"))
    assert not re.search(r"(over|under)-predicted|differs", text)
    assert "is not ruled out" in text and "only apparent" in text


def test_the_summary_names_the_direction_the_slope_and_a_filter_on_the_outcome(analyse, simulate):
    data = simulate(2000)
    data.loc[data.time.idxmin(), ["arm", "status"]] = "C", 0
    text = said(analyse(data.assign(risk=data.risk**3), subgroups=["arm"], where="time > 0"))
    assert "is under-predicted" in text and "over-predicted" not in text and "slope is 0." in text
    assert "selects subjects by their outcome (time)" in text


def test_survival_that_is_declared_as_risk_is_pointed_out(analyse, simulate):
    data = simulate(500)
    text = said(analyse(data.assign(risk=1 - data.risk)))
    assert "check whether they are risk or survival" in text and "too extreme" not in text


def test_figures_draw_the_tables_numbers(analyse, simulate):
    analysis = analyse(at_visits(simulate(300), 0, 0.5, 1), **DYNAMIC, subgroups=["arm"])
    table = analysis.calibration().numbers.query("statistic == 'difference'")
    points = analysis.forest().figures[0].axes[2].lines[0].get_xdata()
    assert points == pytest.approx(100 * table.query("landmark == 1").value.to_numpy())
    line = analysis.landmarks().figures[0].axes[0].lines[0].get_xydata()
    assert line == pytest.approx(table.query("level == 'All'")[["landmark", "value"]].to_numpy() * [1, 100])
    for panel, name in zip(analysis.landmarks().figures[0].axes[1:], ("auc", "brier"), strict=False):
        scores = [analysis.performance().value(name, landmark=time) for time in (0, 0.5, 1)]
        assert panel.lines[0].get_ydata() == pytest.approx(scores)
    follow_up, row = analysis.follow_up(), values(analysis.calibration(), landmark=0, level="A")
    assert follow_up.figures[0].axes[0].lines[0].get_ydata()[-1] == pytest.approx(100 * row["observed"])
    last = values(follow_up, landmark=0, level="A", bin=5)
    assert last == {name: row[name] for name in ("n", *incidence.COUNTS)} | {"time": 2}


def test_counts_over_time_by_hand(analyse):
    data = pd.DataFrame(
        {"id": range(5), "time": [0.5, 0.5, 1.2, 2, 3], "status": [1, 0, 2, 1, 0], "risk": 0.4}
    )
    counts = analyse(data, competing_codes=[2]).follow_up().numbers.groupby("statistic").value.apply(list)
    assert counts["at_risk"] == [5, 4, 3, 2, 1]
    assert counts["events"] == [0, 1, 1, 1, 2]
    assert counts["censored"] == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("periods", "axis", "panels"),
    [
        ([(0, 1), (0, 2), (0, 3)], "Horizon", 1),
        ([(0, 3), (1, 3)], "Landmark", 1),
        ([(0, 1), (0, 2), (1, 2), (1, 3)], "Landmark", 2),
    ],
)
def test_a_line_across_time_has_one_point_at_each_time(analyse, simulate, periods, axis, panels):
    data = pd.concat([simulate(50).assign(visit=visit, end=end) for visit, end in periods])
    (figure,) = analyse(data, landmark="visit", horizon="end").landmarks().figures
    assert figure.axes[-1].get_xlabel() == f"{axis} (years)"
    assert [panel.get_ylabel() for panel in figure.axes].count("Difference (points)") == panels
    assert all((np.diff(panel.lines[0].get_xdata()) > 0).all() for panel in figure.axes)


def test_a_missing_censoring_covariate_withholds_only_its_groups(analyse, simulate):
    data = simulate(300)
    data.loc[data.arm.eq("A").idxmax(), "site"] = None
    table = analyse(data, subgroups=["arm"], censoring_covariates=["site", "risk"]).sensitivity()
    assert "missing" in values(table, level="A")["observed_weighted"]
    assert values(table, level="B")["observed_weighted"] == pytest.approx(
        values(table, level="B")["observed"], abs=0.03
    )
    assert "site and risk" in table[0].block.caption


def test_only_the_exhibits_that_are_asked_for_are_made(analyse, simulate):
    analysis = analyse(simulate(200), subgroups=["arm"], exhibits=["calibration", "forest", "curve"])
    assert [each.block.name for each in everything(analysis)] == [
        "ledger",
        "forest",
        "calibration",
        "contrasts",
        "curve",
    ]


def test_a_wrong_observed_risk_stops_the_build(analyse, simulate, monkeypatch):
    monkeypatch.setattr(incidence, "_product", lambda factors: np.append(1, np.cumprod(factors**1.01)))
    with pytest.raises(SelfCheckFailed, match="observed risk differs"):
        analyse(simulate(100)).calibration()


ROWS = st.tuples(
    st.sampled_from([0.5, 1, 2, 3, 4]),
    st.integers(0, 2),
    st.sampled_from([0, 0.3, 1, np.nan]),
    st.sampled_from(["A", "$B$", None]),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=12)
@given(st.lists(ROWS, max_size=6), st.sampled_from([1, 12]), st.sampled_from(["mover", "wald"]))
def test_any_awkward_study_gives_every_exhibit_without_nan_or_warning(analyse, rows, copies, method):
    data = pd.DataFrame([(0.5, 1, 0.2, "A"), *rows] * copies, columns=["time", "status", "risk", "arm"])
    data = at_visits(data.assign(id=data.index), 0, 1)
    keys = {"competing_codes": [2], "subgroups": ["arm"], "interval": method, "thresholds": [0.3]}
    data["other"] = data.risk.to_numpy()[::-1]
    exhibits = everything(
        analyse(data, **DYNAMIC, **keys, predictions=["risk", "other"][: 1 + len(rows) % 2])
    )
    assert not re.search(r"\b(nan|inf|None)\b", repr(exhibits))
    assert (exhibits.numbers.value.isna() == exhibits.numbers.reason.notna()).all()


def test_the_groups_of_one_period_stand_together(analyse, simulate):
    analysis = analyse(at_visits(simulate(80), 0, 1), **DYNAMIC, subgroups=["arm"], time_from="origin")
    lines = [row.cells[0] for row in analysis.calibration()[0].block.rows]
    assert lines[:5] == ["From 0 to 2 years", "All subjects", "arm: A", "arm: B", "From 1 to 3 years"]


def test_periods_that_are_not_shown_keep_all_their_numbers(analyse, simulate):
    data = at_visits(simulate(200), 0, 0.25, 0.5, 0.75, 1).assign(flat=lambda d: d.risk**0.5)
    keys = DYNAMIC | {"predictions": ["risk", "flat"], "subgroups": ["arm"], "thresholds": [0.3]}
    every, some = analyse(data, **keys), analyse(data, **keys, periods_shown=3)
    for name in pmx.Calibration.EXHIBITS:
        whole, short = getattr(every, name)(), getattr(some, name)()
        assert set(short.numbers.to_csv(index=False).splitlines()) == set(
            whole.numbers.to_csv(index=False).splitlines()
        )
        if name not in ("summary", "ledger", "population", "landmarks", "landmarks_together"):
            titles = [axes.get_title("left") for figure in short.figures for axes in figure.axes]
            text = " ".join([repr(short), *titles]).replace("\n", " ")
            assert (
                all(period in text for period in ("0 to 2", "0.5 to 2.5", "1 to 3"))
                and "0.25 to 2.25" not in text
            )
            assert "3 of the 5 periods are shown" in short.caption and "are shown" not in whole.caption
    line, symbols = some.landmarks().figures[0].axes[0].lines[:2]
    assert (len(line.get_xdata()), len(symbols.get_xdata())) == (5, 3)


def test_a_model_with_one_period_among_many_is_shown(analyse, simulate):
    columns = {f"c{i}": {"label": "Cox", "horizon": i} for i in (1, 2, 3)} | {"risk": {"horizon": 2}}
    data = simulate(60).assign(c1=0.2, c2=0.3, c3=0.4)
    analysis = analyse(data, predictions=columns, horizon=None, periods_shown=2)
    assert "0 to 2 years" in repr(analysis.comparisons())


def test_a_tiny_groups_interval_ends_in_an_arrow_and_leaves_the_axis_alone(analyse, simulate):
    data = simulate(2000, censoring=0)
    data.loc[:1, "arm"] = "C"
    [forest] = analyse(data, subgroups=["arm"]).forest()
    [panel] = forest.figure.axes
    assert panel.get_xlim()[1] < 10 < 100 * forest.value("difference_upper", level="C")
    assert {"<", ">"} & {line.get_marker() for line in panel.lines} and "Arrows" in repr(forest)


def test_no_figure_has_small_text_or_a_title_with_a_status_code(analyse, simulate):
    data = simulate(300).assign(flat=lambda d: d.risk**0.5)
    keys = {
        "predictions": ["risk", "flat"],
        "subgroups": ["arm"],
        "thresholds": [0.3],
        "names": {"arm": "Regimen"},
    }
    exhibits = everything(analyse(at_visits(data, 0, 1), **DYNAMIC, **keys))
    texts = [text for figure in exhibits.figures for text in figure.findobj(Text) if text.get_text()]
    assert min(text.get_fontsize() for text in texts) == 9
    assert not re.search(r"status|\barm\b", exhibits.title + " ".join(text.get_text() for text in texts))


def test_an_exhibit_that_repeats_others_comes_when_it_is_named(analyse, simulate):
    data = at_visits(simulate(100), 0, 1)
    assert not analyse(data, **DYNAMIC).if_needed("landmarks") and analyse(data, **DYNAMIC).landmarks()
    assert analyse(data, **DYNAMIC, exhibits=["landmarks"]).if_needed("landmarks")
    assert not analyse(data, **DYNAMIC, subgroups=["arm"], exhibits=["curve"]).if_needed("discrimination")
