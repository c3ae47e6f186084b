"""What users' own cells become in the composed document."""

import base64
import hashlib
import io
import re

import nbformat
import pandas as pd
import pytest
from PIL import ExifTags, Image

import pmxreport as pmx
from pmxreport.document.blocks import Omitted
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.export.cells import is_shipped
from pmxreport.export.compose import compose
from pmxreport.export.html import HTMLReport
from pmxreport.export.pandoc import text_of
from pmxreport.export.parts import ChapterSource, Heading, Picture, StudyFacts
from pmxreport.faults import Fault
from support import ROOT, command, document_of, executed, own_notebook

OMITTED = [Exhibit(Omitted())]


def table(title):
    return pmx.table(pd.DataFrame({"a": ["x"], "b": [1]}), title)


def html_of(*items, **options):
    page = HTMLReport().write(document_of(*items, **options))
    return page[page.index("</nav>") : page.index("</main>")]


def headings(document):
    own = (part for part in document.parts if isinstance(part, Heading) and "ipynb" in part.origin)
    return [f"{heading.number} {text_of(heading.blocks)}" for heading in own]


def png():
    file = io.BytesIO()
    Image.new("RGB", (400, 100)).save(file, "png", dpi=(200, 200))
    return file.getvalue()


def test_a_study_has_one_numbering_with_its_appendices_at_the_back():
    back = nbformat.v4.new_markdown_cell("# More", metadata={"tags": ["appendix"]})
    first = executed("# Generic\n## One", table("A"), back, table("B"))
    second = executed(
        "# Second\n### Skips a level", table("A"), "See [Table](#a), [](#first-b) and [this](#a)."
    )
    chapters = [
        ChapterSource("first", "Given title", "first.ipynb", "."),
        ChapterSource("second", None, "second.ipynb", "."),
    ]
    document = compose(list(zip(chapters, [first, second], strict=True)), "Study", StudyFacts())
    assert headings(document) == ["1 Given title", "1.1 One", "2 Second", "2.1 Skips a level", "A More"]
    assert [(each.label, each.anchor) for each in document.exhibits[:3]] == [
        ("Table 1", "first-a"),
        ("Table 2", "second-a"),
        ("Table 3", "first-b"),
    ]
    assert "See Table 2, Table 3 and this." in [text_of(prose.blocks) for prose in document.prose]


def test_exhibits_of_one_name_get_files_of_their_own():
    document = document_of(table("Größe"), table("Größe"), table("体重"), table("身高"))
    assert len({each.anchor for each in document.exhibits[:4]}) == 4


def test_a_reference_to_nothing_stops_the_build():
    with pytest.raises(
        Fault, match=r"(?s)own.ipynb, cell 2: the report has no exhibit or section exposur.*exposure"
    ):
        document_of(table("Exposure"), "See [Table](#exposur).")


RELEASED = """## Model against model

Both predictions are judged on the same records, so each subject is compared with itself."""
"""A cell of the diagnostics notebook of version 0.1.0."""


def test_a_shipped_section_goes_with_its_exhibits_but_prose_alone_stays():
    items = ["# Top", RELEASED, OMITTED, "## Records", OMITTED, table("A"), "## Summary"]
    assert headings(document_of(*items)) == ["1 Top", "1.1 Records", "1.2 Summary"]
    assert "Both predictions" not in html_of(*items)


@pytest.mark.parametrize(
    "own", ["My words.", {"text/markdown": "My words."}, {"text/html": "<table><tr><td>My words.</table>"}]
)
def test_a_users_cell_in_an_omitted_section_stays_and_the_shipped_prose_goes(own):
    for items in [[OMITTED, own], [own, OMITTED], [OMITTED, own, "## Records", table("A")]]:
        html = html_of("# Top", RELEASED, *items)
        assert "Both predictions" not in html
        assert html.index("Model against model") < html.index("My words.")


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_words_at_the_end_of_a_shipped_notebook_stand_under_no_exhibits_heading(path):
    cells = nbformat.read(path, as_version=4).cells
    items = [OMITTED if cell.cell_type == "code" else cell for cell in cells]
    last = headings(document_of(*items, "My words."))[-1]
    assert last.endswith(("Discussion", "Additional material")) and last not in headings(document_of(*items))


@pytest.mark.parametrize(
    "cell", [f"{RELEASED} My words.", RELEASED.replace("Both", "My words."), "## My words."]
)
def test_an_edited_or_own_introduction_stays(cell):
    assert "My words." in html_of("# Top", cell, OMITTED)


def test_a_users_subsection_stays_in_an_appendix_that_is_otherwise_omitted():
    tagged = nbformat.v4.new_markdown_cell("## Subjects", metadata={"tags": ["appendix"]})
    document = document_of("# Top", tagged, OMITTED, RELEASED, OMITTED, "### Mine", "My words.")
    assert headings(document) == ["1 Top", "A.1 Model against model", "A.1.1 Mine"]


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_the_prose_of_the_shipped_notebooks_is_known_as_such(path):
    texts = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown"]
    assert [text for text in texts if not is_shipped(text)] == [], "Run make refresh."


@pytest.mark.parametrize(
    ("first", "kept"),
    [("# Predictive check", []), ("# Run 7", []), ("# Predictive check, draft", ["Predictive check, draft"])],
)
def test_a_title_replaces_a_shipped_heading_but_not_a_users_words(first, kept):
    notebook = executed(f"{first}\n\nMore.")
    document = compose([(ChapterSource("own", "Run 7", "own.ipynb", "."), notebook)], None, StudyFacts())
    assert [text_of(p.blocks) for p in document.prose if "cell" in p.origin] == ["Run 7", *kept, "More."]


