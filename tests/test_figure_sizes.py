"""That the example's figures can be read on paper."""

import re

import pytest

import pmxreport as pmx
from support import ROOT


def test_no_text_of_any_figure_is_below_9_points(example_report):
    figures = sorted((example_report / "figures").glob("*.svg"))
    sizes = {
        path.name: min(map(float, re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", path.read_text("utf-8"))))
        for path in figures
    }
    assert len(sizes) > 10 and {name: size for name, size in sizes.items() if size < 9} == {}


@pytest.mark.parametrize(
    "name", ["observed_vs_predicted", "fit_by_subgroup", "residuals", "individual_residuals"]
)
def test_goodness_of_fit_has_the_pages_width_and_real_height(name):
    analysis = pmx.PredictionErrors(pmx.Diagnostics.from_file(ROOT / "params/diagnostics.yml"))
    [figure] = getattr(analysis, name)(name="fit").figures
    boxes = [panel.bbox.transformed(figure.dpi_scale_trans.inverted()) for panel in figure.axes]
    assert min(min(box.size) for box in boxes) > 2.4 and max(box.x1 for box in boxes) > 6.3
    assert min(box.height for box in boxes) > 2.499
