"""Each threshold by which records are refused, counted or named, from both sides."""

import numpy as np
import pandas as pd
import pytest
import yaml

from pmxreport import Refusal
from pmxreport.data.measurements import read_measurements
from pmxreport.params.measured import Measured
from pmxreport.start.drafts import drafts


def records(observed, **columns):
    """A subject for each observation, unless the columns say otherwise."""
    return pd.DataFrame({"ID": range(len(observed)), "DV": observed, "PRED": 5.0} | columns)


def read(frame, **keys):
    usual = {"data": frame, "subject": "ID", "observation": "DV", "predictions": "PRED", "unit": "mg/L"}
    return read_measurements(Measured.from_values(**usual | keys))


def divides(accepted, refused, cause, **keys):
    assert read(accepted, **keys).endpoints
    with pytest.raises(Refusal, match=cause):
        read(refused, **keys)


def spread(n, start=1):
    return [start + i + 0.5 for i in range(n)]


def test_a_sample_may_have_three_assays():
    def assays(n):
        return records(spread(2 * n), ID=np.repeat([1, 2], n), REP=[*range(n)] * 2)

    divides(assays(3), assays(4), "stacks replicates")


def test_subjects_may_start_again_in_nine_periods():
    divides(*(records(spread(4 * n), ID=[1, 1, 2, 2] * n) for n in (9, 10)), "start again 10 times")


@pytest.mark.parametrize(("column", "cause"), [("Scenario", "stacks predictions"), ("X", "more than once")])
def test_fewer_than_half_of_the_samples_may_have_a_copy(column, cause):
    once = records(spread(20), **{column: "A"})
    divides(*(pd.concat([once, once[:n].assign(**{column: "B"})]) for n in (9, 10)), cause)


def test_copies_are_known_only_among_ten_values_that_are_at_least_half_different():
    divides(*(pd.concat([records(spread(n))] * 2) for n in (9, 10)), "more than once")
    scores = (pd.concat([records(np.arange(40) % n + 1)] * 2) for n in (19, 20))
    divides(*scores, "more than once", unit="points")


@pytest.mark.parametrize(("scale", "largest"), [("log", 100), ("log10", 43)])
def test_the_largest_logarithm(scale, largest):
    divides(records([1, largest]), records([1, largest + 0.5]), "no logarithm", scale=scale)


def test_negative_predictions_are_noise_if_they_are_rare_few_or_tiny():
    def negative(count, among, value=-1.0):
        return records(spread(among), PRED=[value] * count + [100.0] * (among - count))

    divides(negative(9, 500), negative(10, 500), "PRED is negative")
    divides(negative(2, 20), negative(3, 20), "PRED is negative")
    divides(negative(3, 20, -0.095), negative(3, 20, -0.105), "PRED is negative")


def test_without_predictions_fewer_than_a_quarter_of_the_observations_may_be_negative():
    divides(*(records(spread(100, -n)) for n in (24, 25)), "DV is negative", predictions=[])


def test_a_pile_has_five_records_or_three_zeros():
    divides(*(records([0.5] * n + spread(8)) for n in (4, 5)), "piled at 0.5")
    divides(*(records([0] * n + spread(8)) for n in (2, 3)), "piled at 0,")


def test_a_pile_has_three_times_the_records_of_each_of_the_next_five_values():
    divides(*(records([0.5] * n + [0.7] * 10 + spread(3)) for n in (29, 30)), "piled at 0.5")
    tied = (records([0.5] * 5 + spread(8) + [value] * 2) for value in (5.5, 6.5))
    divides(*tied, "piled at 0.5")


def test_zeros_among_scores_are_a_pile_only_far_below_ten_other_values():
    divides(*(records([0] * 3 + [*range(low, 101)]) for low in (25, 26)), "piled at 0,", unit="points")
    divides(*(records([0] * 3 + [*range(low, 101)]) for low in (92, 91)), "piled at 0,", unit="points")


def test_a_pile_within_the_range_is_low_and_five_times_as_frequent_as_any_of_ten_values():
    def piled(count=10, others=11, at=3, tied=0):
        return records([at] * count + spread(others) + [8] * tied)

    divides(piled(count=9), piled(count=10), "piled at 3")
    divides(piled(count=19, tied=4), piled(count=20, tied=4), "piled at 3")
    divides(piled(others=8), piled(others=9), "piled at 3")
    divides(piled(at=7), piled(at=6), "piled at 6")


