"""The NPDE against the standard normal distribution, against time and against the prediction."""

from matplotlib.figure import Figure

from pmxreport.document.blocks import InputFile
from pmxreport.document.glossary import spelled
from pmxreport.document.layout import slug
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.residual_plots import BANDS, histogram, normal_quantiles
from pmxreport.exhibits.diagnostics.wording import quantity, with_unit
from pmxreport.exhibits.drawing import figure_exhibit, house_style, panels
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.predictive_check.npde import NPDE
from pmxreport.exhibits.scatter import Plot, scatter_legend
from pmxreport.exhibits.tables import sentences


@house_style()
def distribution(found: NPDE, inputs: list[InputFile]) -> Exhibit:
    figure, (left, right) = panels(2, 2, 1.25)
    histogram(left, found.values[found.known], 1)
    left.set_xlabel("NPDE")
    normal_quantiles(right, found.values[found.known], "NPDE")
    reading = "Dashed lines are the standard normal distribution."
    return _exhibit(found, figure, "distribution", reading, inputs)


@house_style()
def trends(found: NPDE, inputs: list[InputFile]) -> Exhibit:
    params, sample, values = found.params, found.sample, found.values[found.known]
    figure, axes = panels(2, 2, 1.25)
    against = [
        (sample.time, with_unit(params.time, params.time_unit)),
        (
            sample.simulated.mean(axis=0),
            with_unit("Simulated mean", error_unit(params, sample.endpoint.unit)),
        ),
    ]
    for panel, (x, label) in zip(axes, against, strict=True):
        Plot(x[found.known], values, label, "NPDE", lines=BANDS).draw(panel)
    reading = sentences("About 95% then lie between the dotted lines.", scatter_legend(values.size))
    return _exhibit(found, figure, "trends", reading, inputs)


def _exhibit(found: NPDE, figure: Figure, what: str, reading: str, inputs: list[InputFile]) -> Exhibit:
    endpoint = found.sample.endpoint
    title = f"{what.capitalize()} of the NPDE of {quantity(found.params, endpoint)}"
    name, notes = slug("npde", what, endpoint.value), [spelled("NPDE")]
    return figure_exhibit(figure, name, title, found.caption(reading), inputs, notes, methods=["npde"])
