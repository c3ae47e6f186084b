"""Columns that were computed from the observations are known as such, by `init` and by the chapters."""

import numpy as np
import pytest
import yaml

from pmxreport import Refusal
from pmxreport.start.drafts import drafts
from support import values

ESTIMATES = ["CL", "V2", "KA", "AUC24", "RES", "IWRE", "EWRES", "ET10", "ETACL", "IPRED_102"]
ESTIMATES += ["V_mode", "eta_V_sd", "Y_simBlq_mode"]


@pytest.mark.parametrize("column", ESTIMATES)
def test_groups_on_an_estimate_are_never_a_finding(analyse, simulate, samples, column):
    data = samples.assign(**{column: samples.DV / samples.PRED})
    keys = {"subgroups": [{"column": column, "cuts": [1]}]}
    analysis = analyse(data, **keys)
    assert "depend on the observation" in analysis.errors()[0].block.caption
    assert "Not tested: these groups depend on the observation" in repr(analysis.summary())
    with pytest.raises(Refusal, match="depends on the observations"):
        analyse(data, simulations=simulate(data), **keys)


@pytest.mark.parametrize("column", ["BASE", "KDEG"])
def test_a_covariate_is_no_estimate_unless_it_has_a_typical_value(analyse, samples, column):
    data, keys = samples.assign(**{column: samples.ID / 7}), {"subgroups": [{"column": column, "cuts": [1]}]}
    assert "depend on" not in analyse(data, **keys).errors()[0].block.caption
    assert "depend on" in analyse(data.assign(**{f"TV{column}": 1}), **keys).errors()[0].block.caption


def test_a_parameter_of_any_name_depends_on_the_observations_once_it_is_listed(analyse, samples):
    data, keys = samples.assign(X=samples.ID / 7), {"subgroups": [{"column": "X", "cuts": [1]}]}
    assert "depend on" not in analyse(data, **keys).errors()[0].block.caption
    assert "depend on" in analyse(data, individual_parameters=["X"], **keys).errors()[0].block.caption
    with pytest.raises(Refusal, match="no column Y"):
        analyse(data, individual_parameters=["Y"], **keys).errors()


def test_residuals_that_a_limit_has_cut_off_give_no_shrinkage(analyse, samples):
    data = samples.assign(IWRES=np.log(samples.DV / samples.PRED) / 0.25)
    assert "beyond a limit" in values(analyse(data, lloq=1).shrinkage())["shrinkage"]
    assert values(analyse(data).shrinkage())["shrinkage"] == pytest.approx(100 * (1 - data.IWRES.std()))


def test_every_random_effect_is_shown_once(analyse, samples):
    names = [*(f"ET{i}" for i in range(10, 55)), "ETACL", "eta_V_mode"]
    effects = {name: np.sin(samples.ID + i) for i, name in enumerate([*names, "eta_V_SAEM", "eta_V_sd"])}
    table = analyse(samples.assign(**effects, ETANERCEPT=samples.ID % 2)).shrinkage()
    assert table.numbers.prediction.unique().tolist() == names


def test_shrinkage_counts_the_subjects_whose_samples_were_all_fitted_as_below_the_limit(analyse, samples):
    etas = np.linspace(-1.1, 1.1, 12)
    data = samples.assign(ETA1=etas[samples.ID - 1], BLQ=(samples.ID <= 3) * 1, MDV=(samples.ID == 1) * 1)
    row = values(analyse(data, blq="BLQ", etas={"ETA1": 0.81}).shrinkage())
    # Subject 1 has MDV 1 throughout, so the fit knew nothing of it.
    assert (row["n"], row["shrinkage"]) == (11, pytest.approx(100 * (1 - etas[1:].std(ddof=1) / 0.9)))


@pytest.mark.parametrize(("sign", "meaning"), [(1, "under"), (-1, "over")])
def test_the_sign_of_a_residual_is_taken_from_the_data(analyse, samples, sign, meaning):
    data = samples.assign(IPRED=samples.PRED, IWRES=sign * (samples.DV / samples.PRED - 1) / 0.25)
    [figure] = analyse(data, predictions=["IPRED"]).individual_residuals()
    assert f"Positive is {meaning}-prediction." in figure.block.caption


def test_drafts_know_the_columns_of_other_tools_and_suggest_no_estimate(tmp_path, save, samples):
    data = samples.rename(columns={"TIME": "IVAR"}).assign(
        ID=samples.ID % 6,
        STUDY=samples.ID > 6,
        IPRED_102=samples.DV,
        BLOQ=(samples.DV < 1) * 1,
        PARAMCD=np.where(samples.TIME > 5, "A", "B"),
        PCSPEC=np.where(samples.TIME > 1, "PLASMA", "URINE"),
        CL=samples.ID / 7,
        WT=samples.ID + 60.5,
    )
    text = drafts([tmp_path / save(data)], tmp_path)[0]["diagnostics"].replace("  # - ", "  - ")
    keys = yaml.safe_load(text)
    assert [keys[key] for key in ("subject", "time", "blq", "endpoint")] == [
        ["STUDY", "ID"],
        "IVAR",
        "BLOQ",
        "PARAMCD",
    ]
    assert keys["predictions"] == ["PRED", "IPRED_102"]
    assert keys["subgroups"] == ["STUDY", {"column": "WT", "cuts": ["FILL_IN"]}]
    assert "where: FILL_IN  # which records count, by PCSPEC" in text
