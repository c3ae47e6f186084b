"""The rule of the findings, on the NPDE."""

import numpy as np
import pytest

from support import values


@pytest.mark.parametrize(
    ("factor", "word", "label"),
    [(1, "Inconclusive", ""), (0.5, "Differs", "b, over-predicted"), (2, "Differs", "b, under-predicted")],
)
def test_a_group_differs_by_its_npde(check, study, factor, word, label):
    data, simulated = study(subjects=60)
    data["DV"] *= np.where(data.ARM == "b", factor, 1)
    [row] = check(data, simulated, subgroups=["ARM"]).summary()[1].block.rows
    assert row.cells[-1] == word and label in row.cells[0]


def test_samples_below_the_limit_make_no_difference_of_a_true_model(check, study):
    data, simulated = study(subjects=300)
    analysis = check(data.assign(DOSE=data.ID % 2), simulated, subgroups=["DOSE"], lloq=7)
    row = values(analysis.summary(), level="0")
    assert row["contrast"] < -2 * row["contrast_se"] and analysis.summary().value("differs") == 0


def test_a_small_group_is_named_and_not_tested(check, study):
    data, simulated = study()
    data = data.assign(
        SITE=np.where(data.ID <= 4, "Tiny", "Large"), DV=data.DV * np.where(data.ID <= 4, 9, 1)
    )
    summary = check(data, simulated, subgroups=["SITE"], exhibits=["summary"]).summary()
    assert summary.value("differs") == 0 and "fewer than 5 subjects: Tiny" in repr(summary)
    assert "percentile" not in repr(summary)
