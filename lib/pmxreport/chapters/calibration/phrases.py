"""The pieces from which the chapter's findings are put into words."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pmxreport.chapters.calibration.captions import RiskView
from pmxreport.exhibits.table import Format, limits
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import counted, in_sentence

R = TypeVar("R", bound=AnyResult)


def side(row: AnyResult, name: str = "difference", ideal: float = 0) -> int:
    """−1 or 1 where the interval lies wholly below or above the ideal."""
    lower, upper = map(row.number, limits(name))
    return (lower > ideal) - (upper < ideal)


def by_side(rows: Sequence[R], name: str = "difference", ideal: float = 0) -> dict[int, list[R]]:
    """Those below the ideal and those above it, where there are any."""
    return {
        sign: some for sign in (-1, 1) if (some := [row for row in rows if side(row, name, ideal) == sign])
    }


def estimated(rows: Iterable[R], name: str = "difference") -> list[R]:
    """Those that have an interval."""
    return [row for row in rows if not isinstance(row[f"{name}_lower"], NotEstimable)]


def gathered(
    rows: Iterable[R], key: Callable[[R], object] = lambda row: (row.subgroup, row.level)
) -> list[list[R]]:
    """By default, each group with its results in all periods."""
    found: dict[object, list[R]] = {}
    for row in rows:
        found.setdefault(key(row), []).append(row)
    return list(found.values())


def largest(rows: Iterable[R], name: str = "difference", ideal: float = 0) -> R:
    return max(rows, key=lambda row: abs(row.number(name) - ideal))


def room(rows: Iterable[AnyResult], name: str = "difference") -> float:
    """The most that the intervals allow."""
    return max(abs(row.number(end)) for row in rows for end in limits(name))


def estimate(row: AnyResult, name: str, format: Format, unit: str = "", sign: int = 1) -> str:
    """A `sign` of −1 turns it round, for a sentence that has the direction in its words."""
    lower, upper = sorted(sign * row.number(end) for end in limits(name))
    return f"{format(sign * row.number(name))}{unit} (95% CI {format(lower)} to {format(upper)})"


def amount(rows: Sequence[AnyResult], name: str, format: Format, unit: str = "") -> str:
    """The size of what some results show in one direction."""
    row = largest(rows, name)
    size = estimate(row, name, format, unit, side(row, name))
    return f"by {'up to ' * (len(rows) > 1)}{size}{' on sparse data' * bool(row.flags)}"


def during(view: RiskView, rows: Sequence[AnyResult]) -> str:
    """In which periods something holds, where there are several."""
    periods = list(dict.fromkeys(map(view.period, rows)))
    if len(view.periods) == 1:
        return ""
    if len(periods) == len(view.periods):
        return " in both periods" if len(periods) == 2 else f" in all {len(periods)} periods"
    return f" in {len(periods)} of {len(view.periods)} periods" if len(periods) > 1 else f" from {periods[0]}"


def where(row: AnyResult) -> str:
    return "in all subjects" if row.pooled else f"where {in_sentence(row.heading)} is {row.label}"


def first_few(named: list[str], most: int, noun: str) -> list[str]:
    return named[:most] + [f"in {counted(len(named) - most, f'other {noun}')}"] * (len(named) > most)


def model_names(view: RiskView, rows: Iterable[AnyResult]) -> list[str]:
    return (
        [f"“{name}”" for name in dict.fromkeys(map(view.model, rows))]
        if view.several_models
        else ["the model"]
    )
