"""The chapter's figures, with their captions: visual checks, NPDE, and the errors that the true model gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.predictive_check.captions import CheckView, with_ranges
from pmxreport.chapters.predictive_check.results import Stratum, outside
from pmxreport.chapters.predictive_check.tables import METRICS_ACROSS, with_bins
from pmxreport.chapters.predictive_check.vpc_drawing import (
    OUTSIDE,
    VpcPanel,
    YAxis,
    draw_checks,
    has_dots,
    values_of,
)
from pmxreport.data.groups import Grouping, level_name
from pmxreport.document.glossary import spelled
from pmxreport.exhibits.drawing import BLUE, REFERENCE, house_style
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.marks import against_normal, scatter_legend
from pmxreport.exhibits.panels import grid
from pmxreport.exhibits.plot import Plot
from pmxreport.exhibits.row_plot import RowPanel, column_of, row_figures
from pmxreport.exhibits.scatter import BANDS, against_columns, scatter_figures
from pmxreport.exhibits.table import POOLED, limits
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.metrics import METRIC_LABELS
from pmxreport.results.errors import FEW_SUBJECTS
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.values import Floats
from pmxreport.wording import counted, listed, with_unit

MOST_PANELS = 6
WIDE_RANGE = 30
"""The ratio of the highest observed percentile to the lowest, from which a logarithmic axis reads better."""


def vpc(view: CheckView) -> Iterator[Exhibit]:
    """All records: on the axis that is asked for, or on a linear one and, where the values suit it, a logarithmic one."""
    if not view.check.binned.any():
        yield paragraph(f"No observation{view.suffix} is in a bin.")
        return
    strata = [view.check.pooled]
    kinds = {"": _suits_log(view, strata, 1)}
    if kinds[""] and not view.options.log:
        kinds = {"Linear axis": False, "Logarithmic axis": True}
    yield from _checks(
        view,
        strata,
        [VpcPanel(strata[0], YAxis.of(view, strata, log), title) for title, log in kinds.items()],
    )


def vpc_by_subgroup(view: CheckView) -> Iterator[Exhibit]:
    for grouping in view.strata:
        strata, panels = levels_of(view.check.strata, grouping), []
        axis = YAxis.of(view, strata, _suits_log(view, strata, WIDE_RANGE))
        for level in (level for level in strata if level["n"]):
            counts = f"{counted(level.number('n'), 'record')}, {counted(level.number('subjects'), 'subject')}"
            few = " (few)" if level.number("subjects") < FEW_SUBJECTS else ""
            panels.append(VpcPanel(level, axis, level_name(level.subgroup, level.level), counts + few))
        yield from _checks(view, strata, panels, grouping)


def _suits_log(view: CheckView, strata: list[Stratum], ratio: float) -> bool:
    observed = values_of(strata, "observed_{}")
    asked = view.params.log_axis if view.options.log is None else bool(view.options.log)
    if view.params.logarithms or not (observed > 0).any():
        return False
    return bool(observed.min() > 0 and observed.max() > ratio * observed.min()) if asked is None else asked


def _checks(
    view: CheckView, strata: list[Stratum], panels: list[VpcPanel], by: Grouping | None = None
) -> Iterator[Exhibit]:
    """The first figure carries the numbers of all."""
    names = ("observed_blq", "simulated_blq_upper") if view.check.has_limit else ()
    share = max(
        (np.nanmax(column_of(level.detail, name), initial=0) for level in strata for name in names), default=0
    )
    empty = [level.level for level in strata if not level["n"]]
    text = view.text(
        "vpc",
        view.vpc_title + (f", by {by.name}" if by else ""),
        view.vpc_population,
        "Dots are records." if has_dots(view) else None,
        "Lines join each bin's observed percentiles, and bands hold the middle 95% of the replicates' ones: a band above "
        "its line is over-prediction.",
        view.bin_edges,
        *view.vpc_rules(),
        "BLQ: the share below the limit." if share else None,
        "The most extreme values are off the axis." if any(panel.axis.cuts_off for panel in panels) else None,
        "Only a part of the time axis is shown." if view.options.xlim else None,
        by.definition if by else None,
        f"No records: {listed(empty, most=10)}." if empty else None,
        view.few_replicates(),
        of=by.name if by else None,
        methods=["vpc"],
    )
    for i, figure in enumerate(draw_checks(view, panels, MOST_PANELS, share)):
        yield text.figure(figure, [] if i else with_bins(strata))


def npde_plots(view: CheckView) -> Iterator[Exhibit]:
    sample, known = view.check.sample, ~np.isnan(view.check.npde)
    values, rows = view.check.npde[known], view.endpoint.rows[known]
    if not known.any():
        yield paragraph(f"No record has an NPDE{view.suffix}, so their plots are left out.")
        return

    def text(what: str, *reading: str | None) -> ExhibitText:
        caption = view.npde_caption(" ".join(filter(None, reading)))
        title = f"{what.capitalize()} of the NPDE of {view.quantity}"
        made = view.text(f"npde-{what}", title, *caption, notes=[spelled("NPDE")], methods=["npde"])
        return replace(made, variant=what + view.suffix)

    if not view.options.against:
        with house_style():
            figure, (left, right) = grid(2, 2, 1.25)
            against_normal(left, right, values, "NPDE")
        yield text("distribution", "Dashed lines are the standard normal distribution.").figure(figure)
    plots = against_columns(
        view, view.options.against or [view.params.time], values, rows, "NPDE", lines=BANDS
    )
    if not view.options.against:
        plots.append(
            Plot(
                sample.simulated.mean(axis=0)[known],
                values,
                rows,
                with_unit("Simulated mean", view.unit),
                "NPDE",
                lines=BANDS,
                of_logarithms=view.params.logarithms,
            )
        )
    legend = scatter_legend(values.size, coloured=bool(view.options.color))
    yield from scatter_figures(
        view,
        text("trends", "About 95% then lie between the dotted lines.", legend, view.against_observation),
        plots,
        2,
    )


def expected_errors(view: CheckView) -> Iterator[Exhibit]:
    """The metrics of the first table."""
    metrics = list(pages(view.params.metrics, METRICS_ACROSS)[0])
    reading = (
        f"Points are observed; a diamond is outside its bar, with {FEW_SUBJECTS} subjects or more. Bars hold"
    )
    for prediction in view.params.predictions:
        rows = view.expected_rows(prediction)
        text = view.expected_text("expected-errors-plot", prediction, metrics, reading)
        panels = [RowPanel(rows, partial(_draw_ranges, name), view.metric_heading(name)) for name in metrics]
        yield from (text.figure(figure, with_ranges(rows)) for figure, _ in row_figures(panels, POOLED))


def _draw_ranges(metric: str, panel: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    observed = column_of(rows, metric)
    marked = np.array(
        [bool(outside(row.number(metric), row.detail, metric)) and not row.flags for row in rows]
    )
    lower, upper = (column_of([row.detail for row in rows], end) for end in limits(metric))
    panel.hlines(
        y,
        lower,
        upper,
        color=BLUE,
        alpha=0.35,
        linewidth=8,
    )
    panel.plot(observed[~marked], y[~marked], "o", color="black", markersize=3.5)
    panel.plot(observed[marked], y[marked], **OUTSIDE)
    if METRIC_LABELS[metric].signed:
        panel.axvline(0, **REFERENCE)
    panel.locator_params(axis="x", nbins=4)
    panel.margins(x=0.08)
