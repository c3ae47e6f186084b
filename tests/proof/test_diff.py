"""What `diff` and the line after a rebuild say, on reports that are made through the library."""

import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.build.plan import plan
from pmxreport.cli import main
from pmxreport.compare.changes import Change, Changes, changed_parameters, compare
from pmxreport.compare.diff import since_last_build, summary
from pmxreport.compare.stored import Stored
from pmxreport.export.parts import ChapterSource, Document, Placed, StudyFacts
from pmxreport.export.results import COLUMNS, key_of, read_results, results_csv
from pmxreport.folder import manifest
from pmxreport.folder.staging import publish
from support import executed, results, write

VERSION_1 = Path(__file__).parent / "version-1"
LABELS = ["<script>", "=1+1", "$x$", '#read("a")', "a_b*c", "Größe ≥ 5 µg", "'quoted", "@sum", "-1"]
# The errors are 1, -1, 2 and 4: mean 1.5, mean absolute 2.
DATA = "ID,WT,DV,PRED\n1,50,10,11\n2,62,10,9\n3,70,10,12\n4,95,10,14\n"
PARAMS = """notebook: diagnostics
data: data.csv
subject: ID
observation: DV
predictions: [PRED]
subgroups: [{column: WT, cuts: [60]}]
"""


def files(folder, params=PARAMS, data=DATA, cells=(), name="pk", data_file="data.csv"):
    """The files of a report with the ledger, the error tables and more `cells`."""
    write(folder, data_file, data)
    planned = plan(write(folder, f"{name}.yml", params))
    analysis = pmx.PredictionErrors(planned.chapters[0].params)
    exhibits = [*analysis.ledger(), *analysis.errors()]
    chapter = ChapterSource(name, None, "diagnostics.ipynb", "", exhibits[0].block.inputs)
    parts = [Placed(each.block, chapter) for each in exhibits if hasattr(each.block, "results")]
    document = Document("Report", StudyFacts(planned.front), [chapter], parts, [])
    made = {
        "results.csv": results_csv(document),
        f"notebooks/{name}.ipynb": nbformat.writes(executed(exhibits, *cells)).encode(),
    }
    return made | {
        "manifest.json": manifest.encode(manifest.manifest_of(planned, document, made, folder / "report", ()))
    }


def built(folder, **keys):
    publish(files(folder, **keys), folder / "report")
    return folder / "report"


@pytest.fixture
def old(tmp_path):
    return built(tmp_path / "old")


@pytest.fixture
def changes(old, tmp_path):
    return lambda **keys: compare(Stored.of(old), Stored.of(built(tmp_path / "new", **keys)))


def test_the_same_report_from_another_folder_and_spelling_has_no_difference(old, tmp_path, capsys):
    new = built(tmp_path / "a" / "b", params=f"# A comment.\nerror: prediction - observation\n{PARAMS}")
    assert main(["diff", str(old), str(new)]) == 0
    assert "No definition changed. No number changed." in capsys.readouterr().out


def test_a_moved_cut_point_is_a_changed_definition_and_comes_first(old, tmp_path, capsys):
    new = built(tmp_path / "new", params=PARAMS.replace("60", "65"), data=DATA + "5,80,10,10\n")
    assert main(["diff", str(old), str(new)]) == 1
    order = r"CHANGED DEFINITIONS.*subgroups, WT, cuts +\[60\]  ->  \[65\].*Inputs.*Counts.*printed.*full precision"
    assert re.search(order, capsys.readouterr().out, re.DOTALL)


def test_a_changed_definition_is_told_even_if_no_number_moves(changes):
    labelled = PARAMS.replace("cuts: [60]", "cuts: [60], reference: '[60, inf)'")
    assert (
        Change("pk", "subgroups, WT, reference", "(none)", '"[60, inf)"')
        in changes(params=labelled).definitions
    )


def test_a_default_is_a_definition(changes):
    found = changes(params=f"{PARAMS}error: observation - prediction\n")
    assert found.definitions[0] == Change(
        "pk", "error", "prediction - observation", "observation - prediction"
    )
    assert any(each.what.startswith("caption") for each in found.definitions)
    assert Change("pk: errors, PRED", "Overall, All, mean_error", "1.5", "-1.5") in found.numbers


def test_a_key_that_a_later_release_added_is_no_change_while_it_is_off():
    found = changed_parameters("pk", {"blq": True}, {"blq": False, "placebo": False, "lloq": 0})
    assert [change.what for change in found] == ["blq", "lloq"]


