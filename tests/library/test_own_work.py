"""What users make from the public names: listings, figures in the house style, and a chapter."""

import inspect

import numpy as np
import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell

import pmxreport as pmx
from pmxreport.chapters import CHAPTERS
from pmxreport.cli import main
from support import command, own_notebook, results, write


def test_a_listing_of_large_residuals_names_its_source(analyse, samples):
    analysis = analyse()
    records = analysis.records("CWRES")
    [table] = pmx.table(
        records.loc[records.CWRES.abs() > 3, ["ID", "TIME", "CWRES"]], "Outliers", source=analysis
    )
    assert (
        [int(row.cells[0]) for row in table.block.rows] == samples.ID[samples.CWRES.abs() > 3].tolist() != []
    )
    assert table.block.inputs == analysis.ledger()[0].block.inputs != []


def test_an_own_figure_gets_the_style_the_smooth_and_the_source(analyse):
    analysis, x = analyse(), np.geomspace(1, 100, 30)
    _, ax = pmx.subplots()
    ax.loglog(x, x**2, ".", label="Records")
    pmx.smooth(ax, [*x, np.nan, 0], [*x**2, 1, 1])
    legend = ax.legend()
    [plot] = pmx.figure(ax, "A power law", source=analysis)
    assert ax.lines[-1].get_ydata() == pytest.approx(ax.lines[-1].get_xdata() ** 2)
    assert (
        legend.texts[0].get_fontfamily()
        == analysis.residuals().figures[0].axes[0].xaxis.label.get_fontfamily()
    )
    assert plot.block.inputs == analysis.ledger()[0].block.inputs


def test_a_chapter_of_ones_own_is_checked_and_built(tmp_path, capsys):
    write(tmp_path, "data.csv", "ID,WT,AUC\n1,50,10\n2,60,30\n3,90,50\n4,95,999\n")
    chapter = """
        import pmxreport as pmx

        class Exposure(pmx.Analysis):
            @pmx.exhibit
            def means(self, column):
                means = self.records(column).groupby("WT group")[[column]].mean()
                return pmx.table(means, "Mean exposure", source=self)

        analysis = Exposure(pmx.Parameters.from_notebook(globals()))
    """
    own_notebook(tmp_path, chapter, "analysis.ledger()", 'analysis.means("AUC", caption="In mg·h/L.")')
    keys = "notebook: own.ipynb\ndata: data.csv\nwhere: ID < 4\nsubgroups: [{column: WT, cuts: [70]}]\n"
    assert main(["check", str(write(tmp_path, "own.yml", keys))]) == 0
    assert "Left out by the filter (ID < 4)" in capsys.readouterr().out
    done = command("build", "own.yml", "--formats", "html", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    rows = [(row["statistic"], row["value"]) for row in results(tmp_path / "reports/own")]
    assert rows == [("read", "4"), ("filtered", "1"), ("evaluated", "3"), ("AUC", "20"), ("AUC", "50")]
    assert "In mg·h/L." in (tmp_path / "reports/own/report.html").read_text(encoding="utf-8")


def test_tab_offers_public_names_and_options(analyse):
    shell = InteractiveShell(user_ns={"pmx": pmx, "analysis": analyse()})

    def offered(code):
        with provisionalcompleter():
            return {found.text for found in shell.Completer.completions(code, len(code))}

    assert offered("pmx.") == set(pmx.__all__)
    assert offered("pmx.Diagnostics.") - {"mro"} == {"from_file", "from_notebook", "from_values"}
    assert offered("analysis.params.") == {*pmx.Diagnostics.fields(), "folder", "replace"}
    assert {"against=", "facet="} <= offered("analysis.residuals(") and "numbers" in offered(
        "analysis.errors()."
    )


@pytest.mark.parametrize("entry", CHAPTERS.values(), ids=CHAPTERS)
def test_each_exhibits_help_has_its_options_and_its_return_type(entry):
    for name, (options, _) in entry.params_class.EXHIBITS.items():
        method = getattr(entry.analysis_class, name)
        assert set(inspect.signature(method).parameters) - {"self", "own", "run"} == set(options)
        assert inspect.signature(method).return_annotation is pmx.Exhibits
        assert all(f"    {option}: " in method.__doc__ for option in options)
