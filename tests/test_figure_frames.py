"""That nothing of a figure is outside its frame. Each is rendered on a larger sheet, where the margin must stay blank."""

import base64
import io
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import typst
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import pmxreport as pmx
from pmxreport.document import layout
from pmxreport.document.blocks import block_of
from support import command, own_notebook

MARGIN = 150  # points, and pixels
LONG = "Patients WHO HAD MODERATE hepatic impairment at screening and a second-line regimen, cohort"


def ink_outside(svg):
    """The number of dark pixels around the frame."""
    width, height = map(float, re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg).groups())
    across, down = width + 2 * MARGIN, height + 2 * MARGIN
    sheet = f'width="{across}pt" height="{down}pt" viewBox="-{MARGIN} -{MARGIN} {across} {down}"'
    svg = re.sub(r'width="[^"]*" height="[^"]*" viewBox="[^"]*"', sheet, svg, count=1)
    page = b'#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg), format: "svg")'
    fonts = {"font_paths": [str(layout.FONT_FOLDER)], "ignore_system_fonts": True}
    png = typst.compile(page, format="png", ppi=72, sys_inputs={"svg": svg}, **fonts)
    dark = np.asarray(Image.open(io.BytesIO(png)).convert("L")) < 200
    assert dark.any()
    dark[MARGIN : MARGIN + int(height) + 1, MARGIN : MARGIN + int(width) + 1] = False
    return int(dark.sum())


def svg_of(exhibit):
    return block_of(exhibit._repr_mimebundle_()).svg


def collisions(figure):
    """The pairs of texts that are printed over each other."""
    drawn = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: drawn.append(text))
        figure.draw_without_rendering()
    texts = [text for text in dict.fromkeys(drawn) if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts]
    return [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)]


def house():
    return pmx.subplots(size=(4, 3))


def bare(**options):
    figure = Figure(figsize=(4, 3), **options)
    return figure, figure.subplots()


@pytest.mark.parametrize(
    "start", [house, bare, lambda: bare(layout="constrained"), lambda: bare(layout="tight")]
)
@pytest.mark.parametrize("ticks", ["{}", "Hepatic impairment, cohort {}"])
def test_a_users_figure_keeps_its_points_labels_and_legend(start, ticks):
    figure, axes = start()
    axes.plot(range(10), [ticks.format(i) for i in range(10)], "o", label="Observed")
    axes.set(xlabel="Creatinine clearance (mL/min)", ylabel="Observed / predicted", title="A title")
    if ticks == "{}":
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    [exhibit] = pmx.figure(figure, "Mine")
    assert ink_outside(svg_of(exhibit)) == 0


def test_a_figure_that_a_cell_shows_bare_has_a_blank_edge(tmp_path):
    draw = "axes.plot(range(10), [f'Hepatic impairment, cohort {i}' for i in range(10)]); axes.set_ylabel('Group')"
    cells = [
        f"figure, axes = {start}.subplots()\n{draw}\n{show}"
        for start, show in (("plt", "plt.show()"), ("pmx", "figure"))
    ]
    params = own_notebook(tmp_path, "import matplotlib.pyplot as plt, pmxreport as pmx", *cells)
    assert command("build", params, "--out", tmp_path / "out", "--formats", "html").returncode == 0
    page = (tmp_path / "out/own/report.html").read_text(encoding="utf-8")
    images = [base64.b64decode(image).decode() for image in re.findall(r'base64,([^"]+)', page)]
    assert len(images) == 2
    for image in images:
        png = base64.b64decode(re.search(r'base64,([^"]+)', image)[1])
        dark = np.asarray(Image.open(io.BytesIO(png)).convert("L")) < 200
        assert dark.any() and not dark[[0, -1]].any() and not dark[:, [0, -1]].any()


def concentrations(long, factor):
    """Simulated: 40 subjects with 5 samples each, and the keys that describe them."""
    rng = np.random.default_rng(1)
    ids, time = np.repeat(np.arange(40), 5), np.tile([0.5, 2, 8, 24, 1000], 40)
    data = pd.DataFrame({"ID": ids, "TIME": time, "WT": 50.0 + ids, "CWRES": rng.normal(size=200)})
    data["ARM"] = [f"{long} {i % 3}".strip() for i in ids]
    data["ETA1"], data["ETA2"] = rng.normal(0, 0.3, (2, 40))[:, ids]
    data["IWRES"], data["PRED"] = rng.normal(size=200), factor * 10 / (1 + time) ** 0.5
    data["IPRED"] = data.PRED * np.exp(data.ETA1)
    data["DV"] = data.IPRED * rng.lognormal(0, 0.2, 200)
    named = ("DV", "TIME", "PRED", "IPRED", "ETA1", "ETA2", "WT", "ARM")
    keys = {"data": data, "subject": "ID", "time": "TIME", "observation": "DV", "unit": "mg/L"}
    keys["names"] = {name: f"{name} of {long}" for name in named if long}
    return data, keys | {"subgroups": ["ARM", {"column": "WT", "cuts": [70]}], "lloq": 0.3 * factor}


