"""The one rounding rule, against whole-number arithmetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmxreport.document.numbers import count, fixed, p_value, percent, significant


@given(st.integers(-(10**9), 10**9), st.integers(0, 6))
def test_halves_go_away_from_zero_and_zero_has_no_sign(tenths, decimals):
    units = (abs(tenths) + 5) // 10
    whole, rest = divmod(units, 10**decimals)
    expected = ("−" if tenths < 0 < units else "") + str(whole) + (f".{rest:0{decimals}}" if decimals else "")
    assert fixed(tenths / 10 ** (decimals + 1), decimals) == expected


@given(st.integers(0, 999))
def test_a_half_that_arithmetic_lands_just_under_still_goes_up(n):
    assert percent((n + 0.5) / 1000) == f"{(n + 1) // 10}.{(n + 1) % 10}"


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        (1.5, "1.50"),
        (9.995, "10.0"),
        (99.96, "100"),
        (1235, "1240"),
        (-0.00012345, "−0.000123"),
        (-0.0, "0.00"),
    ],
)
def test_three_significant_digits_keep_their_zeros(value, printed):
    assert significant(value) == printed


def test_counts_are_never_rounded_and_small_p_values_are_bounded():
    assert count(1234567.0) == "1,234,567"
    assert [p_value(p) for p in (0.00099, 0.001, 0.0495, 1)] == ["<0.001", "0.001", "0.050", "1.000"]
