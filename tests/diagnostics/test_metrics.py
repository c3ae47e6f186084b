"""The metrics and their intervals, against arithmetic by hand and against leaving subjects out one by one."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.stats.proportion import proportion_confint

from pmxreport.stats.errors import ErrorSample, error_contrasts, error_metrics
from pmxreport.stats.metrics import METRICS, Deviations, point_metrics
from pmxreport.stats.smooth import smooth
from pmxreport.stats.values import NotEstimable, number

PLAIN = {
    "mean_error": lambda o, p: np.mean(p - o),
    "mae": lambda o, p: np.mean(abs(p - o)),
    "rmse": lambda o, p: np.mean((p - o) ** 2) ** 0.5,
    "nrmse": lambda o, p: 100 * np.mean((p - o) ** 2) ** 0.5 / np.mean(o),
    "mpe": lambda o, p: 100 * np.mean(p / o - 1),
    "mape": lambda o, p: 100 * np.mean(abs(p / o - 1)),
    "rrmse": lambda o, p: 100 * np.mean((p / o - 1) ** 2) ** 0.5,
}


def sample(observed, predicted, subjects=None, **options):
    deviations = Deviations.of(np.array(observed, float), np.array(predicted, float), **options)
    return ErrorSample(deviations, None if subjects is None else np.array(subjects))


def bounds(row, name):
    return [row[f"{name}_lower"], row[f"{name}_upper"]]


def brute_force(statistic, subjects):
    """The statistic of all records, and its standard error. It takes a mask of the records to use."""
    value, codes = statistic(subjects >= 0), np.unique(subjects)
    squares = sum((statistic(subjects != code) - value) ** 2 for code in codes)
    return value, math.sqrt(squares * (codes.size - 1) / codes.size)


def skewness(statistic, subjects):
    """Σu³ / (Σu²)^1.5, over what each subject adds to the statistic."""
    u = np.array([statistic(subjects >= 0) - statistic(subjects != code) for code in np.unique(subjects)])
    return np.sum(u**3) / np.sum(u**2) ** 1.5


def tail_weight(name, o, p):
    """c·V of the methods."""
    if name in ("mape", "rrmse"):
        v = np.clip(3 * np.mean(abs(p / o - 1)), 1, 2)
    else:
        v = np.clip(max(15 / o.size, stats.variation(abs(p - o)) ** 2), 0.5, 2)
    return v * (8 if "rmse" in name else 2.5)


@pytest.fixture
def records():
    rng = np.random.default_rng(3)
    subjects = np.repeat(np.arange(12) * 3, rng.integers(1, 9, 12))
    predicted = rng.lognormal(2, 0.5, subjects.size)
    return (
        predicted * rng.lognormal(0, 0.3, 36)[subjects] * rng.lognormal(0, 0.2, subjects.size),
        predicted,
        subjects,
    )


def test_every_metric_by_hand():
    # Errors 2, -5, 4, 1, -3. The last two have no percentage: 20%, -25%, 50%. Ratios 1.2, 0.75, 1.5.
    row = error_metrics(sample([10, 20, 8, 0, -1], [12, 15, 12, 1, -4]))
    by_hand = {
        **{
            "n": 5,
            "mean_error": -0.2,
            "mae": 3,
            "rmse": 11**0.5,
            "median_ae": 3,
            "nrmse": 100 * 11**0.5 / 7.4,
        },
        **{"n_relative": 3, "mpe": 15, "mape": 95 / 3, "mdpe": 20, "mdape": 25, "rrmse": 1175**0.5},
        **{"f20": 100 / 3, "f30": 200 / 3, "n_fold": 3, "afe": 1.35 ** (1 / 3), "gmfe": 2.4 ** (1 / 3)},
    }
    assert {name: row[name] for name in by_hand} == pytest.approx(by_hand, rel=1e-12)


def test_the_other_sign_turns_signed_metrics_but_not_the_fold_error():
    usual, turned = (error_metrics(sample([10, 20, 8], [12, 15, 12], sign=sign)) for sign in (1, -1))
    for name in METRICS:
        assert turned[name] == pytest.approx(
            usual[name] * (-1 if name in ("mean_error", "mpe", "mdpe") else 1)
        )


def test_a_record_on_the_boundary_is_within():
    assert error_metrics(sample([1.5, 1.5], [1.8, 1.80001]))["f20"] == 50


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("scale", "log"), [("log", np.log), ("log10", np.log10)])
def test_logarithms_keep_absolute_metrics_and_give_back_the_others(records, scale, log, sign):
    observed, predicted, subjects = records
    logged = error_metrics(sample(log(observed / 10), log(predicted / 10), subjects, scale=scale, sign=sign))
    plain = error_metrics(sample(observed, predicted, subjects, sign=sign))
    assert logged["mean_error"] == pytest.approx(sign * log(predicted / observed).mean())
    for name in set(METRICS) - {"mean_error", "mae", "rmse", "median_ae"}:
        assert logged[name] == pytest.approx(plain[name])
        if METRICS[name].kind != "median":  # there, the last bit decides which side the middle value is on
            assert bounds(logged, name) == pytest.approx(bounds(plain, name))


@pytest.mark.parametrize("name", PLAIN)
def test_intervals_are_those_of_leaving_each_subject_out(records, name):
    o, p, subjects = records
    value, se = brute_force(lambda used: PLAIN[name](o[used], p[used]), subjects)
    t = stats.t.ppf(0.975, 11)
    half = np.array([-1, 1]) * t * se
    if name in ("mean_error", "mpe"):
        expected = value + half
    else:
        k = skewness(lambda used: PLAIN[name](o[used], p[used]), subjects)
        raised = se * (2 * t**2 + 1) / 6 * max(k, tail_weight(name, o, p) / 12**0.5)
        expected = value * np.exp(half / value) + [0, raised]
    row = error_metrics(sample(o, p, subjects))
    assert [row[name], row[f"{name}_se"], *bounds(row, name)] == pytest.approx(
        [value, se, *expected], rel=1e-10
    )


def test_an_upper_limit_allows_for_skewness_that_a_small_study_does_not_show():
    # Sizes 1, 2, 3, 4, 5 have no skewness, and a standard error of √(2.5/5). 15/n = 3, so V is its cap of 2.
    row, t, se = error_metrics(sample([10] * 5, [13, 9, 15, 8, 14], range(5))), 2.776445, 0.5**0.5
    raised = se * (2 * t**2 + 1) / 6 * (2.5 * 2 / 5**0.5)
    assert bounds(row, "mae") == pytest.approx([3 / math.exp(t * se / 3), 3 * math.exp(t * se / 3) + raised])


@pytest.mark.parametrize("unit", [1, 1e-120, 1e120])
def test_skewness_that_a_study_shows_counts_in_full_in_any_unit(unit):
    # 99 errors of 1 and one of 11: a mean of 1.1 and a standard error of 0.1. The u are as 99 to -1, 99 times.
    # V is 2.2/1.21 - 1, so the least skewness is 0.2, and k is 0.98.
    row = error_metrics(sample([0] * 100, unit * np.array([1] * 99 + [11]), range(100)))
    t, k = 1.984217, (99**3 - 99) / (99**2 + 99) ** 1.5
    assert row["mae_upper"] / unit == pytest.approx(1.1 * math.exp(t / 11) + 0.1 * (2 * t**2 + 1) / 6 * k)


@pytest.mark.parametrize(
    ("gain", "below", "above"), [(0, 0.25, 0.25), (1, 0.25, 1 / 1.963243), (3, 0.25, 1), (-3, 1, 0.25)]
)
def test_a_difference_of_sizes_reaches_further_on_the_side_away_from_0(gain, below, above):
    # The sizes differ by gain + (-2, -1, 0, 1, 2): no skewness, and t·se = 1.963243. V is 2, so f is √5.
    first, second = (sample([0] * 5, sizes, range(5)) for sizes in (gain + np.arange(8, 13), [10] * 5))
    step = 0.5**0.5 * (2 * 2.776445**2 + 1) / 6 * 5**0.5
    expected = [gain - 1.963243 - step * below, gain + 1.963243 + step * above]
    assert bounds(error_contrasts(first, second), "mae_contrast") == pytest.approx(expected, abs=1e-5)
    assert bounds(error_contrasts(second, first), "mae_contrast") == pytest.approx(
        [-expected[1], -expected[0]], abs=1e-5
    )


def test_the_skewness_of_a_difference_moves_the_limit_on_its_own_side():
    # The sizes differ by 10 in one subject of 100, so the difference and its standard error are 0.1.
    first, second = (sample([0] * 100, [1] * 99 + [last], range(100)) for last in (11, 1))
    t, k, f = 1.984217, (99**3 - 99) / (99**2 + 99) ** 1.5, 2.5 * (2.2 / 1.21 - 1) / 10
    step = 0.1 * (2 * t**2 + 1) / 6
    lower, upper = 0.1 - 0.1 * t - step * f / 4, 0.1 + 0.1 * t + step * k
    assert bounds(error_contrasts(first, second), "mae_contrast") == pytest.approx([lower, upper])
    assert bounds(error_contrasts(second, first), "mae_contrast") == pytest.approx([-upper, -lower])


def test_intervals_of_fold_errors_medians_and_percentages(records):
    o, p, subjects = records
    row, t, log = error_metrics(sample(*records)), np.array([-1, 1]) * stats.t.ppf(0.975, 11), np.log(p / o)
    value, se = brute_force(lambda used: log[used].mean(), subjects)
    assert bounds(row, "afe") == pytest.approx(np.exp(value + t * se))
    value, se = brute_force(lambda used: abs(log[used]).mean(), subjects)
    k = skewness(lambda used: abs(log[used]).mean(), subjects)
    raised = se * (2 * t[1] ** 2 + 1) / 6 * max(k, 1.875 / 12**0.5)
    assert bounds(row, "gmfe") == pytest.approx(np.exp(value * np.exp(t * se / value) + [0, raised]))
    size = abs(p - o)
    _, se = brute_force(lambda used: (size[used] <= np.median(size)).mean(), subjects)
    assert bounds(row, "median_ae") == pytest.approx(np.quantile(size, 0.5 + t * se))
    q, se = brute_force(lambda used: (abs(p / o - 1)[used] <= 0.3).mean(), subjects)
    m = min(o.size, q * (1 - q) / se**2)
    wilson = proportion_confint(q * m, m, alpha=2 * stats.norm.sf(t[1]), method="wilson")
    assert bounds(row, "f30") == pytest.approx(100 * np.array(wilson))


def test_one_record_a_subject_gives_the_t_interval_and_the_paired_t_test():
    observed, first, second = np.random.default_rng(1).lognormal(size=(3, 9))
    a, b = (sample(observed, each, range(9)) for each in (first, second))
    expected = stats.ttest_1samp(first - observed, 0).confidence_interval()
    assert bounds(error_metrics(a), "mean_error") == pytest.approx(expected)
    paired, row = stats.ttest_rel(first, second), error_contrasts(a, b)
    assert [row["p"], *bounds(row, "contrast")] == pytest.approx(
        [paired.pvalue, *paired.confidence_interval()]
    )


@pytest.mark.parametrize("name", ["mean_error", "mae", "rmse", "mpe", "mape"])
def test_a_subject_in_both_levels_leaves_both_at_once(records, name):
    o, p, subjects = records
    level = ((np.arange(o.size) % 2 == 0) & (subjects > 6)) | (subjects == 33)

    def difference(used):
        first, second = (PLAIN[name](o[used & side], p[used & side]) for side in (level, ~level))
        return first - second

    value, se = brute_force(difference, subjects)
    fewest = min(len(set(subjects[side])) for side in (level, ~level))
    t = stats.t.ppf(0.975, fewest - 1)
    below = above = t * se
    if name not in ("mean_error", "mpe"):
        f = max(tail_weight(name, o[side], p[side]) for side in (level, ~level)) / fewest**0.5
        k, w, s = skewness(difference, subjects), np.clip(value / (t * se), -1, 1), se * (2 * t**2 + 1) / 6
        below, above = below + s * max(-k, -f * w, f / 4), above + s * max(k, f * w, f / 4)
    row = error_contrasts(sample(*records).take(level), sample(*records).take(~level))
    key = "contrast" if name == "mean_error" else f"{name}_contrast"
    assert [row[key], *bounds(row, key)] == pytest.approx([value, value - below, value + above])


def test_rounding_error_gives_no_p_value(records):
    o, p, subjects = records
    row = error_contrasts(sample(o, p + 0.1, subjects), sample(o, p, subjects))
    assert (row["contrast_se"], row["p"]) == (0, NotEstimable("the standard error is 0"))


def test_a_model_does_not_differ_from_itself(records):
    assert bounds(error_contrasts(sample(*records), sample(*records)), "rmse_contrast") == [0, 0]


def test_p_agrees_with_the_interval_that_is_printed_beside_it(records):
    o, p, subjects = records
    first, second = sample(*records).take(subjects < 18), subjects >= 18
    rows = [
        error_contrasts(first, sample(o, p + bias, subjects).take(second)) for bias in np.linspace(-9, 9, 61)
    ]
    excluded = [not row["contrast_lower"] <= 0 <= row["contrast_upper"] for row in rows]
    assert excluded == [row["p"] < 0.05 for row in rows] and 0 < sum(excluded) < 61


def test_exact_predictions_have_intervals_of_no_width_but_for_the_percentages():
    row = error_metrics(sample([1, 2, 3, 4], [1, 2, 3, 4], [0, 1, 2, 2]))
    assert (bounds(row, "rmse"), bounds(row, "gmfe")) == ([0, 0], [1, 1])
    assert bounds(row, "f20") == pytest.approx([100 * 3 / (3 + stats.t.ppf(0.975, 2) ** 2), 100])


def test_each_denominator_counts_its_own_subjects():
    row = error_metrics(sample([0, 2, 3], [1, 3, 5], [0, 1, 2]))
    assert row["mean_error_se"] > 0 and row["mpe_lower"] == NotEstimable("an interval needs 3 subjects")


def test_nrmse_needs_a_positive_mean_also_without_each_subject():
    assert "not above 0" in error_metrics(sample([-1, -2, 1], [0, 0, 0], [0, 1, 2]))["nrmse"].reason
    assert "undefined" in error_metrics(sample([-1, -2, 9], [0, 0, 0], [0, 1, 2]))["nrmse_lower"].reason


VALUES = st.sampled_from([-2.0, 0.0, 1e-200, 0.1, 1.0, 1.2, 7.0, 1e9])


@given(st.lists(st.tuples(st.integers(0, 5), VALUES, VALUES), max_size=14))
def test_any_records_give_finite_numbers_or_reasons_and_both_routes_agree(rows):
    subjects, observed, predicted = np.reshape(sorted(rows), (-1, 3)).T
    records = sample(observed, predicted, subjects.astype(int))
    row = error_metrics(records)
    halves = error_contrasts(records.take(observed > 0.5), records.take(observed <= 0.5))
    assert all(isinstance(each, NotEstimable) or math.isfinite(each) for each in (row | halves).values())
    with np.errstate(all="ignore"):
        direct = point_metrics(records.deviations)
    for name in METRICS:
        value = number(row, name)
        assert math.isnan(value) or value == pytest.approx(direct[name], rel=1e-9, abs=1e-6)
        assert (
            not number(row, f"{name}_lower") > value + 1e-9
            and not number(row, f"{name}_upper") < value - 1e-9
        )


def test_replicates_give_what_each_gives_alone(records):
    rng, (observed, predicted, _) = np.random.default_rng(2), records
    replicates = observed + rng.normal(0, 5, (4, observed.size))
    counted = rng.random(replicates.shape) < [[0.9], [0.5], [0.1], [0]]
    together = point_metrics(Deviations.of(replicates, predicted), counted)
    for i, (values, mask) in enumerate(zip(replicates, counted, strict=True)):
        alone = error_metrics(sample(values[mask], predicted[mask]))
        for name, each in together.items():
            assert each[i] == pytest.approx(number(alone, name), nan_ok=True)


def test_the_smooth_is_that_of_statsmodels():
    rng = np.random.default_rng(4)
    x = rng.lognormal(0, 0.6, 3000)
    y = np.sin(x) + rng.normal(0, 0.3, x.size)
    at, fitted = smooth(x, y)
    assert at.size > 30
    assert fitted == pytest.approx(lowess(y, x, frac=2 / 3, it=0, xvals=at), abs=0.01)


def test_the_smooth_follows_tied_times_and_needs_ten_points():
    x = np.repeat([1.0, 2, 24], [30, 3, 3])
    at, fitted = smooth(x, 3 - 2 * x)
    assert (at.tolist(), fitted) == ([1, 2, 24], pytest.approx([1, -1, -45]))
    assert smooth(x[-9:], x[-9:])[0].size == smooth(x[:30], x[:30])[0].size == 0
