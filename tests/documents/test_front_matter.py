"""The keys of the front matter, in a study file, a lone chapter's file and under stock nbconvert."""

import io

import docx
import pytest
from nbconvert import get_exporter

from pmxreport.build.plan import plan
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.faults import Refusal
from support import executed, write

CHAPTER = "notebook: diagnostics\ndata: data.csv\nobservation: DV\npredictions: [PRED]\n"


def test_a_lone_chapter_has_front_matter_that_is_no_part_of_its_analysis(tmp_path):
    bare = write(tmp_path, "bare.yml", CHAPTER)
    full = write(tmp_path, "full.yml", CHAPTER + "Study: 010\nversion: 1.10\nauthors: Ana Ruiz\ndraft: yes\n")
    front = plan(full).front
    assert (front.study, front.version, front.authors, front.draft) == ("010", "1.10", ("Ana Ruiz",), True)
    assert plan(full).chapters[0].parameters == plan(bare).chapters[0].parameters
    assert (
        Diagnostics.from_notebook({"parameter_file": full})
        == Diagnostics.from_file(full)
        == Diagnostics.from_file(bare)
    )


@pytest.mark.parametrize("start", [CHAPTER, "title: T\nchapters: [chapter.yml]\n"], ids=["chapter", "study"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("autors: [A]", "Did you mean authors"),
        ("date: 01/02/2026", "year-month-day"),
        ("date: 2026-02-30", "year-month-day"),
        ("paper: legal", "a4 or letter"),
        ("signatures: [{name: A}]", "role is required"),
        ("word_template: house.doc", ".docx or .dotx"),
        ("font: Noto Sans", "path of a .ttf"),
        ("font: missing.ttf", "font: there is no file"),
    ],
)
def test_faults_are_refused_before_anything_runs(tmp_path, start, line, message):
    write(tmp_path, "chapter.yml", CHAPTER)
    with pytest.raises(Refusal, match=message):
        plan(write(tmp_path, "file.yml", f"{start}{line}\n"))


def test_stock_nbconvert_finds_the_word_exporter_and_the_front_matter():
    notebook = executed("# Results")
    notebook.metadata["papermill"] = {"parameters": {"title": "Own", "authors": ["Ana Ruiz"], "dose": 5}}
    content, resources = get_exporter("pmxreport-docx")().from_notebook_node(notebook)
    properties = docx.Document(io.BytesIO(content)).core_properties
    assert (resources["output_extension"], properties.title, properties.author) == (
        ".docx",
        "Own",
        "Ana Ruiz",
    )
