"""The one rounding rule, and the ways in which numbers are printed."""

from decimal import ROUND_HALF_UP, Context, Decimal

MINUS = "−"
ROUNDING_RULE = (
    "Numbers other than counts are rounded once, for display: to 12 significant digits, to remove binary noise, "
    "then with halves away from zero."
)


def fixed(value: float, decimals: int) -> str:
    """A number with so many decimals. Trailing zeros stay, and zero has no sign.

    >>> fixed(2.5, 0), fixed(2.675, 2), fixed(0.285 * 100, 0), fixed(-0.001, 2), fixed(-1.5, 2)
    ('3', '2.68', '29', '0.00', '−1.50')
    """
    rounded = _rounded(value, decimals)
    return f"{MINUS if rounded < 0 else ''}{rounded.copy_abs():f}"


def decimals_for(value: float, digits: int = 3) -> int:
    """The decimals that show `digits` significant digits of a value; below 0 for large ones.

    >>> decimals_for(1.5), decimals_for(9.996), decimals_for(1234), decimals_for(0)
    (2, 1, -1, 2)
    """
    if value == 0:
        return digits - 1
    return digits - 1 - _rounded(value, digits - 1 - _decimal(value).adjusted()).adjusted()


def significant(value: float, digits: int = 3) -> str:
    """A number to so many significant digits.

    >>> significant(1.5), significant(10), significant(1234)
    ('1.50', '10.0', '1230')
    """
    return fixed(value, decimals_for(value, digits))


def count(value: float) -> str:
    return f"{int(value):,}"


def percent(fraction: float, decimals: int = 1) -> str:
    """A fraction in percent, or a difference of fractions in percentage points, without the sign %."""
    return fixed(100 * fraction, decimals)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3)


def _decimal(value: float) -> Decimal:
    return Decimal(f"{value:.12g}")


def _rounded(value: float, decimals: int) -> Decimal:
    return _decimal(value).quantize(Decimal(1).scaleb(-decimals), context=Context(800, ROUND_HALF_UP))
