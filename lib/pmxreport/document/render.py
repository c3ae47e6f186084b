"""A block as plain text, for terminals and nbval, and as HTML, for Jupyter and the report. All text is escaped here."""

import base64
import re
import textwrap
from functools import cache
from html import escape, unescape
from pathlib import Path

from pmxreport.document import layout
from pmxreport.document.blocks import Block, Figure, Omitted, Table, Text
from pmxreport.document.layout import FAMILY, ems

WIDTH = 110


def as_text(block: Block) -> str:
    if isinstance(block, Omitted):
        return "Not among the exhibits that the parameters ask for."
    if isinstance(block, Text):
        return "\n".join(_wrap(f"- {text}" if block.bullets else text) for text in block.paragraphs)
    grid = _grid(block) if isinstance(block, Table) else "(figure)"
    notes = [_wrap(f"[{note.mark}] {note.text}" if note.mark else note.text) for note in block.notes]
    return "\n".join(filter(None, [_wrap(block.title), _wrap(block.caption), grid, *notes]))


def _wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH)


def _grid(table: Table) -> str:
    spanners = [column.spanner for column in table.columns]
    lines = [
        [text if text != before else "" for before, text in zip(["", *spanners], spanners, strict=False)]
    ]
    lines.append([column.header for column in table.columns])
    for row in table.rows:
        lines.append([row.cells[0] + (f" [{row.marks}]" if row.marks else ""), *row.cells[1:]])
    full = [line for line in lines if len(line) == len(table.columns)]
    widths = [max(map(len, cells)) for cells in zip(*full, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if column.numeric else cell.ljust(width)
            for cell, width, column in zip(line, widths, table.columns, strict=False)
        ).rstrip()
        for line in lines
        if any(line)
    )


@cache
def style() -> str:
    return (Path(__file__).parent / "exhibit.css").read_text(encoding="utf-8")


def text_html(text: Text) -> str:
    if text.bullets:
        return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in text.paragraphs) + "</ul>"
    return "".join(f"<p>{escape(paragraph)}</p>" for paragraph in text.paragraphs)


def image_html(svg: str, width: float, description: str) -> str:
    """As an image, so that ids cannot clash between figures and no script in it runs."""
    data = base64.b64encode(svg.encode()).decode()
    size = f"width:{width * 8:.4g}em"  # figures are lettered at 9 pt, which is 1 em here
    return f'<img src="data:image/svg+xml;base64,{data}" alt="{escape(description)}" style="{size}">'


def _with_text_widths(svg: str) -> str:
    """A figure whose labels state their widths, so that a browser fits any other font into the room that they have."""

    def with_width(found: re.Match[str]) -> str:
        attributes, text = found.groups()
        size = re.search(r"font(?:-size)?:[^;]*?([\d.]+)px", attributes)
        if size is None or FAMILY not in attributes:
            return found[0]
        is_bold = bool(re.search(r"font(-weight)?: 700", attributes))
        width = float(size[1]) * ems(unescape(text), is_bold)
        return f'<text textLength="{width:.2f}" lengthAdjust="spacingAndGlyphs" {attributes}>{text}</text>'

    return re.sub(r"<text ([^>]*)>([^<]+)</text>", with_width, svg)


def exhibit_html(exhibit: Table | Figure, label: str = "", anchor: str = "", source: str = "") -> str:
    title = f"{label}. {exhibit.title}" if label else exhibit.title
    if isinstance(exhibit, Table):
        body = _table(exhibit, title)
    else:
        body = image_html(_with_text_widths(exhibit.svg), exhibit.width, title)
    caption = f"<p>{escape(exhibit.caption)}</p>" if exhibit.caption else ""
    notes = "".join(
        f'<p class="note">{_mark(note.mark, " ")}{escape(note.text)}</p>' for note in exhibit.notes
    )
    notes += f'<p class="source">{escape(source)}</p>' if source else ""
    place = f' id="{escape(anchor)}"' if anchor else ""
    return (
        f'<figure class="pmx"{place}>\n<figcaption><p class="title">{escape(title)}</p>{caption}</figcaption>\n'
        f"{body}\n{notes}</figure>"
    )


def listing_html(table: Table) -> str:
    """A table without number, caption or notes."""
    name = ", ".join(filter(None, (column.header for column in table.columns)))
    return f'<figure class="pmx">{_table(table, name)}</figure>'


def _mark(mark: str, after: str = "") -> str:
    return f"<sup>{escape(mark)}</sup>{after}" if mark else ""


def _number(cell: str) -> str:
    """Copied, it is a number to a spreadsheet: its minus is a hyphen drawn wide, and its commas stay behind.

    An interval keeps the true minus, since a spreadsheet would take it for a formula.
    """
    if not re.fullmatch(r"−?\d[\d,]*(\.\d+)?(e−\d+)?%?", cell):
        return escape(cell)
    return cell.replace(",", '<span class="uncopied">,</span>').replace("−", '<span class="minus">-</span>')


def _table(table: Table, title: str) -> str:
    kinds = ["" if column.numeric else ' class="text"' for column in table.columns]
    upper = "".join(
        f'<th class="spanner" scope="colgroup" colspan="{span}"><span>{escape(text)}</span></th>'
        if text
        else f'<td colspan="{span}"></td>'
        for text, span in layout.spanners(table)
    )
    lower = "".join(
        f'<th scope="col"{kind}>{escape(column.header)}</th>' if column.header else "<td></td>"
        for column, kind in zip(table.columns, kinds, strict=True)
    )
    lines = [
        f'<div class="grid"><table aria-label="{escape(title)}"><thead>',
        f"<tr>{upper}</tr>" if upper else "",
        f"<tr>{lower}</tr>",
    ]
    lines.append("</thead><tbody>")
    for row, paddings in zip(table.rows, layout.paddings(table), strict=True):
        scope = f'"rowgroup" colspan="{len(kinds)}"' if row.kind == "heading" else '"row"'
        cells = [f"<th scope={scope}>{escape(row.cells[0])}{_mark(row.marks)}</th>"]
        for cell, kind, padding in zip(row.cells[1:], kinds[1:], paddings[1:], strict=False):
            space = f' style="--pad:{padding}em"' if padding else ""
            cells.append(f"<td{kind}{space}>{escape(cell) if kind else _number(cell)}</td>")
        opening = "</tbody><tbody>" if row.kind == "heading" and row is not table.rows[0] else ""
        lines.append(f'{opening}<tr class="{row.kind}">{"".join(cells)}</tr>')
    return "\n".join([*lines, "</tbody></table></div>"])
