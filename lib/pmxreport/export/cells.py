"""What each cell of an executed notebook puts into the report, safe and alike in every format.

No markup stays raw. Images and plain tables become parts of their own, and each image is wrapped as an SVG.
"""

import base64
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pmxreport.document import blocks
from pmxreport.document.blocks import MIME_TYPE, Column, InputFile, Row, Table, Text
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.export import pandoc
from pmxreport.export.pandoc import Node, nodes, plain, text_of, words
from pmxreport.export.parts import ChapterSource, Finding, Heading, Listing, Part, Picture, Placed, Prose
from pmxreport.faults import Fault, Refusal
from pmxreport.hashes import sha256

HIDE = "hide"
HIDING = {HIDE, "remove-cell", "remove_cell"}
PLACEHOLDER = "placeholder"
"""The tag of a shipped cell that marks a place for the author's words. It is left out until it is changed."""
UNASKED = "not-asked-for"
"""The tag that a build gives to a cell that it does not run, as the parameters leave its exhibit out."""
VACANT = blocks.Omitted()
"""Stands for a placeholder that is unfilled, or a part that has moved. No heading stays for it alone."""
DIGESTS = Path(__file__).with_name("shipped-prose.txt")
"""The digest and first line of each Markdown cell of every release. `make refresh` adds to them."""
_TAGS = {
    "sub": "Subscript",
    "sup": "Superscript",
    "b": "Strong",
    "strong": "Strong",
    "i": "Emph",
    "em": "Emph",
    "u": "Underline",
}
_BEFORE_A_MARK = {"Note": ",", "Superscript": "\xa0\xa0"}
"""What parts a footnote's mark from a raised number before it. The marks 2 and 3 would read 23."""
_PLAIN = {"Plain", *pandoc.TEXT}
_NUMBER = re.compile(r"[-+−<>]?[\d,]*\.?\d+([eE][-+]?\d+)?%?|-?inf|NaN|<NA>|None|NE|\.\.\.|")
SVG = "image/svg+xml"
PROSE_TYPES = ("text/markdown", "text/latex")
IMAGE_TYPES = (SVG, "image/png", "image/jpeg", "image/gif")
MOST_HEIGHT = 8  # inches
_TO_THE_INCH = {"pt": 72, "px": 96, "": 96}