def test_a_new_data_cut_under_new_names_changes_no_definition(changes):
    params = PARAMS.replace("data.csv", "cut2.csv")
    found = changes(params=params, data=DATA + "5,80,10,10\n", name="pk-cut2", data_file="cut2.csv")
    assert found.definitions == []
    assert [(each.what, each.old.split()[0], each.new.split()[0]) for each in found.inputs] == [
        ("data", "data.csv", "cut2.csv")
    ]
    assert Change("pk-cut2: ledger", "read", "4", "5") in found.counts
    assert Change("pk-cut2: errors, PRED", "Overall, All, mean_error", "1.5", "1.2") in found.numbers


def test_a_note_that_new_data_bring_is_no_changed_definition(changes):
    found = changes(data=DATA + "5,,10,10\n")
    assert found.definitions == []
    assert any("Missing: no value of WT." in each.new for each in found.captions)


def test_a_rule_that_new_data_change_is_a_changed_definition(changes):
    header, *rows = DATA.splitlines()
    [change] = changes(data="\n".join([f"{header},MDV", *(f"{row},0" for row in rows)])).definitions
    assert ("MDV" in change.old, "MDV" in change.new) == (False, True)


def test_only_numbers_that_print_differently_are_picked_out(changes):
    slightly = changes(data=DATA.replace(",14", ",14.000001"))
    assert (slightly.printed, bool(slightly.numbers)) == ([], True)
    more = changes(data=DATA.replace(",14", ",14.4"))
    pooled = {(each.old, each.new) for each in more.printed if "All" in each.what}
    assert {("1.50", "1.60"), ("2.00", "2.10")} <= pooled


def test_the_order_of_the_records_changes_no_number(tmp_path):
    rows = [f"{i},{50 + i},{10 + i / 7},{10.3 + i / 9}\n" for i in range(40)]
    one, other = (
        built(tmp_path / str(step), data="ID,WT,DV,PRED\n" + "".join(rows[::step])) for step in (1, -1)
    )
    found = compare(Stored.of(one), Stored.of(other))
    assert (len(found.inputs), found.numbers, found.printed) == (1, [], [])


def test_code_is_a_definition_and_prose_and_the_title_page_are_not(changes):
    cells = [nbformat.v4.new_code_cell("limit = 2"), "A new *sentence*."]
    found = changes(cells=cells, params=f"{PARAMS}data_cut: March\n")
    assert found.definitions == [Change("pk", "notebook code", "(none)", "limit = 2")]
    assert [each.new for each in found.wording] == ["March", "A new *sentence*."]


def test_a_number_in_a_dataframe_of_the_users_is_compared(tmp_path):
    def shown(value):
        return built(tmp_path / str(value), cells=[{"text/html": pd.DataFrame({"x": [value]})._repr_html_()}])

    [change] = compare(Stored.of(shown(1.25)), Stored.of(shown(1.75))).printed
    assert (change.old, change.new) == ("0 1.25", "0 1.75")


def test_a_rebuild_says_in_one_line_what_changed(old):
    assert since_last_build(old.parent / "first", files(old.parent)) == []
    [same] = since_last_build(old, files(old.parent))
    assert same.endswith("No definition changed. No number changed.")
    [line] = since_last_build(old, files(old.parent, params=PARAMS.replace("60", "65")))
    assert "1 DEFINITION CHANGED (subgroups, WT, cuts)" in line
    assert "\n" not in line


def test_a_number_that_is_new_has_not_changed():
    new, moved = Change("pk", "rmse", "(none)", "2"), Change("pk", "mae", "1", "2")
    assert summary(Changes(numbers=[new], compared=5)).endswith("No number changed. 1 number is new.")
    assert summary(Changes(numbers=[new, moved], compared=5)).endswith(
        "1 of 4 numbers changed. 1 number is new."
    )


def test_a_results_file_that_a_spreadsheet_saved_is_named_and_its_digits_are_not_used(old, tmp_path, capsys):
    saved = shutil.copytree(old, tmp_path / "saved")
    pd.read_csv(old / "results.csv").round(2).to_csv(saved / "results.csv", sep=";", decimal=",", index=False)
    assert main(["diff", str(old), str(saved)]) == 1
    said = capsys.readouterr().out
    assert "No number changed" in said
    assert "results.csv is no longer as it was built" in said
    shutil.rmtree(saved / "notebooks")
    assert main(["diff", str(old), str(saved)]) == 2
    assert "saved from a spreadsheet" in capsys.readouterr().err


