"""Identities that the error tables must satisfy. Every build tests them, and stops if one fails."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import sub

from pmxreport.faults import SelfCheckFailed
from pmxreport.stats.values import Statistics, number

TOLERANCE = 1e-9


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SelfCheckFailed(
            f"A self-check failed: {what}.", "No report was written. Please report this fault."
        )


def check_row(row: Statistics, place: str) -> None:
    """Counts nest, and a mean is at most the mean size, which is at most the root mean square."""
    chains: list[tuple[str, ...]] = [("n_fold", "n_relative", "n", "assigned")]
    chains += [("mean_error", "mae", "rmse")] if row["n"] else []
    chains += [("mpe", "mape"), ("f20", "f30")] if row["n_relative"] else []
    for chain in chains:
        sizes = [abs(number(row, name)) for name in chain if name in row]
        ordered = all(small <= large * (1 + TOLERANCE) for small, large in pairwise(sizes))
        require(ordered, f"{place}: in size, {' <= '.join(chain)} does not hold")


def check_recombination(rows: Sequence[Statistics], pooled: Statistics, place: str) -> None:
    """Counts add up, and the count-weighted means of ME, MAE and RMSE² are the pooled ones."""
    for name in ("assigned", "n", "n_relative", "n_fold"):
        require(sum(number(row, name) for row in rows) == pooled[name], f"{place}: {name} does not add up")
    for name, power in (("mean_error", 1), ("mae", 1), ("rmse", 2)) if pooled["n"] else ():
        total = sum(number(row, "n") * number(row, name) ** power for row in rows if row["n"])
        recombined = total / number(pooled, "n")
        agree = _close(recombined, number(pooled, name) ** power, number(pooled, "rmse") ** power)
        require(agree, f"{place}: the rows' {name} does not recombine to the pooled row")


def check_by_hand(
    row: Statistics, minuends: Iterable[float], subtrahends: Iterable[float], place: str
) -> None:
    """Recompute a row in plain Python, from the two terms of the error of each of its candidate records."""
    errors = list(filter(math.isfinite, map(sub, minuends, subtrahends)))
    n = len(errors)
    require(n == row["n"], f"{place}: a recount gives {n} evaluated records")
    if n:
        rmse = math.hypot(*errors) / math.sqrt(n)
        by_hand = {"mean_error": math.fsum(errors) / n, "mae": math.fsum(map(abs, errors)) / n, "rmse": rmse}
        for name, value in by_hand.items():
            require(_close(value, number(row, name), rmse), f"{place}: {name} differs when recomputed")


def _close(a: float, b: float, scale: float) -> bool:
    """Relative to the size of the errors, since a mean error can cancel to nearly 0."""
    return abs(a - b) <= TOLERANCE * scale
