"""Read documents back, by other libraries than those that wrote them."""

import io
import math
import re
import zipfile
from collections import defaultdict
from pathlib import Path

import docx
import pypdf
from bs4 import BeautifulSoup
from lxml import etree

from pmxreport.build.report import report_files
from pmxreport.document.blocks import Column, Figure, Row, Table
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.export.parts import StudyFacts
from pmxreport.params.study import FrontMatter
from support import document_of

FORMATS = ["html", "pdf", "docx"]
_UNNUMBERED = [["Abbreviation", "Meaning"], ["File", "SHA-256hash"]]
NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
}


def rendered(*items, formats=FORMATS, folder=".", **front):
    """The files of a report of `support.executed(*items)`, with the given front matter."""
    study = StudyFacts(FrontMatter.convert(front, "study.yml"), Path(folder))
    return report_files(document_of(*items, study=study), formats)


def table(name="grid", rows=2, columns=2, **fields):
    """An exhibit whose cell in row 3 and column 7 reads 3007.5."""
    fields = {"title": f"The {name} table"} | fields
    block = Table(
        name=name,
        columns=[Column("Level", numeric=False), *(Column(f"C{j}") for j in range(columns))],
        rows=[Row([f"Row {i}", *(f"{1000 * i + j}.5" for j in range(columns))]) for i in range(1, rows + 1)],
        **fields,
    )
    return Exhibit(block)


def figure(name="plot", height=2, words="", **fields):
    """A frame of the page's width, with its height in inches."""
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="468pt" height="{72 * height}pt" viewBox="0 0 468 {72 * height}">'
        f'<rect width="468" height="{72 * height}" fill="none" stroke="black"/>'
        f'<text x="9" y="20" font-size="9" font-family="Liberation Sans">{words}</text></svg>'
    )
    return Exhibit(Figure(**{"name": name, "title": f"The {name} figure", "svg": svg, "width": 6.5} | fields))


def squeezed(text):
    """Without white space, since a PDF does not say what stood at the end of a line."""
    return re.sub(r"\s", "", text)


def pdf_of(files):
    return pypdf.PdfReader(io.BytesIO(files["report.pdf"]), strict=True)


def pages(files):
    return [page.extract_text() for page in pdf_of(files).pages]


def word_part(content, name="word/document.xml"):
    return etree.fromstring(zipfile.ZipFile(io.BytesIO(content)).read(name))


def find(element, path):
    return element.xpath(path, namespaces=NAMESPACES)


def shown(html):
    """A page as it looks, where a number's hyphen is drawn as a minus."""
    page = BeautifulSoup(html, "html.parser")
    for sign in page.select(".minus"):
        sign.string = "−"
    return page


def texts(files):
    """All the text of each format."""
    return {
        "html": shown(files["report.html"]).body.get_text(),
        "pdf": "\n".join(pages(files)),
        "docx": "".join(find(word_part(files["report.docx"]), "//w:t/text()")),
    }


def html_tables(content):
    return [
        [[squeezed(cell.get_text()) for cell in row.find_all(["th", "td"])] for row in each.find_all("tr")]
        for each in shown(content).find_all("table")
    ]


def word_tables(content):
    def text(cell):
        return squeezed("".join(cell.xpath(".//w:t/text()")))

    return [
        [[text(cell) for cell in row._tr.tc_lst] for row in each.rows]
        for each in docx.Document(io.BytesIO(content)).tables
    ]


def pdf_tables(content):
    """The tables as a screen reader finds them: the text on the pages, by the tags that it is marked with.

    One that is continued on the next page is joined again.
    """
    reader = pypdf.PdfReader(io.BytesIO(content))
    marked = {page.indirect_reference.idnum: _marked_text(page) for page in reader.pages}

    def children(node):
        kids = node.get("/K", [])
        return [kid.get_object() for kid in (kids if isinstance(kids, list) else [kids])]

    def text(node, page=None):
        if isinstance(node, int):
            return marked[page][node]
        page = node.raw_get("/Pg").idnum if "/Pg" in node else page
        return (
            marked[page][node["/MCID"]]
            if "/MCID" in node
            else "".join(text(kid, page) for kid in children(node))
        )

    def tagged(node, *tags):
        for kid in (kid for kid in children(node) if isinstance(kid, dict)):
            yield from [kid] if kid.get("/S") in tags else tagged(kid, *tags)

    tables, goes_on = [], False
    for each in tagged(reader.root_object["/StructTreeRoot"], "/Table", "/P", "/Span"):
        if each["/S"] != "/Table":
            goes_on = bool(re.fullmatch(r"Table\d+\(continued\)", squeezed(text(each))))
            continue
        rows = [[squeezed(text(cell)) for cell in tagged(row, "/TH", "/TD")] for row in tagged(each, "/TR")]
        if tables and rows[0] == tables[-1][0] and (goes_on or rows[0] in _UNNUMBERED):
            rows = rows[2 if rows[1] == tables[-1][1] else 1 :]
            tables[-1] += rows[rows[0][0].endswith("(continued)") :]
        else:
            tables.append(rows)
        goes_on = False
    return tables


def lettering(files):
    """For each page, its height and each piece of text with its size and its height above the foot, in points."""
    read = []
    for page in pdf_of(files).pages:
        found = []

        def note(text, matrix, own, _, size, found=found):
            a, b, _, _, _, y = pypdf.mult(own, matrix)
            if text.strip():
                found.append((text, size * math.hypot(a, b), y))

        page.extract_text(visitor_text=note)
        read.append((float(page.mediabox.height), found))
    return read


def fills(files):
    """How far down the text of each page reaches, as a share of the room, but for the title page and the last."""
    lowest = [(height, min(y for _, _, y in found if y > 45)) for height, found in lettering(files)[1:-1]]
    return [(height - 60 - y) / (height - 120) for height, y in lowest]


def _marked_text(page):
    found, marks = defaultdict(str), [None]

    def operator(name, operands, *_):
        if name in (b"BDC", b"BMC"):
            marks.append(
                operands[-1].get("/MCID", marks[-1]) if isinstance(operands[-1], dict) else marks[-1]
            )
        elif name == b"EMC":
            marks.pop()

    def text(piece, *_):
        found[marks[-1]] += piece

    page.extract_text(visitor_operand_before=operator, visitor_text=text)
    return found
