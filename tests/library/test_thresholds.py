"""Each threshold that decides a word or a number of an exhibit, from both sides."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.document.numbers import fixed, p_value
from pmxreport.exhibits.error_columns import formatter, sizes_of
from pmxreport.faults import suggestion
from pmxreport.results.groups import GroupResult
from pmxreport.wording import in_sentence


def fit(records=96, **columns):
    """Simulated records. Each further column repeats its values."""
    random = np.random.default_rng(1)
    data = pd.DataFrame({"DV": random.uniform(1, 9, records), "PRED": random.uniform(1, 9, records)})
    data = data.assign(**{name: np.resize(values, records) for name, values in columns.items()})
    return pmx.PredictionErrors(pmx.Diagnostics.from_values(data=data, observation="DV", predictions="PRED"))


def names(count):
    return [f"site {i}" for i in range(count)]


def test_p_is_given_from_one_in_a_thousand():
    assert [p_value(0.001), p_value(0.00099)] == ["0.001", "<0.001"]


def test_a_number_under_a_millionth_has_an_exponent():
    assert [fixed(1e-6, 7), fixed(9e-7, 7)] == ["0.0000010", "9e−7"]


def test_zero_has_at_most_eight_decimals():
    assert [fixed(0, 8), fixed(0, 9)] == ["0.00000000", "0"]


def test_a_rows_errors_get_at_most_six_more_decimals_than_the_pooled_row():
    # The pooled 1000 has its three digits at −1 decimals.
    assert [formatter("mae", [1000], size)(size) for size in (1.2e-4, 1.2e-5)] == ["0.00012", "0.00001"]


@pytest.mark.parametrize(("se", "printed"), [(0.005, "1.00"), (0.0049, "1.000")])
def test_errors_get_another_decimal_where_a_standard_error_is_under_half_the_last_digit(se, printed):
    sizes = sizes_of([GroupResult({"mae": 1.0, "mean_error_se": se})])
    assert formatter("mean_error", sizes)(1.0) == printed


@pytest.mark.parametrize(
    ("records", "sentence", "said"),
    [(9, "smooth", False), (10, "smooth", True), (5000, "Darker cells", False), (5001, "Darker cells", True)],
)
def test_a_scatter_plots_caption_follows_its_number_of_points(records, sentence, said):
    assert (sentence in fit(records).observed_vs_predicted().caption) == said


@pytest.mark.parametrize(("option", "most"), [("color", 8), ("facet", 48)])
def test_a_scatter_plot_has_so_many_levels(option, most):
    assert fit(G=names(most)).observed_vs_predicted(**{option: "G"}).caption.endswith(": G.")
    with pytest.raises(pmx.Refusal, match=f"more than {most} values"):
        fit(G=names(most + 1)).observed_vs_predicted(**{option: "G"})


@pytest.mark.parametrize(("labels", "lettered"), [(["x" * 11, "y"], False), (["x" * 23], True)])
def test_categories_give_way_to_letters_beyond_22_characters(labels, lettered):
    assert ("G: A, xxx" in fit(G=labels).error_trends(against="G").caption) == lettered


@pytest.mark.parametrize(("level", "title"), [("Fast", "Fast"), ("Fed", "G Fed")])
def test_a_facet_of_three_letters_is_named_with_its_variable(level, title):
    [figure] = fit(G=[level]).observed_vs_predicted(facet="G").figures
    assert figure.axes[0].get_title("left").splitlines()[-1] == title


@pytest.mark.parametrize(("end", "label"), [(500_000, "500000"), (5_000_000, "5e6")])
def test_ticks_of_more_than_six_characters_have_exponents(end, label):
    [figure] = fit().observed_vs_predicted(ylim=[0, end]).figures
    assert figure.axes[0].get_yticklabels()[-1].get_text() == label


@pytest.mark.parametrize(
    ("size", "beyond"), [([0.8, 1], [0.79, 1]), ([5.6, 1], [5.61, 1]), ([1, 6.5], [1, 6.51])]
)
def test_a_panels_size_has_limits(size, beyond):
    assert len(fit().observed_vs_predicted(size=size).figures) == 1
    with pytest.raises(pmx.Refusal, match="give a width"):
        fit().observed_vs_predicted(size=beyond)


def test_an_own_table_has_2000_rows():
    assert len(pmx.table(pd.DataFrame({"a": ["x"] * 2000}), "Long")[0].block.rows) == 2000
    with pytest.raises(pmx.Refusal, match="2,000 rows"):
        pmx.table(pd.DataFrame({"a": ["x"] * 2001}), "Long")


@pytest.mark.parametrize(
    ("numbers", "printed"),
    [
        ([500.5, 0.501], ["500.500", "0.501"]),
        ([500.5, 0.5], ["501", "0.500"]),  # under a thousandth of the largest, it lengthens no other
        ([1.5, 1.1e-14], ["1.50", "1.10e−14"]),
        ([1.5, 0.9e-14], ["1.50", "0.00"]),
    ],
)
def test_a_small_value_of_an_own_table_has_its_own_decimals_unless_it_is_noise(numbers, printed):
    [table] = pmx.table(pd.DataFrame({"a": numbers}), "Own")
    assert [row.cells[0] for row in table.block.rows] == printed


def test_a_whole_number_in_a_sentence_is_a_count_from_1000():
    assert pmx.text("{a}; {b}; {c}", a=99.0, b=1000.0, c=1234.5).data == "99.0; 1,000; 1230"


def test_a_word_of_two_letters_keeps_its_capital():
    assert [in_sentence("Hb"), in_sentence("Age")] == ["Hb", "age"]


def test_a_name_is_suggested_if_three_fifths_of_it_match():
    assert suggestion("abcxy", ["abcde"]) == "Did you mean abcde?"
    assert suggestion("abcdxyz", ["abcdefg"]) == "Choose from abcdefg."  # four sevenths
