"""The arguments of exhibits: what is drawn is checked against pandas, and captions must follow."""

import copy

import numpy as np
import pytest

import pmxreport as pmx
from pmxreport.chapters import CHAPTERS
from pmxreport.document.blocks import block_of
from pmxreport.export.pandoc import nodes
from pmxreport.faults import Fault
from support import ROOT, document_of


def points(line):
    return sorted(map(tuple, line.get_xydata().tolist()))


def pairs(x, y):
    return sorted(zip(x, y, strict=True))


def test_a_table_shows_what_is_chosen_and_no_number_changes(analyse):
    analysis = analyse()
    [table] = analysis.errors(by="crcl", predictions="IPRED", metrics=["mpe", "gmfe"])
    assert [column.header for column in table.block.columns][-4:] == ["MPE", "95% CI", "GMFE", "95% CI"]
    assert [row.cells[0] for row in table.block.rows] == ["All (pooled)", "Renal function", "<80", "≥80"]
    assert "CRCL is cut at 80" in table.caption and "SEX" not in repr(table)
    assert set(table.block.results) < {row for whole in analysis.errors() for row in whole.block.results}


def test_choosing_a_subgroup_does_not_shrink_holms_family(analyse):
    analysis, keys = analyse(), {"prediction": "PRED", "level": "M"}
    assert analysis.contrasts(by="SEX").value("p_holm", **keys) == analysis.contrasts().value(
        "p_holm", **keys
    )
    assert "allows for the 2 tests" in analysis.contrasts(by="SEX").caption


def test_observed_against_predicted_by_study_and_coloured_by_dose(analyse, samples):
    [plot] = analyse().observed_vs_predicted(predictions="PRED", facet="STUDY", color="DOSE")
    for panel, (study, own) in zip(plot.figure.axes, samples.groupby("STUDY"), strict=True):
        assert (
            panel.get_title("left") == f"Population prediction\n{study}"
            and panel.get_xlim() == plot.figure.axes[0].get_ylim()
        )
        for line, (_, dosed) in zip(panel.lines, own.groupby("DOSE"), strict=False):
            assert points(line) == pairs(dosed.PRED, dosed.DV)
    assert [text.get_text() for text in plot.figure.legends[0].texts] == ["Dose 50", "Dose 100"]
    assert "Colour: dose. Panels: study" in plot.caption


def test_residuals_and_random_effects_against_a_covariate_with_no_cuts(analyse, samples):
    analysis, subjects = analyse(subgroups=[]), samples.drop_duplicates("ID")
    [plot] = analysis.residuals(against="CRCL")
    assert points(plot.figure.axes[0].lines[0]) == pairs(samples.CRCL, samples.CWRES)
    assert plot.title == "Conditional weighted residuals against creatinine clearance"
    [plot] = analyse(exhibits=["errors"]).etas_by_covariate(against="CRCL")
    assert points(plot.figure.axes[0].lines[0]) == pairs(subjects.CRCL, subjects.ETA1)


def test_a_plot_against_what_the_observation_enters_says_so(analyse):
    assert "a true model can show a trend against DV" in analyse().residuals(against="DV").caption
    assert "true model" not in analyse().residuals(against="CRCL").caption


def test_captions_count_the_points_that_axes_leave_out(analyse, frame, samples):
    analysis = analyse(frame.assign(DELAY=frame.TIME - 1))
    [plot] = analysis.residuals(against="DELAY", log="x", ylim=[-2, 2], size=[3, 2])
    [panel], later = plot.figure.axes, samples[samples.TIME > 1]
    assert points(panel.lines[0]) == pairs(later.TIME - 1, later.CWRES) and panel.get_xscale() == "log"
    assert f"omit 36 points of 0 or less. {(later.CWRES.abs() > 2).sum()} points lie beyond" in plot.caption
    assert panel.get_ylim() == (-2, 2)
    assert panel.get_position().size * plot.figure.get_size_inches() == pytest.approx([3, 2])


def test_records_without_a_value_have_a_panel_of_their_own(analyse, frame):
    [plot] = analyse(frame.assign(ARM=frame.SEX.where(frame.ID > 6))).residuals(against="TIME", facet="ARM")
    assert {panel.get_title("left"): len(points(panel.lines[0])) for panel in plot.figure.axes} == {
        "ARM F": 60,
        "ARM M": 60,
        "ARM Missing": 24,
    }


def test_labels_from_the_data_stay_text(analyse, frame):
    [plot] = analyse(frame.assign(COST=np.where(frame.ID % 2, r"$5 to \x $9", "<b>"))).residuals(color="COST")
    page = block_of(plot._repr_mimebundle_()).svg
    assert r"$5 to \x $9" in page and "&lt;b&gt;" in page


def test_titles_and_captions_reach_the_report(analyse):
    tables = analyse(endpoint="STUDY").errors(title="Bias", caption="Interim data.")
    assert [table.block.title for table in tables][:2] == ["Bias: A-101", "Bias: B-202"]
    assert tables[0].block.caption.endswith(". Interim data.")
    tables[0].title = "Mine"
    assert "Mine" in tables[0]._repr_mimebundle_()["text/html"]
    with pytest.raises(AttributeError):
        tables[0].titel = "Lost"


