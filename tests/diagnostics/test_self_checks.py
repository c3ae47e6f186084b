"""Each self-check stops the build when the fault that it guards against is put in."""

from dataclasses import replace

import pytest

from pmxreport.data.measurements import Endpoint
from pmxreport.faults import SelfCheckFailed
from pmxreport.stats import metrics


@pytest.fixture
def analysis(analyse, study):
    return analyse(study, subject="ID", subgroups=["OCC"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("assigned", "assigned does not add up"),
        ("n", "n does not add up"),
        ("n_fold", "n_fold does not add up"),
        ("mean_error", "mean_error does not recombine"),
        ("mae", "mae does not recombine"),
        ("rmse", "rmse does not recombine"),
    ],
)
def test_a_row_that_is_slightly_off(analysis, name, words):
    errors = analysis._results.fits[0].errors["PRED"]
    errors.rows[2].statistics[name] *= 1 + 1e-7
    with pytest.raises(SelfCheckFailed, match=words):
        errors._check(errors.rows)


@pytest.mark.parametrize(
    ("one", "other"), [("mean_error", "mae"), ("mae", "rmse"), ("f20", "f30"), ("mpe", "mape")]
)
def test_two_formulas_that_are_swapped(analyse, study, monkeypatch, one, other):
    first, second = metrics.METRICS[one], metrics.METRICS[other]
    monkeypatch.setitem(metrics.METRICS, one, second)
    monkeypatch.setitem(metrics.METRICS, other, first)
    with pytest.raises(SelfCheckFailed, match=f"{one} <= {other}.* does not hold"):
        analyse(study).errors()


def test_a_wrong_sign_which_only_the_plain_route_can_see(analysis, monkeypatch):
    monkeypatch.setattr(type(analysis.params), "sign", -1)
    with pytest.raises(SelfCheckFailed, match="mean_error differs when recomputed"):
        analysis.errors()


def test_records_that_are_lost_from_every_row_alike(analyse, study, monkeypatch):
    monkeypatch.setattr(Endpoint, "evaluated", lambda self, *_: self.numbers("DV") > 6)
    with pytest.raises(SelfCheckFailed, match="a recount gives 48"):
        analyse(study, subject="ID", subgroups=["OCC"]).errors()


def test_a_ledger_that_does_not_add_up(analysis):
    analysis._results.data = replace(analysis._results.data, filtered=1)
    with pytest.raises(SelfCheckFailed, match="ledger does not add up"):
        analysis.ledger()
