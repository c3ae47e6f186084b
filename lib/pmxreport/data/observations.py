"""Which records are observations, and which of those lie below the quantification limit."""

from functools import reduce

import numpy as np

from pmxreport.data.table import Mask, Table
from pmxreport.data.where import columns_in, passes
from pmxreport.faults import Refusal, counted, listed
from pmxreport.params.coerce import number_text
from pmxreport.params.measured import Measured

EVENTS = ("MDV", "EVID")
RESIDUALS = ("RES", "WRES", "CWRES")  # NONMEM's own: IRES and IWRES are not zero for doses
CENSORED = ("BLQ", "BQL", "BLOQ", "CENS", "censored", "BLQFL", "BLQFN")


def marks(params: Measured) -> list[list[str]]:
    """The columns of each rule that may tell observations from other records, in the order of the rules."""
    return [columns_in(params.observed_when)] if params.observed_when else [[*EVENTS], ["AMT", *RESIDUALS]]


def observations(table: Table, params: Measured) -> tuple[Mask, str]:
    """The observations, by the first rule that applies, and the other records in words."""
    if params.observed_when:
        return passes(
            table, params.observed_when, f"{params.origin}, observed_when"
        ), f"failing {params.observed_when}"
    if flags := _present(table, EVENTS):
        return ~_flagged(table, flags), f"{listed(flags, 'or')} not 0"
    amounts, residuals = _present(table, ("AMT",)), _residuals(table)
    if amounts or residuals:
        other = _flagged(table, amounts) | _without_residuals(table, residuals)
        rules = [f"{name} not 0" for name in amounts] + [f"0 in {listed(residuals)}"] * bool(residuals)
        if table.nonmem or other.any():
            table.remark(
                f"The data have no MDV or EVID, so observations were told from other records by "
                f"{listed(amounts + residuals)}. That can misplace a record, such as an observation whose "
                "residuals are all zero: add MDV to the table to be sure."
            )
        return ~other, ", or ".join(rules)
    if table.nonmem:
        raise Refusal(
            f"{table.name}: nothing tells doses from observations. It has no MDV, "
            "EVID or AMT and no residuals "
            "other than 0, and an observed 0 proves nothing.",
            "Add MDV to $TABLE, join the data set, or say which records are observations with observed_when.",
        )
    return np.ones(len(table), dtype=bool), "none marked"


def below_limit(table: Table, params: Measured, kept: Mask) -> tuple[Mask, str | None]:
    """The records below the limit, and the rule in words where the parameters give one."""
    blq, rules = np.zeros(len(table), dtype=bool), []
    if isinstance(params.blq, str):
        blq |= table.flags(params.blq, kept)
        rules.append(
            f"{params.blq} not 0" if table.column(params.blq).numeric else f"flagged in {params.blq}"
        )
    if params.lloq is not None:
        limit = table.numbers(params.lloq, kept) if isinstance(params.lloq, str) else params.lloq
        observed = table.numbers(params.observation, kept & ~blq)
        blq |= observed < limit
        shown = params.lloq if isinstance(params.lloq, str) else number_text(params.lloq)
        rules.append(f"{params.observation} below {shown}")
        if params.blq is None and (equal := (kept & (observed == limit)).sum()) > 1:
            table.remark(
                f"{equal:,} observations equal the limit, and count as measured. "
                "If they are censored records that were set to it, flag them with blq."
            )
    if not isinstance(params.blq, str):
        _account_for_censored(table, params, kept & ~blq)
    return blq, listed(rules, "or") or None


def _account_for_censored(table: Table, params: Measured, left: Mask) -> None:
    """Records that look censored are evaluated as measurements only if `blq: false` says so."""
    for name in _present(table, CENSORED):
        flagged = left & table.flags(name, left)
        if params.blq is None:
            table.refuse(
                name,
                flagged,
                "the record is flagged as censored, so its value is no measurement",
                f"Write `blq: {name}` to leave such records out of the errors, or `blq: "
                "false` to evaluate them.",
            )
        elif flagged.any():
            records = counted(
                flagged.sum(), f"record flagged in {name} counts", f"records flagged in {name} count"
            )
            table.remark(f"{records} as measured (blq: false).")
    if params.blq is None and table.nonmem and table.find("PRED") and (residuals := _residuals(table)):
        unused = np.zeros(len(table), dtype=bool)
        differ = np.abs(table.numbers(params.observation, left) - table.numbers("PRED", unused)) > 0
        table.refuse(
            "PRED",
            # NONMEM computes no residuals for the other events that observed_when may have chosen.
            left & differ & _without_residuals(table, residuals) & ~_flagged(table, _present(table, EVENTS)),
            f"{params.observation} and PRED differ, yet NONMEM wrote 0 for {listed(residuals)}",
            "Under M3, PRED is then a likelihood and no prediction; with no MDV, the sample may be missing.",
            "Give lloq or blq to leave such records out, or `blq: false` to evaluate them.",
        )


def _present(table: Table, names: tuple[str, ...]) -> list[str]:
    return [found for name in names if (found := table.find(name))]


def _flagged(table: Table, names: list[str]) -> Mask:
    """The records that are not 0 in one of the columns. As for NONMEM, a missing value is 0."""
    return reduce(np.logical_or, map(table.flags, names), np.zeros(len(table), dtype=bool))


def _residuals(table: Table) -> list[str]:
    """The residual columns, but for those that are zero in every record."""
    return [name for name in _present(table, RESIDUALS) if np.nan_to_num(table.column(name).parsed[0]).any()]


def _without_residuals(table: Table, names: list[str]) -> Mask:
    zero = [table.column(name).parsed[0] == 0 for name in names]
    return np.logical_and.reduce(zero) if zero else np.zeros(len(table), dtype=bool)
