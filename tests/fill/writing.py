"""A writer's document and the reports that it is filled from, made and read without the code under test."""

import copy
import io
import shutil
import subprocess
import zipfile
from html import escape

import docx
import msgspec
import nbformat
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, nsmap
from lxml import etree

from documents.reading import word_part
from pmxreport.cli import main
from pmxreport.document.blocks import Figure
from pmxreport.document.numbers import percent
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Show, group_table, with_interval
from pmxreport.exhibits.view import ExhibitText
from pmxreport.folder import manifest
from pmxreport.hashes import sha256
from pmxreport.results.groups import GroupResult
from support import executed

TRACKED = 'w:author="Li Wei" w:date="2026-01-15T10:00:00Z"'
needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


def find(element, path):
    return etree.XPath(path, namespaces=nsmap)(element)


def r(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def p(*content, style=None):
    """A paragraph of markup and of text, each piece in a run of its own."""
    runs = "".join(each if each.startswith("<w:") else r(each) for each in content)
    return "<w:p>" + (f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else "") + f"{runs}</w:p>"


def simple_field(code, shown):
    return f'<w:fldSimple w:instr=" {code} ">{r(shown)}</w:fldSimple>'


def bookmarked(number, name, content):
    return f'<w:bookmarkStart w:id="{number}" w:name="{name}"/>{content}<w:bookmarkEnd w:id="{number}"/>'


def grid(*cells):
    columns = '<w:gridCol w:w="4000"/>' * len(cells)
    row = "".join(f"<w:tc>{cell}</w:tc>" for cell in cells)
    return f"<w:tbl><w:tblPr/><w:tblGrid>{columns}</w:tblGrid><w:tr>{row}</w:tr></w:tbl>"


def xml(markup):
    return list(parse_xml(f"<w:body {nsdecls('w')}>{markup}</w:body>"))


def written(path, *blocks, header=None, footnote=None):
    """Save a document of these blocks, of which plain text is a paragraph. The footnote has the id 2."""
    made = docx.Document()
    made.element.body[:0] = xml("".join(each if each.startswith("<w:") else p(each) for each in blocks))
    if header:
        made.sections[0].header.paragraphs[0].text = header
    if footnote:
        notes = (
            f'<w:footnotes {nsdecls("w")}><w:footnote w:type="separator" w:id="0"><w:p/></w:footnote>'
            '<w:footnote w:type="continuationSeparator" w:id="1"><w:p/></w:footnote>'
            f'<w:footnote w:id="2">{p("<w:r><w:footnoteRef/></w:r>", footnote)}</w:footnote></w:footnotes>'
        )
        part = Part(
            PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), made.part.package
        )
        made.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    made.save(path)
    return path


def edit(path, change):
    """Open the document, let `change` work on it, and save it."""
    opened = docx.Document(path)
    change(opened)
    opened.save(path)


def paste(opened, blocks):
    """Add copies at the end. As in Word, the bookmarks stay with the originals."""
    for block in map(copy.deepcopy, blocks):
        for bookmark in find(block, ".//w:bookmarkStart | .//w:bookmarkEnd"):
            bookmark.getparent().remove(bookmark)
        opened.element.body[-1].addprevious(block)


def retype(path, old, new):
    def change(opened):
        find(opened.element, f"//w:t[. = '{old}']")[0].text = new

    edit(path, change)


def parts(path):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as package:
        return {name: package.read(name) for name in package.namelist()}


def body(path):
    return word_part(path.read_bytes())[0]


def text(element):
    return "".join(find(element, ".//w:t/text()"))


def lines(path):
    return [text(each) for each in find(body(path), "w:p") if text(each)]


def cells(table):
    return [[text(cell) for cell in find(row, "w:tc")] for row in find(table, "w:tr")]


def turned(path):
    return [section.page_width > section.page_height for section in docx.Document(path).sections]


def fill(document, report, *options):
    return main(["fill", str(document), str(report), *map(str, options)])


def through_libreoffice(path, kind="docx"):
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    arguments = ["--headless", "--convert-to", kind, "--outdir", path.parent / "saved", path]
    subprocess.run(
        [shutil.which("soffice"), profile, *arguments], check=True, capture_output=True, timeout=200
    )
    return (path.parent / "saved" / path.name).with_suffix(f".{kind}").replace(path.with_suffix(f".{kind}"))


def risks(risk=0.285, levels=("F", "M"), title="Observed risk", more_columns=0, name="risks"):
    """A table whose first level has this risk, with limits 0.1 on either side. Each further row has 0.1 more."""
    groups = [*(("Sex", level) for level in levels), ("Overall", "All")]
    rows = [
        GroupResult(
            {
                "n": 1200 + i,
                "risk": (value := risk + i / 10),
                "risk_lower": value - 0.1,
                "risk_upper": value + 0.1,
                "brier": 0.125,
            },
            keys={"analysis": name, "horizon": 2, "subgroup": subgroup, "level": level},
        )
        for i, (subgroup, level) in enumerate(groups)
    ]
    columns = [
        Show("n", "n"),
        *with_interval("risk", "Est.", percent, "Risk (%)"),
        *[Show("n", "Subjects")] * more_columns,
    ]
    return group_table(
        ExhibitText(name, title, "In simulated subjects.", [], ["CI, confidence interval."]), rows, columns
    )


def figure(colour="red", title="A square"):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 2"><rect width="2" height="2" fill="{colour}"/></svg>'
    return Exhibit(Figure(name="square", title=title, svg=svg, width=1))


def report(folder, *items, **recorded_too):
    """The folder of a report with one chapter, `os`, as a build would leave it."""
    items = [each if isinstance(each, str) else [each] for each in items]
    content, file = nbformat.writes(executed(*items)).encode(), manifest.File("os.yml", "")
    (folder / "notebooks").mkdir(parents=True)
    (folder / "notebooks/os.ipynb").write_bytes(content)
    recorded = manifest.Manifest(
        format_version=1,
        title="Study",
        parameter_file=file,
        chapters=[manifest.ChapterRecord("os", file, manifest.File("os.ipynb", ""), False, {}, [])],
        versions={},
        **recorded_too,
        outputs={"notebooks/os.ipynb": sha256(content)},
    )
    (folder / manifest.NAME).write_bytes(msgspec.json.encode(recorded))
    return folder