def test_labels_stay_text_in_the_results_and_on_the_page(old, tmp_path):
    quoted = (label.replace('"', '""') for label in LABELS)
    data = "ID,WT,DV,PRED\n" + "".join(f'{i},"{label}",10,11\n' for i, label in enumerate(quoted))
    new = built(tmp_path / "new", params=PARAMS.replace("{column: WT, cuts: [60]}", "WT"), data=data)
    content = (new / "results.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")  # what Excel needs to read UTF-8
    assert {"'=1+1", "'@sum", "''quoted", "-1"} <= {row["level"] for row in results(new)}
    assert set(LABELS) <= {key[COLUMNS.index("level")] for key in read_results(content, "results.csv")}
    page = tmp_path / "changes.html"
    assert main(["diff", str(old), str(new), "--html", str(page)]) == 1
    html = page.read_text(encoding="utf-8")
    assert "<script" not in html
    assert tmp_path.name not in html
    assert all(label in unescape(re.sub("<[^>]*>", "", html)) for label in LABELS)


def test_the_page_replaces_only_an_earlier_page(old, tmp_path):
    assert [main(["diff", str(old), str(old), "--html", str(tmp_path / "page.html")]) for _ in range(2)] == [
        0,
        0,
    ]
    mine = write(tmp_path, "mine.html", "mine")
    assert main(["diff", str(old), str(old), "--html", str(mine)]) == 2
    assert mine.read_bytes() == b"mine"


def test_a_stored_report_of_format_version_1_opens(old, tmp_path):
    """Never regenerate that folder: it stands for the reports that users have kept. Its data are simulated."""
    stored = Stored.of(VERSION_1)
    assert stored.altered == []
    pooled = {
        "chapter": "pk",
        "analysis": "errors",
        "prediction": "PRED",
        "subgroup": "Overall",
        "level": "All",
    }
    assert stored.values[key_of(**pooled, statistic="mean_error")] == 1.5
    found = compare(stored, Stored.of(built(tmp_path / "new", data=DATA.replace(",14", ",18"))))
    assert Change("pk: errors, PRED", "Overall, All, mean_error", "1.5", "2.5") in found.numbers
    assert found.cautions == ["pmxreport itself has changed between the two builds."]
    bare = shutil.copytree(VERSION_1, tmp_path / "bare", ignore=shutil.ignore_patterns("notebooks"))
    found = compare(Stored.of(bare), stored)
    assert not found
    assert "not compared" in found.cautions[0]


@pytest.mark.parametrize("command", [["verify"], ["diff", str(VERSION_1)]])
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("manifest.json", '{"format_version": 2, "parts": []}', "format version 2.*\nUpgrade pmxreport"),
        ("manifest.json", '{"format_version": 1, "tit', "damaged"),
        ("study/manifest.json", "", "Did you mean .*study"),
    ],
)
def test_what_is_no_report_of_a_known_format_is_refused(tmp_path, capsys, command, name, content, words):
    write(tmp_path, name, content)
    assert main([*command, str(tmp_path)]) == 2
    assert re.search(words, capsys.readouterr().err)


def test_diff_loads_no_heavy_library():
    code = f"import sys, pmxreport.cli as c; c.main(['diff', *[{str(VERSION_1)!r}] * 2]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "pmxreport.compare.changes" in loaded
    assert not {"numpy", "pandas", "nbformat", "nbconvert", "papermill", "filelock"} & set(loaded)


@pytest.mark.parametrize(("relative", "moved"), [(0.9e-10, False), (1.1e-10, True)])
def test_a_number_has_changed_from_one_part_in_ten_billion(changes, relative, moved):
    # The mean of four errors is 1.5, so one of them must move by 6 times as much.
    found = changes(data=DATA.replace(",14", f",{14 + 6 * relative!r}"))
    assert ("Overall, All, mean_error" in [change.what for change in found.numbers]) == moved


@pytest.mark.parametrize(("count", "cut"), [(40, False), (41, True)])
def test_the_terminal_lists_forty_changes_of_a_section(tmp_path, capsys, count, cut):
    old, new = (built(tmp_path / word, cells=[f"{word}\n" * count]) for word in ("Before", "After"))
    assert main(["diff", str(old), str(new)]) == 1
    said = capsys.readouterr().out
    assert said.count("Before  ->  After") == 40 and ("and 1 more" in said) == cut


@pytest.mark.parametrize(("keys", "named"), [("abc", "(a, b and c)"), ("abcd", "(a, b, c and 1 more)")])
def test_the_summary_names_three_definitions(keys, named):
    assert named in summary(Changes(definitions=[Change("", key, "1", "2") for key in keys]))