def test_a_raw_cell_is_not_left_out_in_silence():
    document = document_of("# Top", nbformat.v4.new_raw_cell("x = 1"))
    assert "cell 2: a raw cell is left out" in document.messages[0]


def test_the_tag_hide_hides_a_cell():
    hidden = nbformat.v4.new_markdown_cell("A note to self", metadata={"tags": ["hide"]})
    html = html_of(hidden, "Shown")
    assert "note to self" not in html and "Shown" in html


def test_raw_markup_is_text_but_subscripts_work():
    html = html_of("C<sub>max</sub> <script>alert(1)</script> [x](javascript:alert(1)) <!-- private -->")
    assert "C<sub>max</sub> &lt;script&gt;alert(1)&lt;/script&gt; x" in html
    assert "javascript" not in html and "private" not in html


def test_an_unclosed_code_fence_ends_with_its_cell():
    assert headings(document_of("# Top\n```\ncode", "## Next")) == ["1 Top", "1.1 Next"]


def test_a_dataframe_is_a_table_without_its_style_or_handlers():
    shown = pd.DataFrame({"<b>": ["a & b"]}).to_html().replace("<td>", '<td onclick="run()">')
    html = html_of({"text/html": f"<style>td {{color: red}}</style>{shown}", "text/plain": ""})
    assert ">a &amp; b</td>" in html and "&lt;b&gt;" in html
    assert "onclick" not in html and "color: red" not in html


def test_images_come_from_files_attachments_and_outputs_at_their_own_size(tmp_path):
    (tmp_path / "my scheme.png").write_bytes(png())
    bundle = {"image/png": base64.b64encode(png()).decode()}
    pasted = nbformat.v4.new_markdown_cell("![](attachment:a.png)", attachments={"a.png": bundle})
    document = document_of("![Scheme](my%20scheme.png)", pasted, bundle, folder=tmp_path)
    assert [part.width for part in document.parts if isinstance(part, Picture)] == pytest.approx(
        [2] * 3, abs=0.01
    )


def test_a_missing_image_names_its_cell(tmp_path):
    with pytest.raises(Fault, match=r"own.ipynb, cell 2: the image gone.png cannot be read"):
        document_of("# Top", "![](gone.png)", folder=tmp_path)


def test_a_notebook_with_a_failed_cell_is_not_exported():
    error = nbformat.v4.new_output("error", ename="KeyError", evalue="x", traceback=[])
    with pytest.raises(Fault, match="cell 1 failed with KeyError"):
        document_of(nbformat.v4.new_code_cell(outputs=[error]))


def test_a_link_to_the_back_says_appendix():
    back = nbformat.v4.new_markdown_cell("# More\n## Detail", metadata={"tags": ["appendix"]})
    html = html_of("# Top\n[Section](#more), [Appendix](#detail), [Section](#top)", back)
    assert re.findall(r'href="#section[^>]*>([^<]*)', html) == ["Appendix A", "Appendix A.1", "Section 1"]


@pytest.mark.parametrize(
    ("name", "mode", "orientation"), [("a.jpg", "CMYK", 1), ("a.tif", "RGB", 1), ("a.jpg", "RGB", 6)]
)
def test_images_for_print_or_from_a_camera_become_upright_rgb(tmp_path, name, mode, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", (40, 10), "red").convert(mode).save(tmp_path / name, exif=exif)
    document = document_of(f"![]({name})", folder=tmp_path)
    [picture] = (part for part in document.parts if isinstance(part, Picture))
    shown = Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', picture.svg)[1])))
    assert (shown.format, shown.size) == ("PNG", (10, 40) if orientation == 6 else (40, 10))
    assert shown.getpixel((5, 5)) == pytest.approx((255, 0, 0, 255), abs=3)


def test_a_cut_off_image_names_its_cell(tmp_path):
    (tmp_path / "a.png").write_bytes(png()[:-60])
    with pytest.raises(Fault, match=r"cell 1: the image a.png cannot be read"):
        document_of("![](a.png)", folder=tmp_path)


def test_a_changed_image_fails_verify_after_the_study_has_moved(tmp_path):
    (tmp_path / "a").mkdir()
    own_notebook(tmp_path / "a", "from IPython.display import Markdown\nMarkdown('![](scheme.png)')")
    (tmp_path / "a/scheme.png").write_bytes(png())
    assert command("build", "a/own.yml", "--formats", "html", "--out", "a", cwd=tmp_path).returncode == 0
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert hashlib.sha256(png()).hexdigest() in (moved / "own/report.html").read_text(encoding="utf-8")
    Image.new("RGB", (4, 1)).save(moved / "scheme.png")
    verified = command("verify", "own", cwd=moved)
    assert verified.returncode == 1 and "changed: scheme.png" in verified.stdout


def test_appendices_past_the_alphabet_have_numbers_and_anchors_of_their_own():
    appendix = nbformat.v4.new_markdown_cell("# Part", metadata={"tags": ["appendix"]})
    document = document_of("# Body", appendix, *["# Part"] * 27)
    headings = [part for part in document.parts if getattr(part, "level", 0) == 1]
    assert [heading.number for heading in headings[26:29]] == ["Z", "AA", "BB"]
    assert len({heading.anchor for heading in headings}) == len(headings)
