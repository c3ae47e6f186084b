"""The parameter table's further rows and columns, and covariate effects, in sentences and in comparisons."""

import pytest
from msgspec.structs import replace

import pmxreport as pmx
from fill.writing import body, edit, fill, find, p, r, report, text, written
from pmxreport.compare.changes import compare
from pmxreport.compare.stored import Stored
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.faults import Refusal
from pmxreport.fill.command import read_report
from support import ROOT


@pytest.fixture(scope="module")
def analysis():
    return pmx.RunEstimates(pmx.Runs.from_file(ROOT / "params/model.yml"))


@pytest.fixture(scope="module")
def study(analysis, tmp_path_factory):
    # The link is to an appendix that only a build with its bibliography makes.
    prose = "See [@key] in [Appendix](#references)."
    return report(tmp_path_factory.mktemp("os"), prose, *analysis.parameters(), *analysis.effects_table())


def cells_of(exhibit, label, below=0):
    rows = exhibit.block.rows
    return rows[[row.cells[0].strip() for row in rows].index(label) + below].cells


def test_a_sentence_can_quote_a_cv_the_samples_and_an_effect(analysis, study):
    marks = read_report(study)[1]
    _, _, cv, _, median, interval, _ = cells_of(analysis.parameters()[0], "IIV of volume", below=1)
    assert marks.text("os-parameters: cv; IIV of volume") == cv
    quoted = marks.text("os-parameters: cv_sample_median with interval; IIV of volume")
    assert quoted == f"{median} ({interval})" and quoted in dict(marks.offered("os-parameters")).values()
    _, ratio, interval = cells_of(analysis.effects_table()[0], "90")
    assert marks.text("os-effects-table: ratio with interval; WT = 90") == f"{ratio} ({interval})"


def test_an_interval_that_the_samples_have_replaced_is_not_put_beside_the_estimate(study):
    marks = read_report(study)[1]
    with pytest.raises(Refusal, match=r'prints estimate without its interval.*"estimate interval"'):
        marks.text("os-parameters: estimate with interval; IIV of volume")
    assert " to " in marks.text("os-parameters: estimate interval; IIV of volume; 3 decimals")


def test_a_cv_is_known_by_the_parameter_above_it(analysis, tmp_path):
    table = analysis.parameters()[0].block
    i = [row.cells[0] for row in table.rows].index("IIV of clearance")
    old = report(tmp_path / "old", Exhibit(table))
    new = report(tmp_path / "new", Exhibit(replace(table, rows=table.rows[:i] + table.rows[i + 2 :])))
    gone = [change.what for change in compare(Stored.of(old), Stored.of(new)).printed]
    assert gone == ["Variability, IIV of clearance", "Variability, IIV of clearance, as CV (%)"]

    def annotate(opened):
        [row] = [row for row in opened.tables[0].rows if row.cells[2].text == cv]
        opened.add_comment(row.cells[2].paragraphs[0].runs, "So high?")

    cv, document = table.rows[i + 3].cells[2], written(tmp_path / "csr.docx", p(r("{{os-parameters}}")))
    assert fill(document, old) == 0
    edit(document, annotate)
    assert fill(document, new) == 0
    assert list(map(text, find(body(document), "//w:p[w:commentRangeStart]"))) == [cv]
