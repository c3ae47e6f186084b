"""A block as plain text, for terminals and nbval, and as HTML, for Jupyter and the report. All text is escaped here."""

import base64
import re
import textwrap
from functools import cache
from html import escape, unescape
from pathlib import Path

from pmxreport.document import layout
from pmxreport.document.blocks import Block, Column, Figure, Omitted, Table, Text
from pmxreport.document.layout import FAMILY, ems
from pmxreport.wording import sentences

WIDTH = 110


def as_text(block: Block) -> str:
    if isinstance(block, Omitted):
        return ""
    if isinstance(block, Text):
        bullet = "- " if block.bullets else ""
        return "\n".join(_wrap(bullet + text) for text in block.paragraphs)
    grid = _grid(block) if isinstance(block, Table) else "(figure)"
    notes = [_wrap(sentences(_bracketed(note.mark), note.text)) for note in block.notes]
    return "\n".join(filter(None, [_wrap(block.title), _wrap(block.caption), grid, *notes]))


def _bracketed(mark: str) -> str:
    return f"[{mark}]" if mark else ""


def _wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH)


def _grid(table: Table) -> str:
    upper = [cell for text, span in layout.spanners(table) for cell in [text, *[""] * (span - 1)]]
    lines = [upper, [column.header for column in table.columns]]
    lines += [[sentences(row.cells[0], _bracketed(row.marks)), *row.cells[1:]] for row in table.rows]
    full = [line for line in lines if len(line) == len(table.columns)]
    widths = [max(map(len, cells)) for cells in zip(*full, strict=True)]
    aligners = [str.rjust if column.numeric else str.ljust for column in table.columns]
    padded = [
        [align(cell, width) for cell, width, align in zip(line, widths, aligners, strict=False)]
        for line in lines
        if any(line)
    ]
    return "\n".join("  ".join(line).rstrip() for line in padded)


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
    above = f'<p class="title">{escape(title)}</p>' + _filled("<p>{}</p>", exhibit.caption)
    below = "".join(
        f'<p class="note">{_filled("<sup>{}</sup> ", note.mark)}{escape(note.text)}</p>'
        for note in exhibit.notes
    )
    below += _filled('<p class="source">{}</p>', source)
    place = _filled(' id="{}"', anchor)
    return f'<figure class="pmx"{place}>\n<figcaption>{above}</figcaption>\n{body}\n{below}</figure>'


def listing_html(table: Table) -> str:
    """A table without number, caption or notes."""
    name = ", ".join(filter(None, (column.header for column in table.columns)))
    return f'<figure class="pmx">{_table(table, name)}</figure>'


def _filled(template: str, text: str) -> str:
    """The template around the escaped text, or nothing where there is no text."""
    return template.format(escape(text)) if text else ""


def _number(cell: str) -> str:
    """Copied, it is a number to a spreadsheet: its minus is a hyphen drawn wide, and its commas stay behind.

    An interval keeps the true minus, since a spreadsheet would take it for a formula.
    """
    if not re.fullmatch(r"−?\d[\d,]*(\.\d+)?(e−\d+)?%?", cell):
        return escape(cell)
    return cell.replace(",", '<span class="uncopied">,</span>').replace("−", '<span class="minus">-</span>')


def _table(table: Table, title: str) -> str:
    lines = [
        f'<div class="grid"><table aria-label="{escape(title)}"><thead>',
        _spanner_row(table),
        f"<tr>{''.join(map(_header, table.columns))}</tr>",
        "</thead><tbody>",
    ]
    for row, paddings in zip(table.rows, layout.paddings(table), strict=True):
        label = escape(row.cells[0]) + _filled("<sup>{}</sup>", row.marks)
        if row.kind == "heading":
            opening = "" if row is table.rows[0] else "</tbody><tbody>"
            heading = f'<th scope="rowgroup" colspan="{len(table.columns)}">{label}</th>'
            lines.append(f'{opening}<tr class="heading">{heading}</tr>')
        else:
            cells = "".join(map(_cell, row.cells[1:], table.columns[1:], paddings[1:]))
            lines.append(f'<tr class="{row.kind}"><th scope="row">{label}</th>{cells}</tr>')
    return "\n".join([*lines, "</tbody></table></div>"])


def _spanner_row(table: Table) -> str:
    cells = ""
    for text, span in layout.spanners(table):
        if text:
            cells += f'<th class="spanner" scope="colgroup" colspan="{span}"><span>{escape(text)}</span></th>'
        else:
            cells += f'<td colspan="{span}"></td>'
    return f"<tr>{cells}</tr>" if cells else ""


def _header(column: Column) -> str:
    if not column.header:
        return "<td></td>"
    kind = "" if column.numeric else ' class="text"'
    return f'<th scope="col"{kind}>{escape(column.header)}</th>'


def _cell(text: str, column: Column, padding: float) -> str:
    if not column.numeric:
        return f'<td class="text">{escape(text)}</td>'
    space = f' style="--pad:{padding}em"' if padding else ""
    return f"<td{space}>{_number(text)}</td>"