def test_a_value_is_at_the_limit_if_five_digits_could_have_rounded_it():
    at, above = (records([value] * 5 + spread(8)) for value in (1.000095, 1.000105))
    assert read(at, lloq=1).endpoints[0].blq.sum() == 5
    divides(at, above, "piled at 1.000105", lloq=1)


def test_three_samples_without_a_value_are_doubted_in_the_lowest_tenth_of_the_predictions():
    def unmeasured(count, predicted):
        measured = records(spread(101), PRED=range(1, 102), MDV=0, EVID=0)
        return pd.concat([measured, records([0] * count, PRED=predicted, MDV=1, EVID=0)])

    divides(unmeasured(2, 5), unmeasured(3, 5), "its prediction is low", lloq=0.1)
    divides(unmeasured(3, 11.5), unmeasured(3, 10.5), "its prediction is low", lloq=0.1)


def test_zeros_at_high_predictions_are_doses_in_half_of_the_subjects_and_at_least_three():
    def dosed(count, subjects, predicted=99):
        samples = records(spread(subjects), PRED=range(1, subjects + 1))
        return pd.concat([samples, records([0] * count, PRED=predicted)])

    divides(dosed(9, 20), dosed(10, 20), "as a dose record does", lloq=0.1)
    divides(dosed(2, 4), dosed(3, 4), "as a dose record does", lloq=0.1)


def test_a_chapter_may_have_50_endpoints():
    divides(*(records(spread(n), E=range(n)) for n in (50, 51)), "may have 50 endpoints", endpoint="E")


@pytest.mark.parametrize("subgroup", ["ID", {"cross": ["A", "B"]}])
def test_a_subgroup_may_have_200_levels(subgroup):
    frames = (records(spread(n), A=np.arange(n) // 20, B=np.arange(n) % 20) for n in (200, 201))
    divides(*frames, "may have 200", subgroups=[subgroup])


def grouping(values, **keys):
    frame = records(spread(len(values)), X=values)
    return read(frame, subgroups=[{"column": "X", **keys}]).endpoints[0].groupings[0]


def test_halves_go_by_their_intervals_and_thirds_by_their_numbers_too_with_three_digits():
    values = [10, 20, 23.456, 30, 40, 43.456, 50]
    assert grouping(values, quantiles=2).labels == ["<30", "≥30"]
    assert grouping(values, quantiles=3).labels[0].startswith("Q1 (<")
    assert grouping([10, 36.912], quantiles=2).labels == ["<23.5", "≥23.5"]


def test_a_derived_value_has_ten_digits():
    table = read(records([1.0], X=2.0), derive={"Y": "X / 3"}).table
    assert table.numbers("Y").tolist() == [0.6666666667]


@pytest.fixture
def drafted(tmp_path, save):
    return lambda frame: drafts([tmp_path / save(frame)], tmp_path)[0]["diagnostics"]


def test_a_column_of_up_to_eight_values_is_suggested_as_it_is(drafted):
    text = drafted(records(spread(20), A=np.arange(20) % 8, B=np.arange(20) % 9))
    assert "# - A  #" in text
    assert "# - {column: B, cuts: [FILL_IN]}" in text


def test_30_subgroups_are_suggested(drafted):
    assert drafted(records(spread(4), **{f"X{i}": [0, 1, 0, 1] for i in range(31)})).count("# - X") == 30


@pytest.mark.parametrize(
    ("subjects", "swapped", "listed"), [(20, 0, ["X"]), (19, 0, None), (40, 16, ["X"]), (40, 17, None)]
)
def test_init_lists_a_column_that_ranks_20_subjects_as_a_random_effect_does(
    subjects, swapped, listed, drafted
):
    # Of 40 subjects, swapping two that are d ranks apart gives Spearman's 1 - 12 d² / 63,960: 0.952 and 0.946.
    effect = np.arange(subjects) / 50
    values = np.exp(effect)
    values[[0, swapped]] = values[[swapped, 0]]
    text = drafted(records(spread(subjects), ETA1=effect, X=values))
    assert yaml.safe_load(text).get("individual_parameters") == listed
    assert ("column: X" in text) == (listed is None)
