"""The chapter's figures, with their captions: visual checks, NPDE, and errors beside the simulations'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pmxreport.chapters.predictive_check.captions import CheckView, with_ranges
from pmxreport.chapters.predictive_check.tables import METRICS_ACROSS, with_bins
from pmxreport.chapters.predictive_check.visual import Stratum, edges_of, side, times_of
from pmxreport.chapters.predictive_check.vpc_captions import VisualView
from pmxreport.chapters.predictive_check.vpc_drawing import (
    OUTSIDE,
    VpcPanel,
    dots_of,
    draw_checks,
    has_dots,
    has_log_time,
    time_scale,
    value_scale,
    values_of,
)
from pmxreport.data.groups import Grouping
from pmxreport.document.glossary import spelled
from pmxreport.exhibits.drawing import BLUE, REFERENCE
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.marks import against_normal, scatter_legend
from pmxreport.exhibits.panels import FULL_HEIGHT, draw_panels
from pmxreport.exhibits.row_plot import RowPanel, column_of, row_figures
from pmxreport.exhibits.scales import Scale
from pmxreport.exhibits.scatter import BANDS, Plot, against_columns, scatter_figures
from pmxreport.exhibits.table import POOLED, limits
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.metrics import METRIC_LABELS
from pmxreport.results.errors import FEW_SUBJECTS
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.values import Floats
from pmxreport.wording import counted, listed, with_unit

WIDE_RANGE = 30
"""The ratio of the highest observed percentile to the lowest, from which a logarithmic axis reads better."""


def vpc(view: VisualView) -> Iterator[Exhibit]:
    """The check of all records. The main view has a linear and a log axis where both suit, unless one is chosen."""
    visual, strata = view.visual, [view.visual.pooled]
    if not visual.binned.any():
        yield paragraph(f"No observation{view.suffix} is in a bin.")
        return
    both = _asked_log(view) is None and _suits_log(view, strata, 1)
    both = both and not (visual.keys.name or _highest_share(view, strata))
    time = time_scale(view, strata)
    kinds = [False, True] if both else [_suits_log(view, strata, WIDE_RANGE)]
    yield from _checks(
        view, strata, [VpcPanel(strata[0], time, value_scale(view, strata, log)) for log in kinds]
    )


def vpc_by_subgroup(view: VisualView) -> Iterator[Exhibit]:
    """A check for each group. Groups share their axes, except the time axis of those with bins of their own."""
    for grouping in view.strata:
        strata, panels = levels_of(view.visual.strata, grouping), []
        values = value_scale(view, strata, _suits_log(view, strata, WIDE_RANGE))
        shared = all(np.array_equal(edges_of(level), view.visual.edges) for level in strata)
        for level in (level for level in strata if level["n"]):
            time = time_scale(view, strata if shared else [level])
            panels.append(VpcPanel(level, time, values, _title(level)))
        yield from _checks(view, strata, panels, grouping)


def _title(level: Stratum) -> str:
    name, subjects = level.label, counted(level.number("subjects"), "subject")
    if not name[0].isalpha():
        name = f"{level.heading} {name}"
    if level.number("subjects") < FEW_SUBJECTS:
        return f"{name}, only {subjects}"
    return f"{name}, {subjects}"


def _asked_log(view: VisualView) -> bool | None:
    if view.options.log in (None, "x"):
        return view.visual.keys.log_axis
    return bool(view.options.log)


def _suits_log(view: VisualView, strata: list[Stratum], ratio: float) -> bool:
    observed, asked = values_of(view, strata, "observed_{}"), _asked_log(view)
    if view.visual.logarithms or not (observed > 0).any():
        return False
    if asked is not None:
        return asked
    return bool(0 < ratio * observed.min() < observed.max())


def _highest_share(view: VisualView, strata: list[Stratum]) -> float:
    if not view.visual.has_limit:
        return 0
    names = ("observed_blq", "simulated_blq_upper")
    shares = (np.nanmax(column_of(level.detail, name), initial=0) for level in strata for name in names)
    return float(max(shares, default=0))


def _off_the_axes(view: VisualView, panels: list[VpcPanel]) -> Iterator[str]:
    hidden: dict[str, int] = {}  # by level, since one may have two panels
    for panel in panels:
        times, values = dots_of(view, [panel.stratum])
        shown = panel.x.holds(times) & panel.y.holds(values)
        hidden[panel.stratum.level] = max(hidden.get(panel.stratum.level, 0), int((~shown).sum()))
    if total := sum(hidden.values()):
        yield f"{counted(total, 'dot is', 'dots are')} off the axes."
    if view.options.xlim:
        yield "Only a part of the time axis is shown."
    if has_log_time(view) and any((times_of(panel.stratum) <= 0).any() for panel in panels):
        yield "Times of 0 or less, and bins with such a median, have no place on the log axis."


def _checks(
    view: VisualView, strata: list[Stratum], panels: list[VpcPanel], by: Grouping | None = None
) -> Iterator[Exhibit]:
    """The figures of some panels, of which the first carries the numbers of all."""
    share, empty = _highest_share(view, strata), [level.label for level in strata if not level["n"]]
    lines = "Dots are records, lines" if has_dots(view) else "Lines are"
    caption = [
        f"{lines} observed percentiles, and bands the middle 95% of the simulated ones.",
        "A band above its line is over-prediction.",
        view.bin_edges(strata),
    ]
    if share:
        caption.append("BLQ: the share below the limit.")
    caption += _off_the_axes(view, panels)
    if empty:
        caption.append(f"No records: {listed(empty, most=10)}.")
    text = view.about("vpc", strata, by, *caption)
    results = with_bins(strata)
    for figure in draw_checks(view, panels, share):
        yield text.figure(figure, results)
        results = []


def npde_plots(view: CheckView) -> Iterator[Exhibit]:
    sample, known = view.check.sample, ~np.isnan(view.check.npde)
    values, rows = view.check.npde[known], view.endpoint.rows[known]
    if not known.any():
        yield paragraph(f"No record has an NPDE{view.suffix}, so their plots are left out.")
        return

    def text(what: str, *reading: str | None) -> ExhibitText:
        caption = view.npde_caption(" ".join(filter(None, reading)))
        title = f"{what.capitalize()} of the NPDE of {view.observed}{view.suffix}"
        made = view.text(f"npde-{what}", title, *caption, notes=[spelled("NPDE")], methods=["npde"])
        return replace(made, variant=what + view.suffix)

    if not view.options.against:
        reading = "Dashed lines are the standard normal distribution, which the model implies."
        yield from text("distribution", reading).figures(
            draw_panels(against_normal(values, "NPDE"), 2, FULL_HEIGHT)
        )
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
        text(
            "trends",
            "The model implies that about 95% lie between the outer lines; a negative value is over-prediction.",
            legend,
            view.against_observation,
        ),
        plots,
        2,
    )


def expected_errors(view: CheckView) -> Iterator[Exhibit]:
    """The observed errors beside the simulated ones, in the metrics of the first table."""
    metrics = list(pages(view.params.metrics, METRICS_ACROSS)[0])
    reading = (
        f"Points are observed; a diamond is outside its bar, with {FEW_SUBJECTS} subjects or more. Bars hold"
    )
    for prediction in view.params.predictions:
        rows = view.expected_rows(prediction)
        text = view.expected_text("expected-errors-plot", prediction, metrics, reading)
        panels = [_range_panel(rows, name, view.metric_heading(name)) for name in metrics]
        yield from (text.figure(figure, with_ranges(rows)) for figure, _ in row_figures(panels, POOLED))


def _range_panel(rows: Sequence[AnyResult], metric: str, label: str) -> RowPanel:
    values = [
        column_of(rows, metric),
        *(column_of([row.detail for row in rows], end) for end in limits(metric)),
    ]
    if METRIC_LABELS[metric].signed:
        values.append(np.zeros(1))
    return RowPanel(rows, partial(_draw_ranges, metric), Scale.around(label, *values))


def _draw_ranges(metric: str, panel: Axes, y: Floats, rows: Sequence[AnyResult]) -> None:
    observed = column_of(rows, metric)
    marked = np.array([bool(side(row.number(metric), row.detail, metric)) and not row.flags for row in rows])
    lower, upper = (column_of([row.detail for row in rows], end) for end in limits(metric))
    panel.hlines(y, lower, upper, color=BLUE, alpha=0.35, linewidth=8)
    panel.plot(observed[~marked], y[~marked], "o", color="black", markersize=3.5)
    panel.plot(observed[marked], y[marked], **OUTSIDE)
    if METRIC_LABELS[metric].signed:
        panel.axvline(0, **REFERENCE)
