import numpy as np
import pytest
from scipy import linalg, stats

from pmxreport.stats.vpc import npde
from support import values


def of(observed, simulated, subjects):
    observed = np.array(observed, dtype=float)
    return npde(observed, np.array(simulated, dtype=float), np.array(subjects), np.isfinite(observed))


def test_tie_is_not_below_and_extremes_count_half_a_replicate():
    found = of([2, 0, 9, 2.5], np.repeat([[1], [2], [3], [4]], 4, axis=1), [0, 1, 2, 3])
    assert found == pytest.approx(stats.norm.ppf([1 / 4, 1 / 8, 7 / 8, 2 / 4]))


def test_values_follow_the_definition_also_where_subjects_are_interleaved(study):
    data, simulated = study(subjects=5, replicates=300)
    order = np.argsort(data.TIME.to_numpy(), kind="stable")
    observed, subjects, simulated = data.DV.to_numpy()[order], data.ID.to_numpy()[order], simulated[:, order]
    expected = np.empty(observed.size)
    for own in (subjects == each for each in range(1, 6)):
        factor, mean = (
            linalg.cholesky(np.cov(simulated[:, own].T), lower=True),
            simulated[:, own].mean(axis=0),
        )
        seen, drawn = (
            linalg.solve_triangular(factor, (y[..., own] - mean).T, lower=True) for y in (observed, simulated)
        )
        expected[own] = stats.norm.ppf((drawn < seen[:, None]).mean(axis=1).clip(1 / 600, 599 / 600))
    assert of(observed, simulated, subjects) == pytest.approx(expected)
    assert of(observed * 1e-9, simulated * 1e-9, subjects) == pytest.approx(expected)


def test_true_model_gives_uncorrelated_standard_normal_values(study):
    data, simulated = study(subjects=1000, replicates=500)
    found = of(data.DV, simulated, data.ID).reshape(-1, 4)
    assert (found.mean(), found.var()) == pytest.approx((0, 1), abs=0.06)
    assert (
        abs(np.corrcoef(found.T)[0, 1])
        < 0.1
        < 0.6
        < np.corrcoef(np.log(data.DV / data.PRED).to_numpy().reshape(-1, 4).T)[0, 1]
    )


def test_records_that_cannot_be_decorrelated_are_counted_and_the_others_keep_their_values(check, study):
    data, simulated = study(subjects=6)
    simulated[:, 0] = 0  # before the dose, say
    simulated[:, 5] = 2 * simulated[:, 4]  # no residual error
    found = of(data.DV, simulated, data.ID)
    assert np.flatnonzero(np.isnan(found)).tolist() == [0, 4, 5, 6, 7]
    assert found[1:4].tolist() == of(data.DV[1:4], simulated[:, 1:4], [0] * 3).tolist()
    row = values(check(data, simulated).npde())
    assert (row["n"], row["left_out"], row["subjects"]) == (19, 5, 5)


def test_subject_with_as_many_records_as_replicates_has_none(check, study):
    analysis = check(*study(replicates=4))
    row = values(analysis.npde())
    assert (row["n"], row["left_out"]) == (0, 120) and isinstance(row["mean"], str)
    assert "No record has an NPDE" in repr(analysis.npde_plots())


def test_records_below_the_limit_are_left_out_before_decorrelating(check, study):
    data, simulated = study()
    kept = (data.DV >= 4).to_numpy()
    table = check(data, simulated, lloq=4).npde()
    assert values(table)["mean"] == pytest.approx(of(data.DV[kept], simulated[:, kept], data.ID[kept]).mean())
    assert "raises the mean" in table[0].block.caption


def test_level_summarises_the_same_values_with_intervals_that_leave_out_subjects(check, study):
    data, simulated = study()
    own = (data.ARM == "b").to_numpy()
    found = of(data.DV, simulated, data.ID)[own].reshape(10, 4)
    row = values(check(data, simulated, subgroups=["ARM"]).npde(), level="b")
    assert (row["mean"], row["variance"]) == pytest.approx((found.mean(), found.var(ddof=1)))
    # With as many records for each subject, this is the t interval of the subjects' means.
    by_subject = stats.ttest_1samp(found.mean(axis=1), 0).confidence_interval()
    assert (row["mean_lower"], row["mean_upper"]) == pytest.approx(by_subject)
    shifts = [np.log(np.delete(found, i, axis=0).var(ddof=1) / found.var(ddof=1)) for i in range(10)]
    reach = stats.t.ppf(0.975, 9) * np.sqrt(0.9 * np.sum(np.expm1(shifts) ** 2))
    assert row["variance_upper"] == pytest.approx(found.var(ddof=1) * np.exp(reach))
