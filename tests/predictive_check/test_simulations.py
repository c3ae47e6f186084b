import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport import Refusal
from support import values, write

DATA = pd.DataFrame(
    {
        "ID": [7, 7, 7, 3, 3, 3],
        "TIME": [0, 1, 4, 0, 1, 5],
        "MDV": [1, 0, 0, 1, 0, 0],
        "DV": [0, 8, 4, 0, 9, 3],
    }
)


def stacked(data=DATA, replicates=6):
    """Replicate k has the observations plus k."""
    return pd.concat([data.assign(DV=data.DV + k) for k in range(1, replicates + 1)], ignore_index=True)


def changed(table, row, **cells):
    table = table.astype(dict.fromkeys(cells, object))
    table.loc[row, list(cells)] = list(cells.values())
    return table


def nonmem(table):
    lines = (" ".join(f"{value:11.4E}" for value in row) for row in table.to_numpy())
    return "\n".join(["TABLE NO.  1", " " + " ".join(table.columns), *lines, ""])


def test_replicates_may_hold_the_doses_or_not(check):
    # Both 36 and 24 rows divide by 6 records and by 4 observations.
    whole, bare = check(DATA, stacked()), check(DATA, stacked(DATA[DATA.MDV == 0]))
    assert values(whole.ledger())["replicates"] == values(bare.ledger())["replicates"] == 6
    assert whole.vpc_table().numbers.equals(bare.vpc_table().numbers)
    assert values(bare.vpc_table(), bin=1)["simulated_p50"] == 8.5 + 3.5


def test_blocks_of_a_nonmem_table_are_replicates_and_its_rounding_is_no_difference(check):
    data = DATA.assign(TIME=DATA.TIME * 1.2345678, ID=DATA.ID + 1234500 * DATA.ID)
    analysis = check(data, "".join(nonmem(data.assign(DV=data.DV + k)) for k in (1, 2, 3)))
    assert values(analysis.vpc_table(), bin=1)["simulated_p50"] == 8.5 + 2


def test_filtered_and_missing_observations_leave_every_replicate(check):
    analysis = check(changed(DATA, 4, DV=None), changed(stacked(), 4, DV=None), where="TIME < 5", bins=1)
    ledger = values(analysis.ledger())
    assert [ledger[step] for step in ("non_observation", "filtered", "without_observation", "checked")] == [
        2,
        1,
        1,
        2,
    ]
    assert values(analysis.vpc_table(), bin=1)["simulated_p50"] == 6 + 3.5


@pytest.mark.parametrize(
    ("simulations", "words"),
    [
        (stacked()[:-1], "35 rows are no multiple of the 6 records or the 4 observations"),
        (
            changed(stacked(), 35, TIME=5.01),
            r"line 37, column TIME: replicate 6 has 5.01, but the data have 5 ",
        ),
        (changed(stacked(), 8, TIME=None), "line 10, column TIME"),
        (changed(stacked(), 21, ID=7), "line 23, column ID: replicate 4 has 7"),
        (changed(stacked(), 21, ID="x"), "line 23, column ID: replicate 4 has x"),
        (stacked().sort_values(["ID", "TIME"], ascending=[False, True]), "one after another"),
        (changed(stacked(), 13, DV=None), "line 15, column DV: an observation has no finite simulated value"),
        (changed(stacked(), 13, DV="BLQ"), "line 15, column DV"),
        (stacked().drop(columns="ID"), "there is no column ID"),
        (stacked().rename(columns={"DV": "Y"}), "with the key simulated"),
        (stacked(replicates=1), "it holds one replicate"),
        (pd.concat([DATA] * 5), "all 5 replicates are the same"),
    ],
)
def test_simulations_of_another_design_are_refused(check, simulations, words):
    with pytest.raises(Refusal, match=words):
        check(DATA, simulations)


def test_subjects_that_are_text_are_compared_as_text(check):
    data = DATA.assign(ID=["S-1"] * 3 + ["S-10"] * 3)
    assert values(check(data, stacked(data)).ledger())["replicates"] == 6
    with pytest.raises(Refusal, match="replicate 2 has S-10, but the data have S-1 "):
        check(data, changed(stacked(data), 8, ID="S-10"))


def test_leading_zeros_that_the_simulation_lost_are_no_difference(check):
    assert values(check(DATA.assign(ID=["007"] * 3 + ["003"] * 3), stacked()).ledger())["replicates"] == 6


