"""Real Word tables, with header rows that repeat and rows that do not split."""

from itertools import pairwise

from pmxreport.document import columns, layout
from pmxreport.document.blocks import Table
from pmxreport.export.word.markup import BOLD, KEEP, RAISED, aligned, paragraph, quoted, run, twips
from pmxreport.params.front_matter import Signature

SPACER = paragraph("TableNote")
LONGEST_ALT_TEXT = 250


def tables(table: Table, name: str, room: float, scale: float, has_notes: bool) -> str:
    """The table in as many panels as it needs. `scale` is the size of the template's table text over ours."""
    panels = columns.panels(table, room / scale)
    return SPACER.join(_panel(panel, name, scale, has_notes and panel is panels[-1]) for panel in panels)


def signature_table(signers: list[Signature], room: float) -> str:
    widths = [share * room for share in (0.2, 0.26, 0.37, 0.17)]
    sides = _borders("top", "left", "bottom", "right")
    lines = [("TableHeading", "Role", "Name", "Signature", "Date")]
    lines += [("TableText", signer.role, signer.name or "", "", "") for signer in signers]
    rows = [
        _row(
            [
                _cell(paragraph(style, run(text)), width, borders=sides, place="center")
                for text, width in zip(texts, widths, strict=True)
            ],
            '<w:trHeight w:val="720"/>' if i else "<w:tblHeader/>",
        )
        for i, (style, *texts) in enumerate(lines)
    ]
    return _table(widths, rows, "Signatures")


def _panel(panel: columns.TablePart, name: str, scale: float, has_notes: bool) -> str:
    table, widths = panel.table, [width * scale for width in panel.widths]
    rows, breaks = _header(table, widths), _breaks(table)
    details = zip(table.rows, layout.paddings(table), layout.nesting(table), strict=True)
    for n, (row, paddings, nested) in enumerate(details, 1):
        keep = "" if n in breaks or (n == len(table.rows) and not has_notes) else KEEP
        marks = run(row.marks, RAISED)
        rule = _borders("top", colour="999999") if row.kind != "body" and n > 1 else ""
        if row.kind == "heading":
            text = paragraph(
                "TableText", run(row.cells[0], BOLD) + marks, f'{keep}<w:spacing w:before="80"/>'
            )
            rows.append(_row([_cell(text, sum(widths), len(widths), rule)]))
            continue
        indent = f'<w:ind w:left="{twips(columns.INDENT if nested else 0)}"/>'
        texts = [paragraph("TableText", run(row.cells[0]) + marks, keep + indent + aligned(right=False))]
        for cell, column, padding in list(zip(row.cells, table.columns, paddings, strict=True))[1:]:
            indent = f'<w:ind w:right="{twips(padding * columns.SIZE * scale)}"/>'
            texts.append(paragraph("TableText", run(cell), keep + indent + aligned(right=column.numeric)))
        rows.append(_row([_cell(*pair, borders=rule) for pair in zip(texts, widths, strict=True)]))
    return _table(widths, rows, name)


def _breaks(table: Table) -> set[int]:
    """After how many rows a page may end. Word cannot repeat a group's heading, so a short group stays whole."""
    count = len(table.rows)
    if count <= columns.MOST_UNBROKEN_ROWS:
        return set()
    starts = [i for i, row in enumerate(table.rows) if row.kind == "heading" and i > 0]
    breaks = set(starts)
    for start, end in pairwise([0, *starts, count]):
        if end - start > columns.MOST_UNBROKEN_ROWS:
            breaks.update(range(start + 1 + columns.ROWS_TOGETHER, end - columns.ROWS_TOGETHER + 1))
    kinds = [row.kind != "heading" for row in table.rows]
    return {n for n in breaks if min(sum(kinds[:n]), sum(kinds[n:])) >= columns.ROWS_TOGETHER}


def _header(table: Table, widths: list[float]) -> list[str]:
    upper, start = [], 0
    for text, span in layout.spanners(table):
        rule = f"<w:pBdr>{_borders('bottom')}</w:pBdr>" if text else ""
        content = paragraph("TableHeading", run(text), f'{KEEP}{rule}<w:jc w:val="center"/>')
        upper.append(_cell(content, sum(widths[start : start + span]), span, place="bottom"))
        start += span
    lower = [
        _cell(
            paragraph("TableHeading", run(column.header), KEEP + aligned(right=column.numeric)),
            width,
            borders=_borders("bottom"),
            place="bottom",
        )
        for column, width in zip(table.columns, widths, strict=True)
    ]
    return [_row(cells, "<w:tblHeader/>") for cells in (upper, lower) if cells]


def _borders(*sides: str, colour: str = "auto") -> str:
    return "".join(f'<w:{side} w:val="single" w:sz="4" w:space="0" w:color="{colour}"/>' for side in sides)


def _cell(content: str, width: float, span: int = 1, borders: str = "", place: str = "top") -> str:
    properties = f'<w:tcW w:w="{twips(width)}" w:type="dxa"/>'
    properties += f'<w:gridSpan w:val="{span}"/>' if span > 1 else ""
    properties += f"<w:tcBorders>{borders}</w:tcBorders>" if borders else ""
    return f'<w:tc><w:tcPr>{properties}<w:vAlign w:val="{place}"/></w:tcPr>{content}</w:tc>'


def _row(cells: list[str], properties: str = "") -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(cells)}</w:tr>"


def _table(widths: list[float], rows: list[str], name: str) -> str:
    grid = "".join(f'<w:gridCol w:w="{twips(width)}"/>' for width in widths)
    title = f'<w:tblCaption w:val="{quoted(name[:LONGEST_ALT_TEXT])}"/>' if name else ""
    return (
        f'<w:tbl><w:tblPr><w:tblStyle w:val="ReportTable"/><w:tblW w:w="{twips(sum(widths))}" w:type="dxa"/>'
        f'<w:tblLayout w:type="fixed"/>{title}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{"".join(rows)}</w:tbl>'
    )
