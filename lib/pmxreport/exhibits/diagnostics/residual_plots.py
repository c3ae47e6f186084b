"""Figures of the weighted residuals that the estimation software wrote."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr, ndtri

from pmxreport.data.measurements import Endpoint
from pmxreport.document.glossary import ABBREVIATIONS, spelled
from pmxreport.document.layout import slug
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.fit import Fit, Residuals
from pmxreport.exhibits.diagnostics.frames import BOX_LEGEND, Heading, Series, box_figures, scatter_figures
from pmxreport.exhibits.drawing import REFERENCE, house_style, panels
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.scatter import MOST_POINTS, Plot, limits, points, scatter_legend
from pmxreport.exhibits.tables import results, sentences
from pmxreport.stats.shrinkage import moments
from pmxreport.stats.values import Floats, number

BANDS = (-2, 0, 2)


class ResidualPlots:
    def __init__(self, fit: Fit, endpoint: Endpoint, residuals: Residuals) -> None:
        self.params, self.fit, self.endpoint, self.residuals = fit.params, fit, endpoint, residuals
        self.column, self.values = residuals.column, residuals.values

    def _heading(self, name: str, title: str, caption: str, notes: Sequence[str] = ()) -> Heading:
        params, endpoint = self.params, self.endpoint
        known = self.column.upper() in ABBREVIATIONS
        return Heading(
            slug(name, endpoint.value),
            title.replace("{}", f"{self.column} of {params.observation}{wording.which(params, endpoint)}", 1),
            sentences(wording.population(params, endpoint), self.residuals.counts(), caption),
            endpoint.table,
            [spelled(self.column.upper()) if known else "", *notes],
            results(
                moments(self.values), analysis="residuals", endpoint=endpoint.value, prediction=self.column
            ),
        )

    def _against(self, column: str, unit: str | None, size: bool = False) -> Plot:
        x, label = self.endpoint.numbers(column)[self.residuals.records], wording.with_unit(column, unit)
        if size:
            return Plot(x, np.abs(self.values), label, f"|{self.column}|", lines=())
        return Plot(x, self.values, label, self.column, lines=BANDS)

    def _legend(self) -> str:
        return sentences(
            scatter_legend(self.values.size),
            "Dotted lines are at ±2.",
            self.residuals.sign(),
        )

    def trends(self) -> Iterator[Exhibit]:
        params, after_dose = self.params, self.fit.column("time_after_dose", self.endpoint)
        times = dict.fromkeys(map(self.endpoint.table.resolve, filter(None, (params.time, after_dose))))
        plots = [self._against(column, params.time_unit) for column in times]
        if self.fit.population:
            plots.append(self._against(self.fit.population, error_unit(params, self.endpoint.unit)))
        against = " and ".join(["time"] * bool(times) + ["prediction"] * bool(self.fit.population))
        heading = self._heading("residuals", f"{{}} against {against}", self._legend())
        return scatter_figures(heading, plots, max(len(plots), 2))

    def individual(self, notes: Sequence[str]) -> Iterator[Exhibit]:
        params, unit = self.params, error_unit(self.params, self.endpoint.unit)
        plots = [self._against(name, unit, size=True) for name in self.fit.fitted[:1]]
        plots += [self._against(params.time, params.time_unit)] if params.time else []
        against = " and ".join(
            ["individual prediction"] * bool(self.fit.fitted) + ["time"] * bool(params.time)
        )
        heading = self._heading("individual-residuals", f"{{}} against {against}", self._legend(), notes)
        return scatter_figures(heading, plots, 2)

    def by_subgroup(self) -> Iterator[Exhibit]:
        """Never by the observation, with which the residuals of a true model rise too."""
        endpoint, records = self.endpoint, self.residuals.records
        groupings = [
            each for each in endpoint.groupings if not wording.on_observation(self.params, endpoint, each)
        ]
        subjects = None if endpoint.subjects is None else endpoint.subjects[records]
        caption = sentences(
            self.residuals.sign(),
            BOX_LEGEND,
            f"At the right: records{' (subjects)' * (subjects is not None)}.",
            wording.cut_points(self.params),
        )
        heading = self._heading("residuals-by-subgroup", "{}, by subgroup", caption)
        return box_figures(heading, groupings, [Series("", self.column, self.values, records, subjects)])

    @house_style()
    def distribution(self) -> Exhibit:
        figure, (left, right) = panels(2, 2, 1.5)
        histogram(left, self.values, 1)
        left.set_xlabel(self.column)
        normal_quantiles(right, self.values, self.column)
        row = moments(self.values)
        caption = sentences(
            f"The mean is {fixed(number(row, 'mean'), 2)} and the variance {fixed(number(row, 'variance'), 2)}."
            if self.values.size > 1
            else None,
            "Dashed lines are the standard normal distribution, with mean 0 and variance 1, and not a fitted one.",
        )
        return self._heading("residual-distribution", "Histogram and Q-Q plot of {}", caption).over(figure)


def histogram(panel: Axes, values: Floats, sd: float) -> None:
    """The values' density, with that of a normal distribution around 0 unless `sd` is NaN."""
    bins = int(np.clip(2 * values.size ** (1 / 3), 5, 80))
    panel.stairs(*np.histogram(values, bins, limits(values), density=True), fill=True, color="#8fc1df")
    if sd > 0:
        z = np.linspace(-3.5, 3.5, 71)
        panel.plot(z * sd, np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi)), **REFERENCE)
    panel.set_ylabel("Density")


def normal_quantiles(panel: Axes, values: Floats, label: str) -> None:
    """A Q-Q plot against the standard normal distribution."""
    ordered, n = np.sort(values), values.size
    ranks = np.arange(n)
    if n > MOST_POINTS:  # at even steps along the axis, far finer than a pixel, which keeps the extremes
        steps = np.linspace(ndtri(0.5 / n), -ndtri(0.5 / n), MOST_POINTS)
        ranks = np.unique((ndtr(steps) * n).astype(np.intp))
    expected = ndtri((ranks + 0.5) / n)
    points(panel, expected, ordered[ranks])
    panel.plot(limits(expected), limits(expected), **REFERENCE)
    panel.set(xlabel="Standard normal quantile", ylabel=label)