@dataclass(frozen=True)
class NotebookCell:
    """A cell of an executed notebook."""

    node: Any
    chapter: ChapterSource
    origin: str

    @property
    def tags(self) -> set[str]:
        return set(self.node.metadata.get("tags", ()))

    @property
    def hidden(self) -> bool:
        return bool(self.tags & HIDING) or self.unfilled

    @property
    def unfilled(self) -> bool:
        return PLACEHOLDER in self.tags and not self._source.strip()

    @property
    def shipped(self) -> bool:
        """Whether it is the prose of a shipped notebook, word for word."""
        return bool(self.node.cell_type == "markdown") and is_shipped(self.node.source)

    @property
    def _source(self) -> str:
        """Its text without the line of a placeholder, which the author may have left standing."""
        if PLACEHOLDER not in self.tags:
            return self.node.source
        return "\n".join(
            line for line in self.node.source.splitlines() if not (line.startswith("*") and is_shipped(line))
        )

    def bundles(self) -> list[dict[str, Any]]:
        """What the cell shows, each as a map from MIME type to content."""
        if self.node.cell_type == "markdown":
            return [{"text/markdown": self._source}]
        return [output.data for output in self.node.get("outputs", ()) if "data" in output]

    def shown(self) -> list[dict[str, Any]]:
        """Those of its bundles that are for the report."""
        if self.hidden:
            return []
        return self.bundles()

    def omissions(self) -> list[str]:
        """Why calls in the cell show nothing."""
        omitted = blocks.encode(blocks.Omitted())
        reasons = [bundle["text/plain"] for bundle in self.shown() if bundle.get(MIME_TYPE) == omitted]
        return [f"{self.origin}: {reason}" for reason in reasons if reason]

    def markdown(self) -> list[str]:
        return [bundle[kind] for bundle in self.shown() if (kind := shown_kind(bundle)) in PROSE_TYPES]

    def printed(self) -> list[str]:
        return [f"{self.origin}: {output.text.rstrip()}" for output in self.outputs("stream")]

    def require_success(self) -> None:
        if errors := self.outputs("error"):
            raise Fault(f"{self.origin} failed with {errors[0].ename}, so the notebook is not exported.")

    def outputs(self, kind: str) -> list[Any]:
        return [output for output in self.node.get("outputs", ()) if output.output_type == kind]

    def parts(self, parsed: Iterator[list[Node]], messages: list[str]) -> Iterator[Part | blocks.Omitted]:
        """What the cell puts into the report. `parsed` gives the blocks of each text of `markdown`, in turn."""
        self.require_success()
        if self.node.cell_type == "raw" and self.node.source.strip() and not self.hidden:
            messages.append(f"{self.origin}: a raw cell is left out of the report. Make it a Markdown cell.")
        if self.unfilled:
            yield VACANT
        if UNASKED in self.tags and not self.hidden and not self.bundles():
            yield blocks.Omitted()
        cleaner = Cleaner(self.origin, self.chapter.folder, self.node.get("attachments", {}), messages)
        for bundle in self.shown():
            kind = shown_kind(bundle)
            if kind == MIME_TYPE:
                block = blocks.block_of(bundle)
                if isinstance(block, Table | blocks.Figure):
                    yield Placed(block, self.chapter)
                else:
                    yield block
            elif kind in PROSE_TYPES:
                parts = list(cleaner.parts(next(parsed)))
                if bundle[kind].startswith(blocks.FINDING):
                    finding = [node for part in parts if isinstance(part, Prose) for node in part.blocks]
                    parts = [Finding(finding, self.origin), *(p for p in parts if not isinstance(p, Prose))]
                yield from parts
            elif kind in IMAGE_TYPES:
                yield shown_picture(bundle, "A plot or image from the notebook")
            elif kind and (parts := list(cleaner.parts(pandoc.read(bundle[kind], "html")))):
                yield from parts
            elif kinds := sorted(set(bundle) - {"text/plain"}):
                raise Fault(
                    f"{self.origin}: its output ({', '.join(kinds)}) cannot be put into a document.",
                    f"Show a matplotlib figure, a DataFrame or Markdown, or give the cell the tag {HIDE}.",
                )
            else:
                messages.append(
                    f"{self.origin}: left out of the report: {bundle.get('text/plain', '')[:200]}"
                )


def own_cells(notebook: Any) -> list[Any]:
    """The cells of the user's own file, which lacks the one that papermill injects."""
    return [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())]


def cells_of(chapter: ChapterSource, notebook: Any) -> list[NotebookCell]:
    numbered = enumerate(own_cells(notebook), 1)
    return [NotebookCell(node, chapter, f"{chapter.notebook}, cell {number}") for number, node in numbered]


def digest(markdown: str) -> str:
    return sha256(" ".join(markdown.split()).encode())[:16]


def is_shipped(markdown: str) -> bool:
    return digest(markdown) in _known()


def is_shipped_title(heading: str) -> bool:
    return f"# {heading}" in _known().values()


@cache
def _known() -> dict[str, str]:
    return dict(line.split(" ", 1) for line in DIGESTS.read_text(encoding="utf-8").splitlines())


