"""The tables of who was studied, for any chapter that has subjects."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.groups import Grouping
from pmxreport.document.numbers import decimals_for, fixed, share
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import POOLED, ByRow, Format, Show, group_table
from pmxreport.exhibits.view import EndpointView, Selection, View, with_filter
from pmxreport.glossary import spelled
from pmxreport.params.records import Parameters
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.results.population import BelowLimit, Population
from pmxreport.wording import counted, listed


def population_tables(
    view: View[Any], params: Parameters, parts: Sequence[Selection], order: str | None, first: str = ""
) -> Iterator[Exhibit]:
    """Counts by group for each endpoint, then the covariates of all subjects. `params` have all the subgroups.

    `first` is the word for a subject's first row, where that need not be at baseline.
    """
    if not parts:
        return
    columns = covariates(params, view)
    table = view.dataset_with(columns)
    rows = np.unique(np.concatenate([part.rows for part in parts]))
    everyone = Population(params, table, rows, order)
    categories = [name for name in columns if everyone.is_category(name)]
    grouped = {variable.column.casefold() for variable in params.variables}
    for part in (part for part in parts if part.rows.size):
        own = everyone if len(parts) == 1 else Population(params, table, part.rows, order)
        further = [own.category(name) for name in categories if name.casefold() not in grouped]
        yield from _counts(view, part, own, further)
    if numeric := [name for name in columns if name not in categories]:
        groupings = parts[0].groupings if len(parts) == 1 else everyone.groupings(params.variables)
        yield _covariate_table(view, everyone, numeric, groupings, first)


def covariates(params: Parameters, view: View[Any]) -> list[str]:
    """Those of the keys `covariates` and `continuous`."""
    columns = _of_subgroups(params, view) if params.covariates is None else params.covariates
    known = [name.casefold() for name in columns]
    return [*columns, *(name for name in params.continuous if name.casefold() not in known)]


def _of_subgroups(params: Parameters, view: View[Any]) -> list[str]:
    """The subgroups' columns, but for times and what a model computed."""
    named = [getattr(params, key, None) for key in ("time", "time_after_dose", "observation", "landmark")]
    others = {name.casefold() for name in (*named, *params.predictions) if isinstance(name, str)}
    header = view.dataset_with([]).header

    def describes_subjects(name: str) -> bool:
        timed = vocabulary.TIME.matches(name) or vocabulary.TIME_AFTER_DOSE.matches(name)
        return not (name.casefold() in others or timed or vocabulary.is_estimate(name, header))

    return [name for name in params.subgroup_columns if all(map(describes_subjects, params.sources(name)))]


def _counts(view: View[Any], part: Selection, own: Population, further: list[Grouping]) -> Iterator[Exhibit]:
    params, shown, endpoint = view.params, view.shown(part.groupings), part.measured
    below = BelowLimit(endpoint.blq, endpoint.ignored_records) if endpoint else None
    rows = own.counts([*shown, *further], below, endpoint=part.endpoint)
    columns = [Show("subjects", "n", spanner="Subjects"), Show("subjects_percent", "%", share, "Subjects")]
    said, title = [], "Subjects"
    if params.where:
        said.append(f"Only records with {params.where} count.")
    if endpoint and below:
        view = EndpointView.of(view, endpoint)
        title = f"Subjects and samples{view.suffix}"
        columns.append(Show("samples", "Samples"))
        if rows[-1]["blq"]:
            spanner = "Below the limit"
            columns += [Show("blq", "n", spanner=spanner), Show("blq_percent", "%", share, spanner)]
        if below.ignored.size:
            said.append(
                f"{counted(below.ignored.size, 'sample')} below the limit that the run ignored count here."
            )
        if lost := int((below.ignored < 0).sum()):
            said.append(
                f"Of those, {lost:,} are only in the pooled row, as their subjects have no other sample."
            )
    elif len(rows) == 1:
        return
    memberships = {
        each.heading: sum(row.number("subjects") for row in levels_of(rows, each)) for each in shown
    }
    if moving := [heading for heading, n in memberships.items() if n > own.size]:
        said.append(f"A subject counts in each group by {listed(moving)} in which it has a record.")
    if further:
        said.append(f"Groups by {listed(g.heading for g in further)} are as at each subject's first record.")
    notes = [grouping.definition for grouping in shown]
    if len(rows) > 1:
        title += ", by group"
    yield group_table(view.text("population", title, *said, notes=notes), rows, columns)


def _covariate_table(
    view: View[Any], everyone: Population, columns: list[str], groupings: list[Grouping], first: str
) -> Exhibit:
    """The numeric covariates: pooled, unless the option `by` names subgroups. `results.csv` has all of them."""
    results = {name: everyone.numbers(name, groupings) for name in columns}
    chosen = view.shown(groupings) if view.options.by else []
    rows = [row for own in results.values() for row in [*levels_of(own, *chosen), own[-1]]]

    def name_of(row: AnyResult) -> str:
        return view.label_of(row.keys["variable"])

    def label(row: AnyResult) -> str:
        if not chosen:
            return name_of(row)
        return POOLED if row.pooled else f"{row.heading}: {row.label}"

    def format_of(row: AnyResult) -> Format:
        pooled = results[row.keys["variable"]][-1]
        size = max(abs(pooled.number("mean")), pooled.number("sd")) if pooled.has("mean") else 0
        return partial(fixed, decimals=max(decimals_for(size), 0))

    def of_range(row: AnyResult) -> Format:
        if row.number("min") % 1 == row.number("max") % 1 == 0:
            return partial(fixed, decimals=0)
        return format_of(row)

    number = ByRow(format_of)
    shown = [
        Show("n", "n"),
        Show("mean", "Mean", number),
        Show("sd", "SD", number),
        Show("median", "Median", number),
        Show(("min", "max"), "Range", ByRow(of_range)),
    ]
    if any(row["missing"] for row in rows):
        shown.append(Show("missing", "Missing"))
    params = view.params
    when = with_filter(f"first {first or 'record'}", params)
    title = f"Covariates at each subject's {when}" if first or params.where else "Covariates at baseline"
    caption = f"Values of {listed(columns)} at each subject's {when}."
    notes = [*(grouping.definition for grouping in chosen), spelled("SD")]
    text = view.text("covariates", title, caption, *params.derivations(columns), notes=notes)
    every = [row for own in results.values() for row in own]
    return group_table(
        text,
        rows,
        shown,
        first="Covariate",
        heading=lambda row: name_of(row) if chosen else None,
        label=label,
        results=every,
    )
