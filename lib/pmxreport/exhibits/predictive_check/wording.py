"""The sentences that define the predictive check's exhibits, made from its parameters and records."""

from itertools import pairwise

import numpy as np

from pmxreport.data.groups import MISSING
from pmxreport.data.simulations import Sample
from pmxreport.document.numbers import MINUS, count
from pmxreport.exhibits.diagnostics.wording import quantity
from pmxreport.exhibits.predictive_check.vpc import VPC
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted, listed
from pmxreport.params.coerce import number_text
from pmxreport.params.predictive_check import PredictiveCheck

ENOUGH_REPLICATES = {"simulated ranges": 200, "NPDE": 1000}


def level(subgroup: str, name: str) -> str:
    """A level on its own. A code or an interval says nothing without its variable."""
    return name if name[0].isalpha() and len(name) > 3 and name != MISSING else f"{subgroup} {name}"


def population(params: PredictiveCheck, sample: Sample, records: int, subjects: int) -> str:
    where = f" with {params.where}" if params.where else ""
    return (
        f"{counted(records, 'observation')}{where} from {counted(subjects, 'subject')}, against "
        f"{count(len(sample.simulated))} simulated replicates of the same design."
    )


def few_replicates(replicates: int, what: str) -> str:
    enough = ENOUGH_REPLICATES[what]
    return f"With fewer than {count(enough)} replicates, {what} are imprecise." if replicates < enough else ""


def vpc_title(check: VPC) -> str:
    kind = "Prediction-corrected visual" if check.params.prediction_correction else "Visual"
    return f"{kind} predictive check of {quantity(check.params, check.sample.endpoint)}"


def limit(params: PredictiveCheck) -> str:
    """The quantification limit, with its value or its column."""
    if params.lloq is None:
        return "the quantification limit" + (f" (flagged in {params.blq})" if params.blq else "")
    value = f"column {params.lloq}" if isinstance(params.lloq, str) else number_text(params.lloq)
    return f"the quantification limit ({value})"


def bin_labels(check: VPC) -> list[str]:
    ends = [")"] * (check.edges.size - 2) + ["]"]
    return [f"[{low}, {high}{end}" for (low, high), end in zip(pairwise(_edges(check)), ends, strict=True)]


def _edges(check: VPC) -> list[str]:
    """Edges with the fewest digits that leave every record on its own side of them."""
    edges, times = check.edges, np.unique(check.sample.time[check.bin >= 0])

    def sides(cuts: np.ndarray) -> list[int]:
        return [*np.searchsorted(times, cuts[:-1]), np.searchsorted(times, cuts[-1], side="right")]

    shown = edges.copy()
    for i in range(0 if isinstance(check.params.bins, tuple) else edges.size):
        for digits in range(3, 17):
            shown[i] = float(f"{edges[i]:.{digits}g}")
            if sides(shown) == sides(edges):
                break
        else:
            shown[i] = edges[i]
    return [number_text(edge).replace("-", MINUS) for edge in shown]


def bins(check: VPC) -> str:
    unit = f" {check.params.time_unit}" if check.params.time_unit else ""
    edges = _edges(check)
    cuts = listed(edges) if len(edges) <= 16 else f"{len(edges)} points from {edges[0]} to {edges[-1]}"
    return f"Bin edges: {cuts}{unit}; a bin holds its lower edge, the last both."


def vpc_rules(check: VPC) -> str:
    """What was done to the records, and which were left out."""
    params, sample = check.params, check.sample
    correction, below = params.prediction_correction, int((sample.endpoint.blq & (check.bin >= 0)).sum())
    above = int((sample.endpoint.alq & (check.bin >= 0)).sum())
    how = ("multiplied", "/") if not params.logarithms else ("shifted", MINUS)
    censored = f"{counted(below, 'observation is', 'observations are')} below {limit(params)}" + (
        "; observed and simulated values below it are left out of the percentiles."
        if correction
        else "; they rank lowest, and a percentile that rests on one has no value."
        if below
        else "."
    )
    lacking = f"without a {correction}{'' if params.logarithms else ' above 0'}"
    left_out = {lacking: check.uncorrectable.sum(), "in no bin": check.outside_bins.sum()}
    account = listed(f"{counted(n, 'observation')} {why}" for why, n in left_out.items() if n)
    return sentences(
        correction
        and f"Each value is {how[0]} by its bin's median {correction} {how[1]} its own {correction}.",
        censored if check.has_limit else None,
        f"{counted(above, 'observation is', 'observations are')} above the upper limit; "
        + ("such values are left out on both sides." if correction else "they rank highest.")
        if above
        else None,
        "The limits differ, so an observed percentile under the highest one is approximate."
        if below
        and not correction
        and sample.limit is not None
        and np.unique(sample.limit[check.bin >= 0]).size > 1
        else None,
        "Records flagged as below the quantification limit count as measured."
        if params.blq is False
        else None,
        account and f"Left out: {account}.",
        None if sample.endpoint.unit else "The unit was not stated.",
    )
