"""A table records how it prints each result, so that a sentence can quote it."""

from functools import partial

import pandas as pd

import pmxreport as pmx
from pmxreport.document.numbers import fixed, percent
from pmxreport.exhibits.table import Show, group_table, with_interval
from pmxreport.exhibits.view import ExhibitText
from pmxreport.results.groups import GroupResult
from pmxreport.stats.values import NotEstimable

TEXT = ExhibitText("risks", "Risks", "", [])


def group(horizon=1, **statistics):
    keys = {"analysis": "calibration", "horizon": horizon, "subgroup": "Sex", "level": "F"}
    return GroupResult(statistics, keys=keys)


def recorded(exhibit, key="statistic"):
    return {getattr(exhibit.block.results[i], key): text for i, text in exhibit.block.printed.items()}


def test_each_end_of_an_interval_is_recorded_and_a_statistic_without_a_column_is_not():
    row = group(risk=0.285, risk_lower=0.1, risk_upper=0.5, risk_se=0.1, auc=NotEstimable("no events"))
    table = group_table(TEXT, [row], [*with_interval("risk", "Risk", percent, ""), Show("auc", "AUC")])
    assert recorded(table) == {"risk": "28.5", "risk_lower": "10.0", "risk_upper": "50.0", "auc": "NE"}


def test_results_side_by_side_keep_their_own_rounding_although_their_values_are_equal():
    first, second = group(1, auc=0.625), group(2, auc=0.625)
    columns = [Show(f"{n} auc", "AUC", partial(fixed, decimals=n)) for n in (1, 2)]
    line = first.beside(first, "1 ").beside(second, "2 ")
    assert recorded(group_table(TEXT, [line], columns, results=[second, first]), "horizon") == {
        1: "0.6",
        2: "0.63",
    }


def test_a_users_own_table_is_recorded():
    [table] = pmx.table(pd.DataFrame({"Dose": ["Low", "High"], "Cmax": [2.675, 10.0]}), "Exposure")
    assert recorded(table, "level") == {"Low": "2.68", "High": "10.00"}
