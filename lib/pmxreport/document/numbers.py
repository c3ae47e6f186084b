"""The one rounding rule, and the ways in which numbers are printed."""

from decimal import ROUND_HALF_UP, Context, Decimal

MINUS = "−"
ROUNDING_RULE = (
    "Numbers other than counts are rounded once, for display: to 12 significant digits, to remove binary noise, "
    "then with halves away from zero."
)


def fixed(value: float, decimals: int) -> str:
    """A number with so many decimals. Trailing zeros stay, and zero has no sign. Under a millionth, it has an exponent.

    >>> fixed(2.5, 0), fixed(2.675, 2), fixed(0.285 * 100, 0), fixed(-0.001, 2), fixed(-1.5, 2)
    ('3', '2.68', '29', '0.00', '−1.50')
    >>> fixed(1.234e-20, 22), fixed(0, 22)
    ('1.23e−20', '0')
    """
    rounded = _rounded(value, decimals)
    if rounded == 0:
        return "0" if decimals > 8 else f"{rounded.copy_abs():f}"
    style = "e" if rounded.adjusted() < -6 else "f"
    return format(rounded, style).replace("-", MINUS)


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


def share(percentage: float, decimals: int = 1) -> str:
    """A part of a whole, in percent. It reads 0 or 100 only if it is none or all.

    >>> [share(100 * part / 2500) for part in (0, 1, 2, 2499, 2500)]
    ['0.0', '<0.1', '0.1', '>99.9', '100.0']
    """
    step, exact, rounded = 10.0**-decimals, _decimal(percentage), _rounded(percentage, decimals)
    if rounded == 0 and exact > 0:
        return f"<{fixed(step, decimals)}"
    if rounded == 100 and exact < 100:
        return f">{fixed(100 - step, decimals)}"
    return fixed(percentage, decimals)


def fraction_as_share(fraction: float, decimals: int = 1) -> str:
    return share(100 * fraction, decimals)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3)


def _decimal(value: float) -> Decimal:
    return Decimal(f"{value:.12g}")


def _rounded(value: float, decimals: int) -> Decimal:
    return _decimal(value).quantize(Decimal(1).scaleb(-decimals), context=Context(800, ROUND_HALF_UP))
