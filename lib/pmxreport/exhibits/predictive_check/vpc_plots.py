"""The figures of a visual predictive check: percentiles over time, with the share below the limit beneath."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from pmxreport.document.blocks import InputFile
from pmxreport.document.layout import TEXT_WIDTH, slug
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.parts import in_parts
from pmxreport.exhibits.diagnostics.wording import with_unit
from pmxreport.exhibits.drawing import BLUE, GREY, RED, figure_exhibit, house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.predictive_check.vpc import FEW, PERCENTILES, VPC, Stratum
from pmxreport.exhibits.scatter import MOST_POINTS, limits
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted
from pmxreport.stats.values import Floats, number

MOST_PANELS = 6
WIDE_RANGE = (
    30  # the ratio of the highest observed percentile to the lowest, from which a log axis reads better
)
_OUTER, _MIDDLE = 0.18, 0.42  # opacities that differ in grey too
OUTSIDE: dict[str, Any] = {"marker": "D", "color": RED, "markeredgecolor": "black", "markersize": 5}
_FEW: dict[str, Any] = {"marker": "o", "color": "white", "markeredgecolor": "black", "markersize": 3.6}
MARK: dict[str, Any] = {"linestyle": "none", "markeredgewidth": 0.6, "zorder": 5}


@dataclass(frozen=True)
class _Panel:
    stratum: Stratum
    title: str
    logarithmic: bool


def pooled(check: VPC, inputs: list[InputFile]) -> Exhibit:
    """All records, on a linear axis and, where the values suit one, on a logarithmic axis too."""
    panels = [_Panel(check.pooled, "", False)]
    if _suits_log(check, [check.pooled], 1):
        panels = [_Panel(check.pooled, "Linear axis", False), _Panel(check.pooled, "Logarithmic axis", True)]
    name = slug("vpc", check.sample.endpoint.value)
    return _exhibit(check, panels, name, wording.vpc_title(check), "", inputs)


def by_subgroup(check: VPC, inputs: list[InputFile]) -> Iterator[Exhibit]:
    for grouping, strata in check.by_subgroup:
        logarithmic = _suits_log(check, strata, WIDE_RANGE)
        panels = [_Panel(each, each.level, logarithmic) for each in strata]
        name = slug("vpc", check.sample.endpoint.value, grouping.name)
        for page, continued in in_parts(panels, MOST_PANELS):
            title = f"{wording.vpc_title(check)}, by {grouping.name}{continued}"
            yield _exhibit(check, page, name, title, grouping.definition, inputs, scaled_to=strata)


def _series(stratum: Stratum, name: str) -> Floats:
    return np.array([number(each.row, name) for each in stratum.bins if each.row["n"]])


def _drawn(strata: list[Stratum], *patterns: str) -> Floats:
    names = [pattern.format(name) for name in PERCENTILES for pattern in patterns]
    values = np.concatenate([_series(each, name) for each in strata for name in names])
    return values[~np.isnan(values)]


def _suits_log(check: VPC, strata: list[Stratum], ratio: float) -> bool:
    observed = _drawn(strata, "observed_{}")
    if check.params.scale != "linear" or not (observed > 0).any():
        return False
    if check.params.log_axis is not None:
        return check.params.log_axis
    return bool(observed.min() > 0 and observed.max() > ratio * observed.min())


@house_style()
def _exhibit(
    check: VPC,
    panels: Sequence[_Panel],
    name: str,
    title: str,
    definition: str,
    inputs: list[InputFile],
    scaled_to: list[Stratum] | None = None,
) -> Exhibit:
    params, endpoint = check.params, check.sample.endpoint
    strata = scaled_to or [check.pooled]
    points = check.pooled.records <= MOST_POINTS
    shares = np.concatenate(
        [_series(each, key) for each in strata for key in _shares(check)] or [np.zeros(1)]
    )
    top_share = 100 * np.nanmax(shares, initial=0)
    columns = 3 if len(panels) in (3, 5, 6) else min(len(panels), 2)
    figure, frames = _frames(len(panels), columns, top_share > 0, shared=scaled_to is not None)
    span = limits(np.concatenate([each.times for each in check.pooled.bins] + [_times(check.pooled)]))
    y_label = with_unit(
        "Corrected " * bool(params.prediction_correction) + params.observation,
        error_unit(params, endpoint.unit),
    )
    for i, (panel, (main, strip)) in enumerate(zip(panels, frames, strict=True)):
        labelled = scaled_to is None or i % columns == 0
        _percentiles(main, panel.stratum, points)
        _y_axis(main, strata, panel.logarithmic, points)
        _title(main, panel, columns, counts=scaled_to is not None)
        main.plot(
            check.edges, np.ones_like(check.edges), "|", color=GREY, transform=main.get_xaxis_transform()
        )
        if isinstance(params.lloq, int | float) and not params.prediction_correction:
            main.axhline(params.lloq, color="black", linewidth=0.7, linestyle=":")
        if strip is not None:
            _statistic(strip, panel.stratum, "blq", 100)
            strip.set_ylim(-0.12 * top_share, 1.15 * top_share)
            strip.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            main.tick_params(labelbottom=False)
        for axes, label in ((main, y_label), (strip, "BLQ (%)")):
            if axes is not None:
                axes.set(xlim=span, ylabel=label if labelled else "")
                axes.tick_params(labelleft=labelled)
        (strip or main).set_xlabel(with_unit(params.time, params.time_unit))
    shown = list({id(panel.stratum): panel.stratum for panel in panels}.values())
    _legend(figure, any(each.few for stratum in shown for each in stratum.bins))
    cut = panels[-1].logarithmic and (_extent(strata, points) <= 0).any()
    caption = sentences(
        wording.population(params, check.sample, check.pooled.records, check.pooled.subjects),
        "Lines join the observed 5th, 50th and 95th percentiles of each bin, at its median time. Bands hold the "
        "middle 95% of the same percentile over the replicates: a band above its line is over-prediction.",
        "Dots are records." if points else None,
        wording.bins(check),
        wording.vpc_rules(check),
        "Lower panels: the percent of records below the limit (BLQ)." if top_share else None,
        "The logarithmic axis cuts off values that are not above 0." if cut else None,
        definition,
        wording.few_replicates(len(check.sample.simulated), "simulated ranges"),
    )
    results = [result for stratum in shown for result in stratum.results(endpoint.value)]
    return figure_exhibit(figure, name, title, caption, inputs, results=results, methods=["vpc"])


def _shares(check: VPC) -> tuple[str, ...]:
    return ("observed_blq", "simulated_blq_upper") if check.has_limit else ()


def _times(stratum: Stratum) -> Floats:
    return np.array([each.time for each in stratum.bins if each.row["n"]])


def _frames(
    count: int, columns: int, strips: bool, shared: bool
) -> tuple[Figure, list[tuple[Axes, Axes | None]]]:
    """Panels row by row, each with a strip beneath if wanted. Lengths are in inches."""
    rows = -(-count // columns)
    left, right, gap, top, bottom, legend = (
        0.7,
        0.1,
        0.15 if shared else 0.75,
        0.4 if shared else 0.25,
        0.5,
        0.25,
    )
    height, strip = (2.1 if rows == 1 else 1.65), (0.6 if strips else 0)
    width = (TEXT_WIDTH - left - right - gap * (columns - 1)) / columns
    pitch = top + height + strip + bottom
    total = rows * pitch + legend
    figure = Figure(figsize=(TEXT_WIDTH, total))

    def frame(x: float, y: float, tall: float) -> Axes:
        axes = figure.add_axes((x / TEXT_WIDTH, y / total, width / TEXT_WIDTH, tall / total))
        axes.xaxis.set_label_coords(0.5, -0.27 / tall)
        axes.yaxis.set_label_coords(-0.5 / width, 0.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return axes

    corners = [
        (left + i % columns * (width + gap), total - (i // columns + 1) * pitch + bottom)
        for i in range(count)
    ]
    return figure, [
        (frame(x, y + strip, height), frame(x, y, strip - 0.12) if strips else None) for x, y in corners
    ]


def _percentiles(axes: Axes, stratum: Stratum, points: bool) -> None:
    if points:
        x, y = (
            np.concatenate([getattr(each, name) for each in stratum.bins]) for name in ("times", "values")
        )
        axes.plot(
            x, y, "o", color=GREY, markersize=1.7, markeredgewidth=0, alpha=0.4, rasterized=True, zorder=2
        )
    for name in PERCENTILES:
        _statistic(axes, stratum, name)
    if not stratum.records:
        axes.text(0.5, 0.5, "No records", ha="center", transform=axes.transAxes)


def _statistic(axes: Axes, stratum: Stratum, name: str, factor: float = 1) -> None:
    """An observed statistic as a line, over the band of its simulated range."""
    outer = name in ("p5", "p95")
    bins, time = [each for each in stratum.bins if each.row["n"]], _times(stratum)
    observed, lower, upper = (
        factor * _series(stratum, key)
        for key in (f"observed_{name}", f"simulated_{name}_lower", f"simulated_{name}_upper")
    )
    band: dict[str, Any] = {"color": BLUE, "alpha": _OUTER if outer else _MIDDLE, "zorder": 1}
    axes.fill_between(time, lower, upper, linewidth=0, **band)
    known = np.pad(~np.isnan(lower), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # a band needs two neighbouring bins
        axes.vlines(time[alone], lower[alone], upper[alone], linewidth=14, **band)
    axes.plot(time, observed, **_line(outer), marker="o", markersize=2.4, zorder=4)
    few = np.array([outer and each.few for each in bins], dtype=bool)
    beyond = np.array([bool(each.outside(name)) for each in bins], dtype=bool)
    for chosen, style in (
        (few & ~beyond, _FEW),
        (beyond & ~few, OUTSIDE),
        (beyond & few, OUTSIDE | {"color": "white"}),
    ):
        if chosen.any():
            axes.plot(time[chosen], observed[chosen], **style, **MARK)


def _line(outer: bool) -> dict[str, Any]:
    return {"color": "black", "linewidth": 0.9 if outer else 1.3, "linestyle": (0, (4, 2)) if outer else "-"}


def _extent(strata: list[Stratum], points: bool) -> Floats:
    records = [each.values for stratum in strata for each in stratum.bins] if points else []
    return np.concatenate(
        [_drawn(strata, "observed_{}", "simulated_{}_lower", "simulated_{}_upper"), *records]
    )


def _y_axis(axes: Axes, strata: list[Stratum], logarithmic: bool, points: bool) -> None:
    values = _extent(strata, points)
    if not logarithmic:
        axes.set_ylim(limits(values))
        return
    low, high = limits(np.log10(values[values > 0]))
    axes.set_yscale("log")
    axes.set_ylim(10**low, 10**high)
    ticks = LogLocator(subs=(1, 2, 5) if high - low < 2.2 else (1,), numticks=8)
    axes.yaxis.set_major_locator(ticks if high - low > 0.8 else MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_locator(NullLocator())


def _title(axes: Axes, panel: _Panel, columns: int, counts: bool) -> None:
    characters = 84 // columns
    lines = textwrap.wrap(panel.title, characters, max_lines=1, placeholder="…")
    axes.set_title("".join(lines), pad=17 if counts else 6)
    if counts:
        text = f"{counted(panel.stratum.records, 'record')}, {counted(panel.stratum.subjects, 'subject')}"
        axes.annotate(text, (0, 1), (0, 6), xycoords="axes fraction", textcoords="offset points", fontsize=8)


def _legend(figure: Figure, few: bool) -> None:
    entries: dict[str, Any] = {
        "Median": (Patch(color=BLUE, alpha=_MIDDLE, linewidth=0), Line2D([], [], **_line(False))),
        "5th, 95th percentile": (Patch(color=BLUE, alpha=_OUTER, linewidth=0), Line2D([], [], **_line(True))),
        "Outside its band": Line2D([], [], **OUTSIDE, **MARK),
        "Bin edge": Line2D([], [], marker="|", color=GREY, linestyle="none"),
        **({f"Open: under {FEW} records": Line2D([], [], **_FEW, **MARK)} if few else {}),
    }
    figure.legend(
        list(entries.values()), list(entries), loc="lower center", ncols=len(entries), fontsize=8,
        borderaxespad=0, columnspacing=1.2, handletextpad=0.4,
    )  # fmt: skip
