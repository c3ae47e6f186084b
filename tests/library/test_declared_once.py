"""A shipped exhibit is one method, and a group without a value cannot crash its table."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.chapters import CHAPTERS
from pmxreport.document.numbers import significant
from pmxreport.exhibits.analysis import shipped_exhibit
from pmxreport.exhibits.table import Show


class WithLargest(pmx.PredictionErrors):
    @shipped_exhibit("by")
    def largest(self, view):
        """The largest observation, and the SD."""

        def statistics(rows):
            values = self._dataset.numbers_at("DV", rows)
            return {"largest": values.max(), "sd": pd.Series(values).std()}

        columns = [Show("largest", "Largest", significant), Show("sd", "SD", significant)]
        return self._table_by_group(view, "largest", "Largest observation", "", columns, statistics)


def test_an_empty_group_and_a_nan_print_ne():
    data = pd.DataFrame({"WT": [90, 50, 55, 52, 51, 70], "DV": [9, 1, 3, 2, 99, np.nan], "PRED": 2.0})
    data["MDV"] = [0, 0, 0, 0, 1, 0]
    subgroups = [{"column": "WT", "cuts": [60, 80]}]
    params = pmx.Diagnostics.from_values(data=data, observation="DV", predictions="PRED", subgroups=subgroups)
    [table] = WithLargest(params).largest()
    # Pooled: 9, 1, 3 and 2 have the mean 3.75, and the squares about it sum to 38.75. sqrt(38.75 / 3) = 3.59.
    assert [row.cells[1:] for row in table.block.rows if row.kind != "heading"] == [
        ["4", "9.00", "3.59"],
        ["3", "3.00", "1.00"],
        ["0", "NE", "NE"],
        ["1", "9.00", "NE"],
    ]
    reasons = table.numbers.query("statistic == 'sd'").reason.dropna().tolist()
    assert reasons == ["no evaluable records", "it is undefined for these records"]
    assert all(f"NE, not estimable: {reason}." in repr(table) for reason in reasons)
    assert len(WithLargest(params).largest(by=[])[0].block.rows) == 1


@pytest.mark.parametrize("entry", CHAPTERS.values(), ids=CHAPTERS)
def test_the_key_exhibits_knows_every_exhibit_of_a_chapter(entry):
    methods = [name for name, value in vars(entry.analysis_class).items() if hasattr(value, "__signature__")]
    assert methods and list(entry.params_class.EXHIBITS) == methods
