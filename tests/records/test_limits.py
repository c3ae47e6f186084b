"""Samples beyond a quantification limit are counted as such, however they are coded."""

import numpy as np
import pandas as pd
import pytest

from pmxreport import Refusal
from support import values


def ledger(analysis):
    return values(analysis.ledger())


def mean_error(frame):
    return pytest.approx((frame.PRED - frame.DV).mean(), abs=1e-4)


def with_doses(frame, **columns):
    doses = frame.groupby("ID", as_index=False).first().assign(TIME=0, DV=0, **columns)
    return pd.concat([doses, frame]).sort_values(["ID", "TIME"], ignore_index=True)


@pytest.fixture
def low(samples):
    return samples.DV < 1


@pytest.mark.parametrize(
    ("value", "flag", "keys"),
    [(0, "BLQ", {"blq": "BLQ"}), (0, "BLOQ", {}), (0.5, "OTHER", {"lloq": 1}), (1, "OTHER", {"lloq": 1})],
)
def test_samples_with_mdv_1_are_below_the_limit_and_no_doses(analyse, samples, low, value, flag, keys):
    coded = samples.assign(DV=samples.DV.mask(low, value), EVID=0, MDV=low * 1, **{flag: low * 1})
    analysis = analyse(with_doses(coded, EVID=1, MDV=1, **{flag: 1}), nonmem=True, **keys)
    counts = ledger(analysis)
    assert (counts["non_observation"], counts["blq"], counts["evaluated"]) == (12, low.sum(), (~low).sum())
    assert analysis.errors().value("mean_error") == mean_error(samples[~low])


def test_valueless_samples_are_refused_only_if_their_predictions_are_low(analyse, samples, low):
    def coded(lost):
        return samples.assign(DV=samples.DV.mask(lost, 0), EVID=0, MDV=lost * 1)

    with pytest.raises(Refusal, match=r"(?s)prediction is low.*observed_when: EVID == 0"):
        analyse(coded(low), lloq=1)
    assert ledger(analyse(coded(low), lloq=1, observed_when="EVID == 0"))["blq"] == low.sum()
    assert ledger(analyse(coded(samples.index % 7 == 0), lloq=0.1))["non_observation"] == 9


@pytest.mark.parametrize("keys", [{"blq": "FLAG"}, {"lloq": 1}])
def test_samples_under_m3_are_not_among_the_doses(analyse, samples, low, keys):
    fit = samples.assign(DV=samples.DV.mask(low, 1), PRED=samples.PRED.mask(low, 0.6), FLAG=low * 1)
    fit = with_doses(fit.assign(RES=(fit.DV - fit.PRED).mask(low, 0)), RES=0, FLAG=0)
    counts = ledger(analyse(fit, nonmem=True, **keys))
    assert (counts["non_observation"], counts["blq"]) == (12, low.sum())
    with pytest.raises(Refusal, match=r"(?s)M3.*lloq or blq"):
        analyse(fit, nonmem=True)


@pytest.mark.parametrize("take", [{}, {"take": ["ID"]}])
def test_samples_that_the_run_ignored_are_counted_from_the_data_set(analyse, save, samples, low, take):
    data_set = samples.drop(columns="PRED").assign(NUM=samples.index, BLQ=low * 1, CMT=2)
    others = pd.concat(
        [data_set.assign(ID=99, NUM=data_set.NUM + 100), data_set.assign(CMT=3, NUM=data_set.NUM + 200)]
    )
    join = [{"file": save(pd.concat([data_set, others]), "set"), "by": ["NUM"], **take}]
    table = samples.assign(NUM=samples.index, CMT=2)[~low]
    analysis = analyse(table, join=join)
    assert ledger(analysis)["blq_ignored"] == low.sum()
    assert (
        f"{low.sum()} records below the quantification limit left out" in analysis.errors()[0].block.caption
    )
    assert "seem to under-predict" in " ".join(repr(analysis.summary()).split())
    assert ledger(analyse(table, join=join, where="ID <= 3"))["blq_ignored"] == low[samples.ID <= 3].sum()


@pytest.mark.parametrize("word", ["<1", "< 1.0", "BLQ", "<LLOQ", "bql (<1)"])
def test_results_in_words_are_below_the_limit(analyse, samples, low, word):
    written = samples.assign(DV=samples.DV.astype(object).mask(low, word))
    analysis = analyse(written, subgroups=[{"column": "DV", "cuts": [5]}])
    assert ledger(analysis)["blq"] == low.sum()
    assert analysis.errors().value("mean_error") == mean_error(samples[~low])


@pytest.mark.parametrize(
    ("measured", "below"), [("none", "bloq"), ("N", "Y"), ("", "left"), ("Non-BLQ", "BLQ")]
)
def test_flags_may_be_words(analyse, samples, low, measured, below):
    assert ledger(analyse(samples.assign(F=np.where(low, below, measured)), blq="F"))["blq"] == low.sum()


def test_a_column_that_holds_no_flags_is_refused(analyse, samples):
    for cells in (0.05, "maybe"):
        with pytest.raises(Refusal, match="is no flag"):
            analyse(samples.assign(F=cells), blq="F")


def test_adams_category_of_a_result_flags_it(analyse, samples, low):
    adpc = samples.assign(DV=samples.DV.mask(low, 0.5), AVALCAT1=np.where(low, "BLQ", "1 to 100 mg/L"))
    with pytest.raises(Refusal, match="blq: AVALCAT1"):
        analyse(adpc)
    assert ledger(analyse(adpc, blq="AVALCAT1"))["blq"] == low.sum()
    bands = samples.assign(AVALCAT1=np.where(low, "<1", ">=1"))  # ranges of the result, and no limit
    assert ledger(analyse(bands))["evaluated"] == len(samples)