def diagnostics(long, factor):
    _, keys = concentrations(long, factor)
    keys |= {"predictions": ["PRED", "IPRED"], "exhibits": list(pmx.Diagnostics.EXHIBITS)}
    keys |= {"derive": {"DOSE": "50 + 50 * (WT > 70)", "CL": "exp(ETA1)"}, "dose_column": "DOSE"}
    keys |= {"exposures": ["CL"], "continuous": ["WT", "CL"]}
    analysis = pmx.PredictionErrors(pmx.Diagnostics.from_values(**keys))
    return analysis, [
        analysis.forest(predictions=["PRED", "IPRED"]),
        analysis.observed_vs_predicted(facet="ARM", color="ARM", log=True),
        analysis.residuals(against=["ARM", "WT"], size=[1, 1]),
        analysis.residuals(against="TIME", size=[5.6, 2]),
    ]


def predictive_check(long, factor):
    data, keys = concentrations(long, factor)
    simulations = pd.concat([data[["ID", "TIME", "PRED"]]] * 20, ignore_index=True)
    simulations["DV"] = simulations.PRED * np.random.default_rng(2).lognormal(0, 0.3, len(simulations))
    keys |= {
        "simulations": simulations,
        "predictions": "PRED",
        "exhibits": list(pmx.PredictiveCheck.EXHIBITS),
    }
    analysis = pmx.SimulationChecks(pmx.PredictiveCheck.from_values(**keys))
    return analysis, [analysis.vpc_by_subgroup(by="ARM", log="x", size=[1.5, 1.1])]


def calibration(long, factor):
    rng = np.random.default_rng(3)
    hazard = 0.25 * rng.lognormal(0, 0.8, 400)
    data = pd.DataFrame({"id": range(400), "time": factor * rng.exponential(1 / hazard), "status": 1})
    data["risk"], data["flat"] = -np.expm1(-2 * hazard), -np.expm1(-(hazard**0.5))
    data["arm"] = [f"{long} {i % 2}".strip() for i in range(400)]
    data = pd.concat([data.assign(visit=factor * visit)[data.time > factor * visit] for visit in (0, 0.5, 1)])
    keys = {"subject": "id", "time": "time", "event": "status", "event_codes": [1], "predicts": "risk"}
    keys |= {"landmark": "visit", "window": 2 * factor, "validation": "external", "thresholds": [0.3]}
    keys |= {"subgroups": ["arm"], "exhibits": list(pmx.Calibration.EXHIBITS)}
    params = pmx.Calibration.from_values(
        data=data, predictions={"risk": f"A {long}", "flat": f"B {long}"}, **keys
    )
    analysis = pmx.RiskCalibration(params)
    return analysis, [analysis.subgroup_curves(predictions="risk"), analysis.landmarks(predictions="risk")]


@pytest.mark.parametrize("chapter", [diagnostics, predictive_check, calibration])
@pytest.mark.parametrize(("long", "factor"), [("", 1e-5), (LONG, 1e5)], ids=["small values", "long labels"])
def test_no_exhibit_is_cropped_shortened_or_overprinted(chapter, long, factor):
    analysis, made = chapter(long, factor)
    made += [getattr(analysis, name)() for name in analysis.params.EXHIBITS]
    exhibits = [exhibit for exhibits in made for exhibit in exhibits if exhibit.figure]
    assert len(exhibits) > 5
    faults = []
    for exhibit in exhibits:
        svg = svg_of(exhibit)
        found = {
            "cropped": ink_outside(svg),
            "shortened": "…" in svg,
            "overprinted": collisions(exhibit.figure),
        }
        faults += [(exhibit.block.name, kind, fault) for kind, fault in found.items() if fault]
    assert faults == []


def test_the_frame_of_an_exhibit_grows_to_hold_what_a_user_adds():
    [exhibit] = diagnostics("", 1)[0].observed_vs_predicted()
    axes = exhibit.figure.axes[-1]
    axes.set_xlabel("Population prediction\nof the final model\n(mg/L)")
    axes.legend(axes.lines[:1], ["Observed records"], loc="upper left", bbox_to_anchor=(1, 1))
    assert ink_outside(svg_of(exhibit)) == 0


def test_in_html_a_label_has_its_width_whatever_font_the_reader_has():
    data = pd.DataFrame({"DV": [1, 2, 3], "PRED": [2, 3, 5]})
    params = pmx.Diagnostics.from_values(
        data=data, observation="DV", predictions={"PRED": "Ж & Ω"}, unit="µg"
    )
    [exhibit] = pmx.PredictionErrors(params).observed_vs_predicted()
    image = re.search(r"base64,([^\"]+)", exhibit._repr_mimebundle_()["text/html"])[1]
    svg = base64.b64decode(image).decode()
    widths = {text: float(width) for width, text in re.findall(r'textLength="([\d.]+)"[^>]*>([^<]+)<', svg)}
    assert len(widths) == len(set(re.findall(r">([^<]+)</text>", svg)))
    # Arial's advance widths in thousandths of an em, at 9 pt: regular for the axis, and bold for the title.
    label = [667, 333, 556, 556, 222, 500, 278, 556, 556, 278, 333, 576, 556, 333]
    assert widths["Predicted (µg)"] == pytest.approx(9 * sum(label) / 1000, abs=0.1)
    assert widths["Ж &amp; Ω"] == pytest.approx(9 * (904 + 278 + 722 + 278 + 802) / 1000, abs=0.1)
