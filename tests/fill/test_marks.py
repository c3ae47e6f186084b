"""What a mark in a sentence becomes, and which marks are refused."""

import pandas as pd
import pytest
from msgspec.structs import replace

import pmxreport as pmx
from fill.writing import TRACKED, body, figure, fill, find, lines, p, r, report, risks, text, written
from pmxreport.cli import main
from pmxreport.document.numbers import percent, significant
from pmxreport.exhibits.table import Show, group_table, with_interval
from pmxreport.exhibits.view import ExhibitText
from pmxreport.fill.command import read_report
from pmxreport.results.groups import GroupResult
from pmxreport.stats.values import NotEstimable
from support import ROOT

AWKWARD = ["[60, 90)", "a; b", "A", "a", "O'Neil", "{{x}}", "<b>&", "1", "≥2 – 3"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    lacking = NotEstimable("no events")
    contrasts = [
        GroupResult(
            {"gap": gap, "gap_lower": lacking, "gap_upper": 0.5, "p": 0.04567},
            keys={"analysis": "contrasts", "subgroup": subgroup, "level": level, "reference": reference},
        )
        for subgroup, level, reference, gap in [("Arm", "1", "0", -0.0125), ("Smoker", "1", "0", lacking)]
    ]
    own = pmx.table(pd.DataFrame({"Dose": ["Low", "High"], "Cmax (mg/L)": [2.675, 10.0]}), "Exposure")
    tables = [
        group_table(ExhibitText("gaps", "Gaps", "", []), contrasts, with_interval("gap", "Gap", percent, "")),
        group_table(
            ExhibitText("tests", "Tests", "", []),
            contrasts[:1],
            [Show("p", "p", significant), Show("gap", "Gap", significant)],
        ),
    ]
    prose = "# Results\n\n![A picture that is long gone](gone.png)"
    return report(
        tmp_path_factory.mktemp("os"),
        prose,
        risks(),
        risks(levels=AWKWARD, name="odd"),
        *tables,
        *own,
        figure(),
    )


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        ("os-risks: risk; Sex = F; horizon 2", "28.5"),
        ("os-risks: risk; M", "38.5"),
        ("os-risks: n", "1,202"),
        ("os-risks: risk with interval; F", "28.5 (95% CI 18.5 to 38.5)"),
        ("os-risks: risk interval; F", "18.5 to 38.5"),
        ("os-risks: risk_upper; F", "38.5"),
        (" OS-risks:Risk ;\xa0sex=f ", "28.5"),
        ("os-risks: brier; 2 decimals", "0.13"),
        ("os-risks: brier; percent, 0 decimals", "13"),
        ("os-odd: n; a", "1,203"),
        ("os-odd: n; O’Neil", "1,204"),
        ("os-gaps: gap; Arm = 1; reference 0", "−1.3"),
        ("os-tests: gap; Arm = 1", "−0.0125"),
        ("os-gaps: gap with interval; Arm = 1", "−1.3 (95% CI NE)"),
        ("os-gaps: gap with interval; Smoker = 1", "NE"),
        ("os-exposure: Cmax (mg/L); Low", "2.68"),
    ],
)
def test_a_mark_becomes_the_number_as_its_table_prints_it(study, tmp_path, mark, expected):
    document = written(tmp_path / "a.docx", f"It is {{{{{mark}}}}}, or {{so}}.")
    assert fill(document, study) == 0
    assert lines(document) == [f"It is {expected}, or {{so}}."]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("{{os-risk}}", "no exhibit os-risk. Did you mean os-risks?"),
        ("{{oss_risks: n}}", "Did you mean os-risks?"),
        ("{{os-risks: rsk}}", "no statistic rsk. It has n, risk and brier."),
        ("{{os-risks: risk; Sex = Fe}}", "Did you mean Sex = F?"),
        ("{{os-risks: risk; horizon 3}}", "Did you mean horizon 2?"),
        ("{{os-risks: risk; F; M}}", "no such number for F; M"),
        (
            "{{os-risks: risk; Sex}}",
            "{{os-risks: risk; horizon 2; Sex = F}} or {{os-risks: risk; horizon 2; Sex = M}}",
        ),
        ("{{os-gaps: gap; 1}}", "does not say which number"),
        ("{{os-gaps: gap; 0}}", "no such number for 0"),
        ("{{os-tests: p}}", "Write {{os-tests: p; Arm = 1; reference 0}}"),
        ("{{os-gaps: p; Arm = 1; 2 decimals}}", "os-gaps does not print p, but os-tests does"),
        ("{{os-risks: brier}}", "0.125 in results.csv. Say how to round it"),
        ("{{os-risks: risk; 1 decimal}}", "prints this number as 48.5. Remove 1 decimal"),
        ("{{os-risks: n with interval}}", "no interval of n"),
        ("{{os-square: n}}", "has no numbers"),
        ("See {{os-risks}}.", "needs a paragraph of its own"),
        ("{{os-risks: n} or {{os-risks: n}}", "does not end"),
        (p(f'<w:ins w:id="1" {TRACKED}>{r("{{os-risks}}")}</w:ins>'), "tracked change. Accept it first"),
        (
            p(
                f"<w:sdt><w:sdtPr><w:text/></w:sdtPr><w:sdtContent>{r('{{os-risks: n}}')}</w:sdtContent></w:sdt>"
            ),
            "only plain text",
        ),
    ],
)
def test_a_mark_that_is_unknown_or_ambiguous_is_refused_before_anything_is_written(
    study, tmp_path, capsys, typed, said
):
    document = written(tmp_path / "a.docx", "{{os-square}}", p("Bias", style="Heading2"), typed)
    before = document.read_bytes()
    assert fill(document, study) == 2
    error = capsys.readouterr().err
    assert said in error and 'Under "Bias"' in error
    assert document.read_bytes() == before and list(tmp_path.iterdir()) == [document]