def test_the_parameter_file_takes_the_same_options(analyse):
    options = {"by": ["SEX"], "metrics": ["mpe"], "title": "Relative"}
    analysis = analyse(exhibits=[{"errors": options}, {"summary": None}, {"errors": {"by": []}}])
    first, second = analysis.errors(by=analysis.params.subgroups, metrics=analysis.params.metrics, title=None)
    assert repr(first) == repr(analyse().errors(**options)) and repr(second) == repr(analyse().errors(by=[]))
    assert (first.block.entry.position, second.block.entry.position) == (0, 2)
    assert analysis.summary() and analysis.ledger() and not analysis.residuals(against=None)
    assert analysis.residuals(against="CRCL"), "a call that asks for something is shown"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("errors", {"by": "STUDY"}, "STUDY is not among the subgroups"),
        ("errors", {"predictions": "PERD"}, "Did you mean PRED"),
        ("errors", {"metrics": "bias"}, "found bias"),
        ("errors", {"against": "CRCL"}, "errors has no option against"),
        ("residuals", {"xlim": [5, 1]}, "ascending order"),
        ("residuals", {"size": [40, 2]}, "give a width of"),
        ("residuals", {"against": "CRCl2"}, "no column CRCl2"),
        ("residuals", {"log": "y"}, "only the x axis"),
        ("residuals", {"facet": "CWRES"}, "Give cut points"),
        ("contrasts", {"metrics": "f20"}, "one of mean_error, mpe, mdpe or afe"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused_in_both_places(analyse, name, options, words):
    with pytest.raises(pmx.Refusal, match=words):
        getattr(analyse(), name)(**options)
    with pytest.raises(pmx.Refusal, match=words):
        getattr(analyse(exhibits=[{name: options}]), name)()


def test_by_never_passes_other_cuts_off_as_a_defined_subgroup(analyse):
    with pytest.raises(pmx.Refusal, match=r"params\.replace"):
        analyse().errors(by={"column": "CRCL", "cuts": [50]})


VALUES = {"by": [], "against": "WT", "facet": "SEX", "color": "SEX", "log": True, "size": [1.5, 1.1]}
VALUES |= {
    "xlim": [1, 9],
    "ylim": [1, 9],
    "metrics": "mpe",
    "title": "Mine",
    "caption": "Mine.",
    "name": "mine",
}


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_no_option_is_accepted_and_then_ignored(chapter):
    entry = CHAPTERS[chapter]
    params = entry.params_class.from_file(ROOT / "params" / f"{chapter}.yml")
    if chapter == "calibration":
        params = params.replace(derive={"half": "risk / 2"}, predictions=["risk", "half"], thresholds=[0.3])
    if chapter == "diagnostics":  # for a pair to compare
        derive = {"NEW": "1.1 * PRED", "DOSE": "200 + 200 * (WT > 70)", "CL": "exp(ETA1)"}
        params = params.replace(derive=derive, predictions=["PRED", "IPRED", "NEW"], dose_column="DOSE")
        params = params.replace(exposures=["CL"], continuous=["WT", "CRCL"])
    fewer = {"high_correlation": 0.1} if chapter == "model" else {"subgroups": params.subgroups[::2]}
    analysis = entry.analysis_class(params.replace(exhibits=list(params.EXHIBITS), **fewer))

    def seen(exhibits):
        panels = [panel for figure in exhibits.figures for panel in figure.axes]
        return (
            repr(exhibits),
            [getattr(shown.block, "name", "") for shown in exhibits],
            [(p.get_xlim(), p.get_ylim(), p.get_position().bounds, len(p.lines)) for p in panels],
        )

    for name, (options, _) in params.EXHIBITS.items():
        usual = seen(getattr(analysis, name)())
        for option in set(options) - {"predictions"}:
            value = VALUES[option]
            if option == "log" and usual == seen(getattr(analysis, name)(log=True)):  # its default
                value = False
            assert seen(getattr(analysis, name)(**{option: value})) != usual, (name, option)


def test_replace_checks_again_keeps_the_data_and_labels_the_results(analyse, samples):
    params = analyse().params
    high = pmx.PredictionErrors(copy.deepcopy(params.replace(where="DOSE >= 100"))).errors(by=[])
    assert high.value("n", prediction="PRED") == (samples.DOSE >= 100).sum()
    assert set(high.numbers.analysis) == {"errors, where: DOSE >= 100"} and "DOSE >= 100" in high.caption
    assert params.where is None and params.replace(title="Other").context.changes == ""
    with pytest.raises(pmx.Refusal, match="Did you mean where"):
        params.replace(were="DOSE >= 100")


def test_a_varied_analysis_says_so_and_takes_nothing_from_the_main_ones_choices(analyse):
    params = analyse(exhibits=[{"errors": {"by": "SEX"}}], prespecified=True).params
    other = pmx.PredictionErrors(params.replace(where="ID > 3", subgroups=["STUDY"]))
    [table] = other.errors()
    assert table.title.endswith("by study (other filter and subgroups)") and table.block.entry is None
    assert "no statement on prespecification covers it" in table.caption
    assert other.residual_distribution() and "was not stated" in repr(other.prespecification())
    assert "This analysis differs from the main one in its filter" in " ".join(repr(other.summary()).split())


def test_the_caption_counts_records_and_subjects_that_lack_the_covariate(analyse, frame):
    analysis = analyse(frame.assign(ALB=frame.CRCL.where(frame.ID > 5)))
    assert "20 points are not drawn, for want of albumin" in analysis.residuals(against="ALB").caption
    assert "5 points are not drawn, for want of albumin" in analysis.etas_by_covariate(against="ALB").caption


def test_categories_have_no_smooth_no_limits_and_no_lost_label(analyse, frame):
    names = [f"Phase 2 study in adults with {organ} impairment" for organ in ("hepatic", "renal")]
    analysis = analyse(frame.assign(S=np.array(names)[frame.ID % 2]))
    [plot] = analysis.residuals(against="S", facet="S")
    assert "smooth" not in plot.caption and f"S: A, {names[0]}; B, {names[1]}." in plot.caption
    assert [" ".join(panel.get_title("left").split()) for panel in plot.figure.axes] == names
    with pytest.raises(pmx.Refusal, match="has categories"):
        analysis.residuals(against="S", xlim=[0, 1])
    [plot] = analysis.etas_by_covariate(by="SEX", color="DOSE")
    assert "Colour: dose" in plot.caption and len(points(plot.figure.axes[0].lines[0])) == 9


def test_the_codes_of_a_subgroup_are_categories_and_other_numbers_are_not(analyse):
    assert "smooth" not in analyse(subgroups="DOSE").residuals(against="DOSE").caption
    assert "smooth" in analyse().residuals(against="DOSE").caption


def test_logarithms_are_not_taken_twice(analyse, frame):
    logs = frame.assign(**{name: np.log(frame[name] / 5) for name in ("DV", "PRED", "IPRED")})
    analysis = analyse(logs, scale="log", unit="mg/L")
    for plots in (analysis.residuals(log="x"), analysis.error_trends(log=True)):
        assert {len(points(panel.lines[0])) for panel in plots.figures[0].axes} == {144}
    assert analysis.observed_vs_predicted().title.endswith("concentration (mg/L)")


def test_panels_by_the_observation_get_the_caution(analyse):
    assert (
        "depend on the observation"
        in analyse().observed_vs_predicted(facet={"column": "DV", "cuts": [4]}).caption
    )
    assert "depend on the observation" not in analyse().observed_vs_predicted(facet="STUDY").caption


def test_options_that_leave_nothing_to_show_are_answered(analyse, capsys):
    assert analyse().contrasts(by=[]) == [] and "contrasts has nothing to show" in capsys.readouterr().out


def test_limits_of_risk_given_as_fractions_are_refused():
    analysis = pmx.RiskCalibration(pmx.Calibration.from_file(ROOT / "params" / "calibration.yml"))
    with pytest.raises(pmx.Refusal, match="in percent"):
        analysis.curve(xlim=[0.1, 0.6])


def references(*items):
    """The title of the exhibit that each link leads to."""
    document = document_of(*items)
    titles = {f"#{placed.anchor}": placed.exhibit.title for placed in document.exhibits}
    links = (node["c"][2][0] for part in document.prose for node in nodes(part.blocks) if node["t"] == "Link")
    return [titles[link] for link in links]


def test_a_link_leads_to_the_very_exhibit_that_it_means(analyse):
    analysis = analyse(subgroups=["SEX"])
    usual, first, second = analysis.errors(), analysis.errors(title="First"), analysis.errors(title="Second")
    text = {"text/markdown": pmx.text("{a} {b} {c}", a=second, b=usual, c=first).data}
    assert references(first, usual, second, text, "[Table](#errors)") == [
        "Second",
        usual.title,
        "First",
        usual.title,
    ]
    assert references(first, analysis.errors(title="Named", name="mine"), "[Table](#mine)") == ["Named"]
    with pytest.raises(Fault, match="several exhibits are called errors"):
        references(first, second, "[Table](#errors)")
    with pytest.raises(Fault, match="that no cell shows"):
        references(first, second, text)


def test_an_edited_call_keeps_its_place_and_never_drops_the_files_options(analyse):
    analysis = analyse(exhibits=["residuals", "errors", {"contrasts": {"title": "From the file"}}])
    cells = ["## A", analysis.errors(by=[]), "## B", analysis.residuals(), "## C", analysis.residuals()]
    assert [placed.exhibit.name for placed in document_of(*cells).exhibits] == [
        "residuals",
        "errors",
        "residuals",
    ]
    assert len(document_of(analysis.contrasts(by="SEX"), analysis.contrasts()).exhibits) == 2
    with pytest.raises(pmx.Refusal, match="exhibits gives contrasts options"):
        document_of(analysis.contrasts(by="SEX"))
