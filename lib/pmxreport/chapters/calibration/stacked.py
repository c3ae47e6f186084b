"""Rows that repeat a subject, for several models or repeats of cross-validation, folded into one."""

from dataclasses import dataclass

import numpy as np

from pmxreport.chapters.calibration.params import MOST_MODELS, Calibration
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.faults import Refusal
from pmxreport.wording import listed


@dataclass(frozen=True)
class Folded:
    """One row of the table for each subject, landmark and horizon, with each model's prediction in it."""

    kept: Mask
    values: dict[str, Floats]
    repeats: int
    """The most predictions that are averaged for a subject."""


def fold(
    table: Dataset, params: Calibration, kept: Mask, unit: list[Floats], values: dict[str, Floats]
) -> Folded:
    """`unit` has the subject, landmark and horizon of each row. Over repeats, the mean prediction is taken."""
    rows, together = np.flatnonzero(kept), np.zeros(np.count_nonzero(kept), dtype=np.int64)
    for part in unit:
        distinct, codes = np.unique(part[rows], return_inverse=True)
        _, first, together = np.unique(
            together * distinct.size + codes, return_index=True, return_inverse=True
        )
    model, models = _codes(table, params.model_column, kept)
    repeat, repeats = _codes(table, params.repeat_column, kept)
    if len(models) > MOST_MODELS:
        raise Refusal(
            f"{params.origin}, model_column: {params.model_column} has {len(models):,} values, "
            f"and a chapter may compare {MOST_MODELS} models. Pick some with where."
        )
    once = np.unique((together * len(models) + model) * len(repeats) + repeat, return_index=True)[1]
    stacking = listed(filter(None, (params.model_column, params.repeat_column)))
    table.refuse(
        params.subject_columns[-1],
        kept & ~table.mask(rows[once]),
        f"subject {{}} has more than one row for one landmark, horizon and {stacking}",
        "Keep one. If the rows are of several models or repeats, name both model_column and repeat_column.",
    )
    shared = [params.time, params.event, params.entry_date, *params.censoring_covariates]
    for name in filter(None, [*shared, *params.subgroup_columns]):
        codes = table.labels(name, kept).codes[rows]
        table.refuse(
            name,
            table.mask(rows[codes != codes[first][together]]),
            f"{{}} differs from this subject's value for another {stacking}",
            "Only the prediction may differ between a subject's rows for one landmark and horizon.",
        )
    folded, most = {}, 1
    for column, given in values.items():
        for code, name in enumerate(models):
            own = (model == code) & ~np.isnan(given[rows])
            sums, counts = (np.bincount(together[own], each, first.size) for each in (given[rows][own], None))
            folded[name or column] = means = np.full(len(table), np.nan)
            means[rows[first]] = sums / np.where(counts, counts, np.nan)
            most = max(most, int(counts.max()))
    return Folded(table.mask(rows[first]), folded, most)


def _codes(table: Dataset, column: str | None, kept: Mask) -> tuple[Ints, list[str]]:
    """The values of a column in the order in which they first come, and each kept row's place among them."""
    if column is None:
        return np.zeros(np.count_nonzero(kept), dtype=np.int64), [""]
    labels = table.labels(column, kept)
    table.refuse(column, kept & (labels.codes < 0), "no value", "Fill it in, or use where.")
    present, first, codes = np.unique(labels.codes[kept], return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], [labels.text(code) for code in present[order]]