@pytest.mark.parametrize("keys", [{"endpoint": "DVID"}, {"where": "DVID == 1"}])
def test_endpoints_in_another_order_are_placed_by_their_column(check, keys):
    data = pd.DataFrame({"ID": 1, "TIME": 1, "DVID": [1, 2], "DV": [5, 500]})
    table = check(data, stacked(data[::-1]), **keys).vpc_table()[:1]
    assert values(table, bin=1)["simulated_p50"] == 5 + 3.5
    with pytest.raises(Refusal, match="column DVID"):
        check(data, stacked(data.assign(DVID=[3, 1])), **keys)


def test_times_are_compared_under_another_name_or_else_the_ledger_says_that_they_were_not(check):
    late = stacked().assign(TIME=lambda table: table.TIME + 1)
    with pytest.raises(Refusal, match="column TIME"):
        check(DATA.assign(TAD=DATA.TIME), late, time="TAD")
    renamed = late.rename(columns={"TIME": "x"})
    with pytest.raises(Refusal, match="column x"):
        check(DATA, renamed, simulated_time="x")
    assert "times could not be compared" in check(DATA, renamed).ledger()[0].block.caption


def test_layout_that_nothing_decides_is_refused(check):
    data = DATA.assign(ID=1)
    with pytest.raises(Refusal, match="Add the time column"):
        check(data, stacked(data).drop(columns="TIME"))


def test_prediction_that_the_data_lack_comes_from_the_first_replicate(check):
    data = DATA.assign(PRED=[0, 7, 5, 0, 7, 2])
    keys = {"predictions": ["PRED"], "subgroups": [{"column": "PRED", "cuts": [6]}]}
    lent = check(DATA, stacked(data[data.MDV == 0]), **keys).expected_errors()
    assert lent.numbers.equals(check(data, stacked(), **keys).expected_errors().numbers)
    assert values(lent, analysis="errors", level="[6, inf)")["mean_error"] == -1.5


def test_individual_prediction_is_refused_by_its_name_or_because_it_varies(check):
    with pytest.raises(Refusal, match="IPRED is an individual prediction"):
        check(DATA.assign(IPRED=1), stacked(), predictions=["IPRED"])
    with pytest.raises(Refusal, match="CP differs between replicates"):
        check(DATA.assign(CP=1), stacked().assign(CP=lambda table: table.DV), predictions=["CP"])


def test_likelihood_below_the_limit_is_never_used_as_a_prediction(check):
    fit = DATA.assign(PRED=[0, 7, 5, 0, 7, 0.4], RES=[0, 1, -1, 0, 2, 0])
    keys = {"lloq": 3.5, "prediction_correction": "PRED", "bins": [2, 6]}
    with pytest.raises(Refusal, match=r"0\.4 is a likelihood"):
        check(fit, stacked(), **keys)
    analysis = check(fit, stacked(DATA.assign(PRED=[0, 7, 5, 0, 7, 3])), **keys)
    assert values(analysis.vpc_table(), bin=1)["simulated_p50"] == pytest.approx((7.5 / 5 + 6.5 / 3) * 4 / 2)


@pytest.mark.parametrize(
    ("data", "simulations", "keys", "words"),
    [
        (DATA, pd.concat([stacked(), stacked()]), {}, "6 replicates repeat an earlier one"),
        (DATA, pd.concat([DATA, stacked()]), {}, "is a copy of the observations"),
        (DATA, stacked().rename(columns={"DV": "IPRED"}), {"simulated": "IPRED"}, "lacks the residual error"),
        (DATA, stacked(), {"where": "DV > 3"}, "selects records by their observed value"),
        (DATA.assign(BLQ=[1, 0, 0, 0, 0, 0]), stacked(), {"where": "MDV == 0"}, "1 sample flagged in BLQ"),
        (
            DATA.assign(PRED=5),
            stacked().assign(PRED=6),
            {"predictions": ["PRED"]},
            "may be of other estimates",
        ),
    ],
)
def test_signs_of_an_unfair_comparison_are_in_the_summary_and_the_ledger(
    check, data, simulations, keys, words
):
    analysis = check(data, simulations, **keys)
    assert words in " ".join(analysis.summary()[0].block.paragraphs)
    assert words in " ".join(note.text for note in analysis.ledger()[0].block.notes)


def test_notebook_may_give_the_simulations_as_a_data_frame(tmp_path):
    keys = {
        "data": write(tmp_path, "data.csv", DATA.to_csv(index=False, lineterminator="\n")),
        "simulations": stacked(),
    }
    params = pmx.PredictiveCheck.from_notebook(keys | {"subject": "ID", "time": "TIME", "observation": "DV"})
    assert (
        np.ptp(pmx.SimulationChecks(params)._results.simulations.samples[0].simulated, axis=0).tolist()
        == [5] * 4
    )
