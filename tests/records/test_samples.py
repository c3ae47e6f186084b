"""Real samples count once each, for the right subject, outcome and scale."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport import Refusal
from support import values


def counts(analysis):
    return [analysis.errors().value(name) for name in ("n", "subjects")]


def test_zero_residuals_mark_doses_only_in_nonmems_tables(analyse, samples):
    first = samples.TIME == 1
    fit = samples.assign(DV=samples.DV.mask(first, 0), PRED=samples.PRED.mask(first, 0))
    fit = fit.assign(RES=fit.DV - fit.PRED)
    assert counts(analyse(fit)) == [60, 12]
    assert counts(analyse(fit, nonmem=True)) == [48, 12]
    saved_again = fit.assign(PRED=samples.PRED)  # a prediction, an observed 0, and yet no residual
    assert counts(analyse(saved_again)) == [48, 12]


def test_a_covariate_named_res_marks_nothing_and_is_no_residual(analyse, samples):
    analysis = analyse(samples.assign(RES=samples.ID % 2), subgroups=["RES"])
    assert counts(analysis) == [60, 12]
    assert "depend on the observation" not in analysis.errors()[0].block.caption


def test_mdv_100_is_an_observation_and_101_is_none(analyse, samples):
    assert counts(analyse(samples.assign(MDV=np.tile([0, 100, 100, 101, 1], 12)), nonmem=True)) == [36, 12]


@pytest.mark.parametrize("column", ["ObsName", "outeq", "PCTESTCD", "PCSPEC"])
def test_outcomes_and_specimens_are_never_pooled(analyse, samples, column):
    mixed = samples.assign(**{column: np.where(samples.TIME > 5, "a", "b")}, DVID=1)
    for keys in ({}, {"endpoint": "DVID"}):
        with pytest.raises(Refusal, match=f"2 values of {column}"):
            analyse(mixed, **keys)
    assert len(analyse(mixed, endpoint=column).errors()) == 2


def test_specimens_that_where_lists_are_pooled(analyse, samples):
    mixed = samples.assign(PCSPEC=np.where(samples.ID > 5, "PLASMA", "SERUM"))
    assert counts(analyse(mixed, where="PCSPEC in ['PLASMA', 'SERUM']")) == [60, 12]


@pytest.mark.parametrize("keys", [{}, {"endpoint": "CMT"}])
def test_a_negative_compartment_is_the_same_endpoint(analyse, samples, keys):
    assert counts(analyse(samples.assign(CMT=np.where(samples.TIME == 24, -3, 3)), **keys)) == [60, 12]


@pytest.mark.parametrize(
    ("column", "words"), [("Scenario", "Scenario"), ("icen", "icen"), ("X", "more than once")]
)
def test_stacked_predictions_are_refused_under_any_name(analyse, samples, column, words):
    stacked = pd.concat(
        [samples.assign(PRED=samples.PRED + i, **{column: name}) for i, name in enumerate("ab")]
    )
    with pytest.raises(Refusal, match=words):
        analyse(stacked)
    assert counts(analyse(stacked, where=f"{column} == 'a'")) == [60, 12]


def test_stacked_replicates_are_refused_with_or_without_their_number(analyse, simulate, samples):
    replicates = simulate(samples, 10).assign(PRED=5)
    for frame, words in (
        (replicates, "REP has 10"),
        (replicates.drop(columns="REP"), "start again 10 times"),
    ):
        with pytest.raises(Refusal, match=words):
            analyse(frame)


def test_repeated_assays_and_crossover_periods_are_no_copies(analyse, samples):
    twice = pd.concat([samples.assign(REP=1), samples.assign(REP=2, DV=samples.DV * 1.03)])
    assert counts(analyse(twice.sort_values(["ID", "TIME"]))) == [120, 12]
    assert counts(analyse(twice.rename(columns={"REP": "PERIOD"}))) == [120, 12]
    assert counts(analyse(samples.assign(MODEL=samples.ID % 2))) == [60, 12]


def test_subjects_of_different_studies_are_kept_apart(analyse, samples):
    pooled = samples.assign(STUDYID=np.where(samples.ID > 6, "B", "A"), ID=samples.ID % 6)
    with pytest.raises(Refusal, match=r"subject: \[STUDYID, ID\]"):
        analyse(pooled)
    analysis = analyse(pooled, subject=["STUDYID", "ID"], individuals=["B/2"])
    assert values(analysis.errors()) == pytest.approx(values(analyse(samples).errors()))
    assert analysis.individual_fits().figures[0].axes[0].get_title("left") == "STUDYID/ID B/2"
    assert {"STUDYID", "ID"} <= set(analysis.records())
    assert counts(analyse(pooled, subject=["ID"])) == [60, 6]


def test_a_subject_may_go_on_to_an_extension_study(analyse, samples):
    assert counts(analyse(samples.assign(STUDY=np.where(samples.TIME > 6, 2, 1)))) == [60, 12]


def test_identifiers_that_a_spreadsheet_rounded_are_refused(analyse, save, samples):
    rounded = samples.assign(ID=[f"{200300400000 + 400000 * i:.5E}" for i in samples.ID])
    with pytest.raises(Refusal, match=r"(?s)too few digits.*spreadsheet"):
        analyse(rounded)
    with pytest.raises(Refusal, match="serve as a key"):
        analyse(rounded, subject=None, join=[{"file": save(rounded[["ID"]], "other"), "by": ["ID"]}])
    assert counts(analyse(samples.assign(ID=samples.ID.astype(object).replace(1, "1e+05")))) == [
        60,
        12,
    ]  # as R writes


def test_logarithms_are_not_taken_for_concentrations(analyse, samples):
    logs = samples.assign(DV=np.log(samples.DV), PRED=np.log(samples.PRED))
    with pytest.raises(Refusal, match=r"(?s)PRED is negative in 12 records.*scale: log"):
        analyse(logs)
    with pytest.raises(Refusal, match="LNDV is named like a logarithm"):
        analyse((logs + 5).rename(columns={"DV": "LNDV"}), observation="LNDV")
    by_hand = 100 * (samples.PRED / samples.DV - 1).mean()
    assert analyse(logs, scale="log").errors().value("mpe") == pytest.approx(by_hand)
    assert counts(analyse(logs, scale="linear")) == [60, 12]
    assert counts(analyse(logs.rename(columns={"DV": "CHG"}), observation="CHG")) == [60, 12]


def test_follow_up_may_be_counted_from_the_landmark():
    def calibration(time, **keys):
        data = pd.DataFrame({"id": range(4), "t": time, "status": [1, 0, 1, 0], "risk": 0.3})
        usual = {"subject": "id", "time": "t", "event": "status", "event_codes": [1], "predictions": ["risk"]}
        keys |= {"predicts": "risk", "landmark": 2, "window": 3, "validation": "external", "data": data}
        return pmx.RiskCalibration(pmx.Calibration.from_values(**usual | keys)).calibration()

    times = np.array([1, 1.5, 2.5, 4])
    with pytest.raises(Refusal, match="time_from: landmark"):
        calibration(times)
    table = calibration(times, time_from="landmark")
    assert table.value("observed") == pytest.approx(1 - 3 / 4 * 1 / 2)
    assert table.numbers.equals(calibration(times + 2).numbers)
    assert "is from the landmark" in table[0].block.caption
    assert calibration(times, time_from="origin").value("n") == 2


@pytest.mark.parametrize("kept", [["ID", "TIME", "REP"], ["NUM", "REP"], ["ID", "TIME"], ["NUM"]])
def test_simulations_may_come_in_any_order_that_their_columns_settle(analyse, simulate, samples, kept):
    data = samples.assign(NUM=samples.index + 1).sample(frac=1, random_state=1)
    rng = np.random.default_rng(1)
    plain = simulate(data).assign(NUM=np.tile(data.NUM, 9), DV=rng.lognormal(1, 1, 540))
    shuffled = plain.sample(frac=1, random_state=2)
    if "REP" not in kept:
        shuffled = shuffled.sort_values("REP")
    expected, found = (analyse(data, simulations=table) for table in (plain, shuffled[[*kept, "DV"]]))
    assert found.npde().numbers.equals(expected.npde().numbers)
    assert found.vpc_table().numbers.equals(expected.vpc_table().numbers)


def test_simulated_rows_that_nothing_places_are_refused(analyse, simulate, samples):
    twice = samples.assign(TIME=samples.TIME.replace(2, 1))
    with pytest.raises(Refusal, match="row number"):
        analyse(twice, simulations=simulate(twice).sample(frac=1, random_state=2))


def test_records_take_further_columns_when_the_prediction_comes_from_the_simulations(
    analyse, simulate, samples
):
    simulations = simulate(samples).assign(PRED=np.tile(samples.PRED, 9))
    data = samples.drop(columns="PRED").assign(WT=samples.ID + 60)
    records = analyse(data, simulations=simulations, predictions=["PRED"]).records("WT")
    assert (records.WT.tolist(), records.PRED.tolist()) == (data.WT.tolist(), samples.PRED.tolist())


def test_a_visual_check_withholds_the_values_of_one_or_two_subjects(analyse, simulate, samples):
    data = samples.assign(ARM=np.select([samples.ID <= 2, samples.ID <= 5], ["two", "three"], "rest"))
    figures = analyse(data, simulations=simulate(data), subgroups=["ARM"]).vpc_by_subgroup()
    assert "fewer than 3 subjects" in values(figures, level="two", bin=1)["observed_p50"]
    assert (
        values(figures, level="three", bin=1)["observed_p50"]
        == data.query("ARM == 'three' and TIME == 1").DV.median()
    )
    [panel] = [axes for axes in figures.figures[0].axes if "two" in axes.get_title("left")]
    drawn = np.concatenate([line.get_ydata() for line in panel.lines])
    assert not np.isin(data.DV[data.ARM == "two"], drawn).any()


def test_a_visual_check_prints_large_values_whole(analyse, simulate, samples):
    large = samples.assign(DV=samples.DV * 3e6, PRED=samples.PRED * 3e6)
    [figure] = analyse(large, simulations=simulate(large)).vpc().figures
    figure.draw_without_rendering()
    axis = figure.axes[0].yaxis
    labels = [float(label.get_text().replace("−", "-")) for label in axis.get_ticklabels()]
    assert labels == list(axis.get_ticklocs()) and not axis.get_offset_text().get_text()
