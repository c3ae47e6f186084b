"""Definitions that a study file shares with its chapters."""

import pytest

import pmxreport as pmx
from pmxreport.build.plan import plans
from pmxreport.faults import Refusal
from support import command, results, write

DATA = "ID,WT,HT,SEX,DV,PRED\n1,50,200,0,1,2\n2,70,200,1,2,2\n3,90,150,1,3,5\n"
CHAPTER = "notebook: diagnostics\ndata: data.csv\nobservation: DV\npredictions: [PRED]\nexhibits: [errors]\n"
SHARED = """
names: {DV: Level, SEX: Gender}
derive: {METRES: HT / 100, BMI: WT / METRES ** 2, OLD: AGE > 65}
subgroups:
  - {column: WT, name: Weight, cuts: [60]}
  - {column: BMI, cuts: [30]}
"""


def study(folder, shared=SHARED, **chapters):
    for name in ("data.csv", "other.csv"):
        write(folder, name, DATA)
    for name, keys in chapters.items():
        write(folder, f"{name}.yml", keys if keys.startswith("notebook") else CHAPTER + keys)
    return write(
        folder, "study.yml", f"title: T\nchapters: [{', '.join(f'{n}.yml' for n in chapters)}]\n{shared}"
    )


def test_a_chapter_takes_all_subgroups_or_those_it_lists_and_only_the_formulas_it_needs(tmp_path):
    file = study(tmp_path, a="", b="subgroups: [SEX, wt]\nnames: {dv: Score}", c="subgroups: []")
    a, b, c = (chapter.params for chapter in plans(file)[0].chapters)
    assert [entry.title for entry in a.variables] == ["Weight", "BMI"]
    assert list(a.derive) == ["METRES", "BMI"]
    assert [(entry.title, entry.cuts) for entry in b.variables] == [("SEX", ()), ("Weight", (60,))]
    assert (a.name_of("DV"), b.name_of("DV"), b.name_of("SEX")) == ("Level", "Score", "Gender")
    assert (b.derive, c.variables) == (None, [])


def test_a_crossed_variable_brings_the_entries_that_it_crosses(tmp_path):
    [report] = plans(study(tmp_path, a="subgroups: [{cross: [Weight, SEX]}]"))
    assert [part.cuts for part in report.chapters[0].params.variables[-1].parts] == [(60,), ()]


def test_a_chapter_that_names_its_study_is_the_same_alone_and_in_jupyter(tmp_path, monkeypatch):
    file = study(tmp_path, a="definitions_from: study.yml")
    within = plans(file)[0].chapters[0].params
    monkeypatch.chdir(tmp_path)
    injected = {
        "data": "data.csv",
        "observation": "DV",
        "predictions": ["PRED"],
        "definitions_from": "study.yml",
    }
    for params in (
        plans(tmp_path / "a.yml")[0].chapters[0].params,
        pmx.Diagnostics.from_file("a.yml"),
        pmx.Diagnostics.from_notebook({"parameter_file": "a.yml"}),
        pmx.Diagnostics.from_notebook(injected),
    ):
        assert (params.subgroups, params.derive, params.names) == (
            within.subgroups,
            within.derive,
            within.names,
        )
    assert within.replace(subgroups=None).variables == []


def test_for_each_reaches_the_shared_definitions(tmp_path):
    shared = "for_each: {cut: [60, 80]}\nsubgroups: [{column: WT, cuts: ['{cut}']}]"
    made = plans(study(tmp_path, shared, a=""))
    assert [report.chapters[0].params.variables[0].cuts for report in made] == [(60,), (80,)]


def test_a_chapter_without_a_column_of_the_study_is_refused(tmp_path):
    [report] = plans(study(tmp_path, "subgroups: [RACE]", a=""))
    with pytest.raises(Refusal, match=r"(?s)no column RACE.*takes subgroups from study.yml"):
        pmx.PredictionErrors(report.chapters[0].params)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("derive: {BMI: WT / HT}", "derived in study.yml, and here in another way"),
        ("definitions_from: a.yml", "has definitions for it too"),
    ],
)
def test_two_sources_of_one_definition_are_refused(tmp_path, keys, message):
    with pytest.raises(Refusal, match=message):
        plans(study(tmp_path, a=keys))


@pytest.mark.parametrize(
    ("one", "other", "data", "differing"),
    [
        ("column: WT, name: Size, cuts: [60]", "column: WT, name: Size, cuts: [70]", "other", "cut points"),
        ("column: WT, name: Size, cuts: [60]", "column: WT, name: size, cuts: [60], closed: right", "data", "cut points"),
        ("column: WT, cuts: [60], labels: [a, b]", "column: WT, cuts: [70], labels: [a, b]", "data", "cut points"),
        ("column: WT, cuts: [60], labels: [a, b]", "column: WT, cuts: [60], labels: [b, a]", "other", "labels"),
        ("column: WT, name: Size, cuts: [60]", "column: HT, name: Size, cuts: [60]", "data", "columns"),
        ("column: SEX, labels: {0: M, 1: F}", "column: SEX, labels: {0: F, 1: M}", "data", "labels"),
        ("column: SEX, labels: {0: M, 1: F}", "column: SEX, labels: {1: M, 2: F}", "other", None),
        ("column: WT, cuts: [60]", "column: WT, cuts: [70]", "data", None),
        ("column: WT, name: Size, cuts: [60]", "column: WT, name: Size, cuts: [60], reference: '[60, inf)'", "data", None),
    ],
)  # fmt: skip
def test_one_label_for_two_groups_is_refused(tmp_path, one, other, data, differing):
    second = CHAPTER.replace("data.csv", f"{data}.csv") + f"subgroups: [{{{other}}}]"
    file = study(tmp_path, "", a=f"subgroups: [{{{one}}}]", b=second)
    if differing:
        with pytest.raises(
            Refusal, match=f"a.yml and b.yml both have groups by .*, but with other {differing}"
        ):
            plans(file)
    else:
        assert len(plans(file)[0].chapters) == 2


def test_verify_sees_a_changed_study_file_from_a_chapter_that_was_built_alone(tmp_path):
    file = study(tmp_path, a="definitions_from: study.yml")
    assert command("build", "a.yml", "--formats", "none", cwd=tmp_path).returncode == 0
    counts = {
        (row["subgroup"], row["level"]): row["value"]
        for row in results(tmp_path / "reports/a")
        if row["statistic"] == "n"
    }
    assert (counts["Weight", "[60, inf)"], counts["BMI", "[30, inf)"]) == ("2", "1")
    file.write_text(file.read_text().replace("[60]", "[65]"))
    done = command("verify", "reports/a", cwd=tmp_path)
    assert done.returncode == 1 and "subgroups, Weight, cuts" in done.stdout
