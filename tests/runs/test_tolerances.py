"""Each tolerance by which files are taken to be of one run, from both sides."""

import pytest

import pmxreport as pmx
from runs.test_estimates import covariance_file
from support import write


def passes(action):
    try:
        action()
    except pmx.Refusal:
        return False
    return True


@pytest.mark.parametrize(
    ("old", "near", "far"),
    [
        ("4.0E+00 0.0E+00", "4.0050E+00 0.0E+00", "4.0052E+00 0.0E+00"),  # half of the listing's third digit
        ("120.5", "120.5021", "120.5023"),  # 0.001, and 1 in 100,000
    ],
)
def test_the_ext_file_agrees_with_the_listings_digits(run, old, near, far):
    run.change("run/1.ext", old, near)
    assert passes(run.model)
    run.change("run/1.ext", near, far)
    assert not passes(run.model)


@pytest.mark.parametrize(("printed", "same"), [("4.59E+00", True), ("4.61E+00", False)])
def test_a_random_method_may_move_an_estimate_by_under_3_se(run, printed, same):
    method = "First Order Conditional Estimation with Interaction"
    run.change("run/1.lst", method, "Importance Sampling", "4.00E+00", printed)
    assert passes(run.model) is same


@pytest.mark.parametrize(("se", "same"), [(0.2019, True), (0.2022, False)])
def test_the_covariance_file_gives_each_variance_to_2_percent(run, se, same):
    covariance_file(run, first=se)
    assert passes(run.model) is same


@pytest.mark.parametrize(("value", "same"), [("4.0002", True), ("4.00021", False)])
def test_a_table_has_a_data_item_to_five_digits(run, value, same):
    run.change("pk.csv", "7,8,.,4,", f"7,8,.,{value},")
    assert passes(run.errors) is same


@pytest.mark.parametrize(("effect", "same"), [("-2.7008E-01", True), ("-2.7010E-01", False)])
def test_the_mean_effect_is_etabar_to_a_ten_thousandth_of_its_sd(run, effect, same):
    run.change("run/patab", "-2.7000E-01", effect)  # the SD is 0.3, and there are 3 subjects
    assert passes(run.errors) is same


@pytest.mark.parametrize(
    ("line", "same"),
    [
        ("V_pop :  10.05", True),
        ("V_pop :  10.052", False),
        ("-2 x log-likelihood :  100.51", True),
        ("-2 x log-likelihood :  100.512", False),
    ],
)
def test_monolixs_summary_agrees_to_its_digits(monolix, line, same):
    write(monolix.path, "results/summary.txt", line)
    assert passes(lambda: monolix.model(["results"])) is same