def test_all_faults_are_named_at_once(study, tmp_path, capsys):
    assert fill(written(tmp_path / "a.docx", "{{os-one}} {{os-two}}", header="{{os-risks}}"), study) == 2
    error = capsys.readouterr().err
    assert (
        error.index("3 marks")
        < error.index("{{os-one}}")
        < error.index("{{os-two}}")
        < error.index("only in the main text")
    )


def test_marks_split_anywhere_keep_the_formatting_of_their_start(study, tmp_path):
    typed = "a {{os-risks: n}}{{os-risks: n; F}} b"
    splits = [p(r(typed[:i], "<w:b/>"), typed[i:]) for i in range(len(typed))]
    document = written(tmp_path / "a.docx", *splits, p(*typed))
    assert fill(document, study) == 0
    assert lines(document) == ["a 1,2021,200 b"] * (len(typed) + 1)
    assert find(body(document)[5], "w:r[w:rPr/w:b]/w:t/text()") == ["a ", "1,202"]


def test_a_number_in_a_tracked_insertion_stays_in_it(study, tmp_path):
    document = written(
        tmp_path / "a.docx", p(f'<w:ins w:id="1" {TRACKED}>{r("Of {{os-risks: n}}.")}</w:ins>')
    )
    assert fill(document, study) == 0
    assert [text(each) for each in find(body(document), "w:p/*")] == ["Of 1,202."]


@pytest.mark.parametrize(
    "other", ["{{SponsorName}}", "{{sponsor-name}}", "{{date: long}}", "{{ x }}", "{{a} b"]
)
def test_another_tools_braces_are_left_alone_and_named(study, tmp_path, capsys, other):
    document = written(tmp_path / "a.docx", "{{os-risks: n}} for " + other)
    assert (fill(document, study), fill(document, study, "--check")) == (0, 0)
    assert lines(document) == [f"1,202 for {other}"] and f"---\n{other}\n" in capsys.readouterr().out


def test_every_offered_mark_can_be_copied_whatever_the_labels(study, tmp_path):
    assert main(["marks", str(study), "--out", str(tmp_path / "marks.txt")]) == 0
    listed = [
        line.strip().split("\t") for line in (tmp_path / "marks.txt").read_text("utf-8-sig").splitlines()
    ]
    numbers = [(mark, shown) for mark, shown in listed if ":" in mark]
    assert [shown for mark, shown in numbers if mark.startswith("{{os-odd: n;")] == [
        f"1,20{i}" for i in range(10)
    ]
    document = written(tmp_path / "a.docx", *(mark for mark, _ in numbers), "{{os-odd}}")
    assert fill(document, study) == 0
    assert lines(document)[: len(numbers)] == [shown for _, shown in numbers]
    assert set(AWKWARD) <= {text(each) for each in find(body(document), "//w:tc")}
    assert fill(document, study, "--check") == 0


def test_a_report_of_an_earlier_release_gives_its_tables_and_says_why_not_its_numbers(tmp_path, capsys):
    stored = ROOT / "tests/proof/version-1"
    assert fill(document := written(tmp_path / "a.docx", "{{pk-errors-wt}}"), stored) == 0
    assert lines(document)[0].startswith("Table 1. Prediction error") and find(body(document), "w:tbl")
    assert fill(written(tmp_path / "b.docx", "{{pk-errors-wt: n; 0 decimals}}"), stored) == 2
    assert "earlier release" in capsys.readouterr().err


def test_a_number_is_found_in_a_tables_continuation(tmp_path):
    rest = risks(0.5, levels=["X"], name="more")
    rest.block = replace(rest.block, name="risks", title="Observed risk (continued)")
    document = written(tmp_path / "a.docx", "{{os-risks: risk; X}}")
    assert fill(document, report(tmp_path / "os", risks(), rest)) == 0
    assert lines(document) == ["50.0"]


