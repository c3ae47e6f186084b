"""The NPDE against the standard normal distribution, against time and against the prediction."""

from pmxreport.document.blocks import InputFile
from pmxreport.document.glossary import spelled
from pmxreport.document.layout import slug
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.exhibits.diagnostics.residual_plots import BANDS, histogram, normal_quantiles
from pmxreport.exhibits.diagnostics.wording import quantity, with_unit
from pmxreport.exhibits.drawing import figure_exhibit, house_style, panels
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.predictive_check.npde import NPDE
from pmxreport.exhibits.scatter import Plot, scatter_legend
from pmxreport.exhibits.tables import sentences


@house_style()
def plots(found: NPDE, inputs: list[InputFile]) -> Exhibit:
    params, sample, values = found.params, found.sample, found.values[found.known]
    if not values.size:
        return paragraph(
            f"No record has an NPDE{wording.of_endpoint(params, sample)}, so their plots are left out."
        )
    figure, axes = panels(4, 2, 1.35)
    histogram(axes[0], values, 1)
    axes[0].set_xlabel("NPDE")
    normal_quantiles(axes[1], values, "NPDE")
    unit = error_unit(params, sample.endpoint.unit)
    against = [
        (sample.time, with_unit(params.time, params.time_unit)),
        (sample.simulated.mean(axis=0), with_unit("Mean of the simulated values", unit)),
    ]
    for panel, (x, label) in zip(axes[2:], against, strict=True):
        Plot(x[found.known], values, label, "NPDE", lines=BANDS).draw(panel)
    caption = sentences(
        found.caption(),
        "Above: histogram and Q-Q plot, with the standard normal distribution dashed. Below: about 95% of the "
        "values should lie between the dotted lines at ±2.",
        scatter_legend(values.size),
    )
    title = f"Distribution and trends of the NPDE of {quantity(params, sample.endpoint)}"
    name = slug("npde-plots", sample.endpoint.value)
    return figure_exhibit(figure, name, title, caption, inputs, [spelled("NPDE")], methods=["npde"])