def test_a_column_named_blq_may_hold_the_limit(analyse, samples, low):
    assert ledger(analyse(samples[~low].assign(BLQ=0.5)))["evaluated"] == (~low).sum()


def test_imputed_values_are_known_from_the_reported_result(analyse, samples, low):
    adpc = samples.assign(DV=samples.DV.mask(low, 0.5), PCSTRESC=samples.DV.astype(object).mask(low, "<BLQ"))
    with pytest.raises(Refusal, match="blq: PCSTRESC"):
        analyse(adpc)
    assert ledger(analyse(adpc, blq="PCSTRESC"))["blq"] == low.sum()
    assert ledger(analyse(adpc[~low], blq="PCSTRESC"))["blq"] == 0  # its numbers are no flags


@pytest.mark.parametrize("value", [0, 0.5, 1])
def test_a_pile_is_refused_until_the_limit_is_given(analyse, samples, low, value):
    piled = samples.assign(DV=samples.DV.mask(low, value))
    with pytest.raises(Refusal, match=r"(?s)piled at.*lloq"):
        analyse(piled)
    assert ledger(analyse(piled, lloq=1))["blq"] == low.sum()
    assert ledger(analyse(piled, blq=False))["evaluated"] == 60


def test_one_studys_pile_is_found_among_the_lower_values_of_another(analyse, samples, low):
    other = samples.assign(ID=samples.ID + 20, DV=samples.DV * 0.9)
    with pytest.raises(Refusal, match="piled at 1"):
        analyse(pd.concat([samples.assign(DV=samples.DV.mask(low, 1)), other]))


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_data_have_no_pile(analyse, samples, seed):
    rng = np.random.default_rng(seed)
    rounded = np.maximum((samples.PRED * rng.lognormal(0, 0.3, 60)).round(1), 0.1)
    kinds = [
        (with_doses(samples.assign(DV=rounded), PRED=0), "mg/L"),  # samples before the first dose
        (samples.assign(DV=rng.poisson(samples.PRED / 4)), None),
        (samples.assign(DV=np.maximum(rng.normal(-70, 40, 60), -100)), "%"),
        (samples.assign(DV=np.maximum(rng.normal(10, 25, 60), 0)), "mm"),
        (samples.assign(DV=rng.normal(-1, 1, 60), PRED=-samples.PRED / 9), "mmol/L"),
    ]
    for frame, unit in kinds:
        assert ledger(analyse(frame, unit=unit))["evaluated"] == len(frame)


def test_dose_rows_without_a_flag_are_neither_samples_nor_below_the_limit(analyse, samples):
    pressure = samples.assign(DV=samples.DV + 120, PRED=samples.PRED + 120)
    for frame, keys in ((samples, {}), (samples, {"lloq": 0.1}), (pressure, {"unit": "mmHg"})):
        with pytest.raises(Refusal, match="observed_when"):
            analyse(with_doses(frame), **keys)


@pytest.mark.parametrize("coding", ["flag", "limit", "words"])
def test_values_above_the_upper_limit_are_left_out_and_rank_highest(analyse, simulate, samples, coding):
    high = samples.DV > 10
    frame, keys = {
        "flag": (samples.assign(DV=samples.DV.mask(high, 10), CENS=high * -1), {"blq": "CENS"}),
        "limit": (samples.assign(DV=samples.DV.mask(high, 10)), {"uloq": 10}),
        "words": (samples.assign(DV=samples.DV.astype(object).mask(high, ">10")), {}),
    }[coding]
    counts = ledger(analyse(frame, **keys))
    assert (counts["blq"], counts["alq"], counts["evaluated"]) == (0, high.sum(), (~high).sum())
    row = values(analyse(frame, simulations=simulate(samples), bins=1, **keys).vpc_table(), bin=1)
    assert [row["observed_p5"], row["observed_p50"]] == pytest.approx(
        samples.DV.quantile([0.05, 0.5]).tolist()
    )
    assert row["observed_p95"] == "it rests on a record above the quantification limit"


def test_expected_errors_leave_out_simulated_values_above_the_limit(analyse, simulate, samples):
    simulations = simulate(samples)
    analysis = analyse(samples, simulations=simulations, uloq=10, predictions=["PRED"])
    kept = (simulations.DV <= 10).groupby(simulations.REP).sum()
    assert analysis.expected_errors().value("n", analysis="expected_errors") == kept.median()
    with pytest.raises(Refusal, match="Give uloq too"):
        analyse(
            samples.assign(C=-1 * (samples.DV > 10)), simulations=simulations, blq="C", predictions=["PRED"]
        )


def test_a_visual_check_counts_samples_with_mdv_1_or_says_that_they_were_not_simulated(
    analyse, save, simulate, samples, low
):
    coded = samples.assign(DV=samples.DV.mask(low, 0), MDV=low * 1, BLQ=low * 1)
    simulations = simulate(samples)
    row = values(analyse(coded, simulations=simulations, bins=1).vpc_table(), bin=1)
    assert (row["n"], row["observed_blq"]) == (60, pytest.approx(low.mean()))
    assert row["observed_p50"] == pytest.approx(samples.DV.median())
    for lacking in (simulate(samples[~low]), simulate(samples.assign(PRED=samples.PRED.mask(low, 0)))):
        with pytest.raises(Refusal, match=r"(?s)no simulated values.*MDV 0"):
            analyse(coded, simulations=lacking)
    join = [{"file": save(coded, "set"), "by": ["ID", "TIME"]}]
    with pytest.raises(Refusal, match=f"the data set has {low.sum()} samples below the limit"):
        analyse(samples[~low], simulations=simulate(samples[~low]), join=join)