def test_a_statistic_in_percent_is_not_multiplied_again(tmp_path):
    row = GroupResult(
        {"n": 4, "mape": 0.8}, keys={"analysis": "errors", "subgroup": "Overall", "level": "All"}
    )
    table = group_table(ExhibitText("errors", "Errors", "", []), [row], [Show("n", "n")])
    marks = read_report(report(tmp_path, table))[1]
    assert marks.text("os-errors: mape; 1 decimal") == "0.8"
    with pytest.raises(pmx.Refusal, match="in percent already"):
        marks.text("os-errors: mape; percent, 1 decimal")


@pytest.mark.parametrize(
    ("labelled", "by_keys"),
    [
        ("diagnostics-errors: rmse; PRED; 60 to <90 kg", "diagnostics-errors: rmse; PRED; [60, 90)"),
        ("diagnostics-errors: n; PRED; body weight = ≥90 kg", "diagnostics-errors: n; PRED; [90, inf)"),
        ("diagnostics-errors: n; PRED; All (pooled)", "diagnostics-errors: n; PRED"),
        ("diagnostics-covariates: sd; Body weight (kg)", "diagnostics-covariates: sd; WT"),
        (
            "diagnostics-shrinkage: shrinkage; Random effect on volume",
            "diagnostics-shrinkage: shrinkage; ETA2",
        ),
        (
            "predictive-check-vpc-table: observed_p50; 1.5 to <3",
            "predictive-check-vpc-table: observed_p50; bin 3",
        ),
        (
            "calibration-calibration: observed; landmark 1; Age: <65 years",
            "calibration-calibration: observed; landmark 1; (-inf, 65)",
        ),
    ],
)
def test_a_row_can_be_named_by_its_printed_label(example_report, tmp_path, labelled, by_keys):
    document = written(tmp_path / "a.docx", f"{{{{{labelled}}}}}", f"{{{{{by_keys}}}}}")
    assert fill(document, example_report) == 0
    assert lines(document)[0] == lines(document)[1]


@pytest.mark.parametrize(
    ("label", "expected"), [("Light", "10"), ("Smoker = Yes", "31"), ("Yes", None), ("Heavy", None)]
)
def test_a_printed_label_must_lead_to_one_group(tmp_path, label, expected):
    # Two rows read Yes, and nothing that is printed tells Heavy from Medium.
    printed = {"a": "Light", "b": "Medium", "c": "Heavy", "1": "Yes"}
    groups = [("WT", "a", 10), ("WT", "b", 20), ("WT", "c", 20), ("Smoker", "1", 31), ("Fed", "1", 19)]
    rows = [
        GroupResult({"n": n}, keys={"analysis": "n", "subgroup": by, "level": level})
        for by, level, n in groups
    ]
    table = group_table(
        ExhibitText("n", "N", "", []), rows, [Show("n", "n")], label=lambda row: printed[row.level]
    )
    document = written(tmp_path / "a.docx", mark := f"{{{{os-n: n; {label}}}}}")
    assert fill(document, report(tmp_path / "os", table)) == (0 if expected else 2)
    assert lines(document) == [expected or mark]


def test_a_parameter_must_be_named_by_its_label(example_report, tmp_path, capsys):
    document = written(tmp_path / "a.docx", "{{model-parameters: estimate; THETA1}}")
    assert fill(document, example_report) == 2
    assert "Add its label: Clearance at 70 kg (L/h)." in capsys.readouterr().err
    document = written(tmp_path / "a.docx", "{{model-parameters: estimate; Clearance at 70 kg (L/h)}}")
    assert fill(document, example_report) == 0 and lines(document) == ["4.20"]
    assert "press Ctrl+A and then F9" in capsys.readouterr().out


@pytest.mark.parametrize(("count", "cut"), [(20, False), (21, True)])
def test_twenty_faults_are_listed(study, tmp_path, capsys, count, cut):
    assert fill(written(tmp_path / "a.docx", *(f"{{{{os-wrong{i}}}}}" for i in range(count))), study) == 2
    error = capsys.readouterr().err
    assert error.count("The report has no exhibit") == 20 and ("There are 1 more." in error) == cut


@pytest.mark.parametrize(("name", "status"), [("xos-risksxxx", 2), ("osrisksxxx", 0)])
def test_a_name_is_a_misspelt_mark_if_four_fifths_of_it_match_an_exhibit(study, tmp_path, name, status):
    # With os-risks, the first shares 2 × 8 of 20 letters, and the second 2 × 7 of 18.
    assert fill(written(tmp_path / "a.docx", "{{os-risks: n}}", f"{{{{{name}}}}}"), study) == status
