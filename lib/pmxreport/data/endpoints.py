"""Split the observations by outcome, and refuse to pool different outcomes or specimens."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Labels, Mask
from pmxreport.data.observations import present
from pmxreport.data.where import columns_in
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import listed

MOST_ENDPOINTS = 50


def split_by_endpoint(
    table: Dataset, params: Measured, kept: Mask
) -> list[tuple[str | None, str | None, Mask]]:
    """The value, the unit and the records of each endpoint."""
    if params.endpoint is None:
        _refuse_pooling(table, params, kept)
        return [(None, params.unit if isinstance(params.unit, str) else None, kept)]
    labels = outcomes(table, params.endpoint, kept)
    table.refuse(
        params.endpoint, kept & (labels.codes < 0), "the endpoint is missing", "Fill it in, or use where."
    )
    codes = labels.take(kept).present()
    if len(codes) > MOST_ENDPOINTS:
        raise Refusal(
            f"{params.origin}, endpoint: {params.endpoint} has {len(codes):,} values, and a chapter may have "
            f"{MOST_ENDPOINTS} endpoints. Name the column that tells the outcomes apart."
        )
    units = _units(params, labels, codes)
    endpoints = [(labels.text(code), units.get(code), kept & (labels.codes == code)) for code in codes]
    for value, _, records in endpoints:
        _refuse_pooling(table, params, records, f" with {params.endpoint} {value}")
    return list(endpoints)


def outcomes(table: Dataset, name: str, kept: Mask) -> Labels:
    """A column that tells outcomes apart. CMT -2 observes compartment 2, and then switches it off."""
    labels = table.labels(name, kept)
    if not (labels.numeric and vocabulary.COMPARTMENT.matches(name) and (labels.values < 0).any()):
        return labels
    code_of = {labels.values[code]: code for code in labels.take(kept).present()}
    merged = [code_of.get(abs(value), code) for code, value in enumerate(labels.values)]
    return Labels(np.array([*merged, -1])[labels.codes], labels.values)


def _units(params: Measured, labels: Labels, codes: list[int]) -> dict[int | None, str | None]:
    if not isinstance(params.unit, dict):
        return dict.fromkeys(codes, params.unit)
    units: dict[int | None, str | None] = {labels.code_of(value): unit for value, unit in params.unit.items()}
    bare = [labels.text(code) for code in codes if code not in units]
    if bare and not set(units) <= set(codes):
        raise Refusal(
            f"{params.origin}, unit: the units are for {listed(params.unit)}, but {params.endpoint} "
            f"has {listed(bare)}. Write each entry as `value in the data: unit`."
        )
    return units


def _refuse_pooling(table: Dataset, params: Measured, records: Mask, endpoint: str = "") -> None:
    """One outcome may be observed in several compartments. Specimens are pooled if `where` lists them.

    So are the values of a column by which a run's code chooses between predictions.
    """
    chosen = {table.find(name) for name in columns_in(params.where)}
    names = [name for name in present(table, vocabulary.ENDPOINT) if not (endpoint and name.upper() == "CMT")]
    names += [name for name in table.switches if not endpoint and name not in chosen]
    for name in names + [name for name in present(table, vocabulary.SPECIMEN) if name not in chosen]:
        labels = outcomes(table, name, records)
        if len(codes := labels.take(records).present()) > 1:
            kind = "specimens" if vocabulary.SPECIMEN.matches(name) else "outcomes"
            raise Refusal(
                f"{table.name}: the observations{endpoint} have {len(codes):,} values of {name} "
                f"({listed(map(labels.text, codes), most=6)}), and {kind} are never pooled.",
                f"Write `endpoint: {name}` to report each on its own, or keep one with where.",
                f"If all are one outcome, pool them with `where: {name} in [{', '.join(map(labels.text, codes))}]`."
                if name in table.switches and not vocabulary.ENDPOINT.matches(name)
                else "",
            )
