"""Adjustment of p-values for the number of comparisons."""

from collections.abc import Iterable, Sequence

from pmxreport.stats.values import NotEstimable, Statistics, number


def holm(p: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given. It holds under any dependence between the tests.

    The i-th smallest of K values is multiplied by K − i + 1, and is never less than the one before it.

    >>> holm([0.25, 0.01, 0.125, 0.125])
    [0.375, 0.04, 0.375, 0.375]
    """
    adjusted, highest = [1.0] * len(p), 0.0
    for rank, i in enumerate(sorted(range(len(p)), key=p.__getitem__)):
        highest = max(highest, (len(p) - rank) * p[i])
        adjusted[i] = min(highest, 1.0)
    return adjusted


def tested(rows: Iterable[Statistics], p: str = "p") -> list[Statistics]:
    """The rows that count in a family: those whose `p` has a value."""
    return [row for row in rows if not isinstance(row[p], NotEstimable)]


def with_holm(family: Sequence[Statistics], p: str = "p") -> list[Statistics]:
    """The rows with `p_holm`, which lacks a value where `p` does."""
    adjusted = iter(holm([number(row, p) for row in tested(family, p)]))
    return [row | {f"{p}_holm": next(adjusted) if tested([row], p) else row[p]} for row in family]