@dataclass
class Cleaner:
    """Turns the blocks of one cell into parts."""

    origin: str
    folder: str | None = None
    """Where its images are. Without one, they are left out."""
    attachments: dict[str, Any] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    _pictures: list[Picture] = field(default_factory=list)

    def parts(self, parsed: list[Node]) -> Iterator[Prose | Picture]:
        for block in parsed:
            self._pictures = []
            for cleaned in self._list([block]):
                if cleaned["t"] == "Header":
                    yield Heading(plain(cleaned["c"][2]), self.origin, level=cleaned["c"][0])
                elif cleaned["t"] == "Div":
                    yield from (Prose([inner], self.origin) for inner in cleaned["c"][1])
                elif cleaned.get("c") != []:
                    yield Prose([cleaned], self.origin)
            yield from self._pictures

    def _list(self, items: list[Any]) -> list[Any]:
        if len(items) == 3 and [type(item) for item in items] == [str, list, list]:
            return pandoc.NO_ATTRIBUTES  # an id, classes and attributes, which could hold a script
        cleaned: list[Any] = []
        for item in _paired(items):
            if isinstance(item, dict):
                if item.get("t") == "Note" and cleaned and cleaned[-1]["t"] in _BEFORE_A_MARK:
                    cleaned.append({"t": "Superscript", "c": words(_BEFORE_A_MARK[cleaned[-1]["t"]])})
                cleaned += self._node(item)
            elif isinstance(item, list):
                cleaned.append(self._list(item))
            else:
                cleaned.append(item)
        return cleaned

    def _node(self, node: Node) -> list[Node]:
        kind, content = node["t"], node.get("c")
        if kind == "Str" and node["c"].startswith(
            "."
        ):  # after emphasis or a link, Typst would run it as code
            return words(node["c"])
        if not isinstance(content, list):
            return [node]
        if kind == "Header" and pandoc.footnotes(content):  # the contents would repeat it
            raise Refusal(f"{self.origin}: a heading cannot have a footnote. Move it to the text below.")
        if kind == "Cite":
            return self._list(content[1])
        if kind == "Image":
            self._add_picture(content[2][0], text_of(content[1]))
            return []
        if kind == "Link" and not re.match(r"#|https?:|mailto:", content[2][0]):
            return self._list(content[1])
        if kind == "RawInline":
            return self._raw(content[1])
        if kind == "RawBlock":
            return pandoc.paragraph(self._raw(content[1]))
        return [{"t": kind, "c": self._list(content)}]

    def _raw(self, html: str) -> list[Node]:
        html = re.sub(r"(?si)<!--.*?-->|<style\b.*?</style>", "", html).strip()
        if re.fullmatch(r"(?i)<br\s*/?>", html):
            return [{"t": "LineBreak"}]
        if image := re.fullmatch(r"""(?i)<img\b[^>]*\bsrc=["']([^"']+)["'][^>]*>""", html):
            self._add_picture(image[1], "")
            return []
        if not html:
            return []
        self.messages.append(
            f"{self.origin}: the HTML {html[:40]} is printed as typed. Use Markdown to format."
        )
        return words(html)

    def _add_picture(self, target: str, description: str) -> None:
        """Add the image that Markdown points to: an attachment, a data URL or a file beside the notebook."""
        if self.folder is None:
            return
        try:
            if target.startswith("attachment:"):
                picture = shown_picture(
                    self.attachments[unquote(target.removeprefix("attachment:"))], description
                )
            elif inline := re.fullmatch(r"data:(image/[^;]+);base64,(.*)", target, re.DOTALL):
                picture = shown_picture({inline[1]: inline[2]}, description)
            else:
                path = Path(self.folder, unquote(target))
                content = path.read_bytes()
                picture = _picture(content, path.suffix.lower() == ".svg", description)
                picture.file = InputFile(path.as_posix(), sha256(content))
        except (OSError, KeyError, ValueError):
            raise Fault(
                f"{self.origin}: the image {target[:100]} cannot be read. Nothing is fetched from the network.",
                "Give the path of a PNG, JPEG, TIFF or SVG file from the notebook's folder, "
                "or paste the image into the cell.",
            ) from None
        self._pictures.append(picture)


def _paired(items: list[Any]) -> list[Any]:
    """Inline HTML that Markdown has no form for, such as C<sub>max</sub>, as pandoc's own elements."""
    done: list[Any] = []
    opened: dict[str, int] = {}
    for item in items:
        is_raw = isinstance(item, dict) and item["t"] == "RawInline"
        tag = re.fullmatch(r"<(/?)(\w+)>", item["c"][1].lower()) if is_raw else None
        if tag and tag[1] and opened.get(tag[2], len(done)) < len(done):
            start = opened.pop(tag[2])
            done[start:] = [{"t": _TAGS[tag[2]], "c": done[start + 1 :]}]
            continue
        if tag and not tag[1] and tag[2] in _TAGS:
            opened[tag[2]] = len(done)
        done.append(item)
    return done


def with_listings(parts: list[Part]) -> list[Part]:
    """The parts with DataFrames and plain tables as listings. A table with formulas, links or emphasis stays prose."""
    done: list[Part] = []
    for part in parts:
        if type(part) is Prose and part.blocks[0]["t"] == "Table" and _is_plain(part.blocks[0]):
            if caption := text_of(part.blocks[0]["c"][1]):
                done.append(Text([caption]))
            done.append(Listing(_table(part.blocks[0])))
        else:
            done.append(part)
    return done


def _rows(table: Node) -> tuple[list[Any], list[Any]]:
    _, _, _, head, bodies, foot = table["c"]
    return head[1], [*(row for body in bodies for row in body[2] + body[3]), *foot[1]]


def _is_plain(table: Node) -> bool:
    head, body = _rows(table)
    cells = [cell[4] for row in head + body for cell in row[1]]
    return bool(head and cells) and {node["t"] for node in nodes(cells)} <= _PLAIN


def _table(table: Node) -> Table:
    alignments = [alignment["t"] for alignment, _ in table["c"][2]]
    head, body = (_grid(rows, len(alignments)) for rows in _rows(table))
    columns = []
    for i, alignment in enumerate(alignments):
        *upper, lower = [row[i] for row in head if row[i]] or [""]
        numbers = alignment == "AlignDefault" and all(_NUMBER.fullmatch(row[i]) for row in body)
        columns.append(Column(lower, i > 0 and (numbers or alignment == "AlignRight"), ", ".join(upper)))
    return Table(name="", title="", columns=columns, rows=[Row(cells) for cells in body])


def _grid(rows: list[Any], width: int) -> list[list[str]]:
    """The text at each position. A merged cell's is repeated, so that every row stands alone on any page."""
    texts: dict[tuple[int, int], str] = {}
    for y, (_, cells) in enumerate(rows):
        x = 0
        for _, _, down, across, content in cells:
            while (y, x) in texts:
                x += 1
            texts |= {(y + j, x + i): text_of(content) for j in range(down) for i in range(across)}
    return [[texts.get((y, x), "") for x in range(width)] for y in range(len(rows))]


def shown_picture(bundle: dict[str, Any], description: str) -> Picture:
    """The image in a cell's output or attachment."""
    kind = shown_kind(bundle)
    if bundle[kind].lstrip().startswith("<"):
        return _picture(bundle[kind].encode(), kind == SVG, description)
    return _picture(base64.b64decode(bundle[kind]), kind == SVG, description)


def shown_kind(bundle: dict[str, Any]) -> str:
    """The MIME type that a report takes from an output, or nothing if it takes none."""
    return next((kind for kind in (MIME_TYPE, *PROSE_TYPES, *IMAGE_TYPES, "text/html") if kind in bundle), "")


def _picture(content: bytes, is_svg: bool, description: str) -> Picture:
    if is_svg:
        svg = content.decode()
        tag = svg.partition("<svg")[2].partition(">")[0]
        sizes = re.findall(r'\s(width|height)="([\d.]+)(pt|px|)"', tag)
        inches = {name: float(size) / _TO_THE_INCH[unit] for name, size, unit in sizes}
        width, height = inches.get("width", TEXT_WIDTH), inches.get("height", 1)
    else:
        data, across, down, dpi = _raster(content)
        width, height = across / dpi, down / dpi
        size = f'width="{across}" height="{down}"'
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {across} {down}">'
            f'<image {size} href="{data}"/></svg>'
        )
    return Picture(svg, round(width * min(1, TEXT_WIDTH / width, MOST_HEIGHT / height), 3), description)


def _raster(content: bytes) -> tuple[str, int, int, float]:
    """A data URL that every format shows alike, with the pixels across and down, and to the inch."""
    from PIL import ExifTags, Image, ImageOps

    opened = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"))
    kind, dpi = opened.get_format_mimetype(), max(72, float(opened.info.get("dpi", [96])[0]))
    turned = opened.getexif().get(ExifTags.Base.Orientation, 1) != 1
    image = ImageOps.exif_transpose(opened)
    if kind not in IMAGE_TYPES or image.mode == "CMYK" or turned:
        file = io.BytesIO()
        # A colour profile for print does not describe the converted pixels.
        image.convert("RGBA").save(file, "png", icc_profile=None)
        kind, content = "image/png", file.getvalue()
    return f"data:{kind};base64,{base64.b64encode(content).decode()}", *image.size, dpi
