"""Put numbers and exhibits into their places. What a writer has attached to the old ones stays."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import chain, count

from docx.oxml.ns import qn

from pmxreport.export.word import markup
from pmxreport.export.word.exhibits import LONGEST_ALT_TEXT, Drawn, Setting, exhibit_xml
from pmxreport.export.word.markup import KEEP, Element, field, find, paragraph, quoted, run
from pmxreport.fill.layout import (
    PARAGRAPH,
    PICTURE,
    SEQUENCES,
    TABLE,
    Captions,
    Field,
    Paragraph,
    add_break,
    breaks_in,
    labelled_rows,
    must_turn,
    number_field,
    replace_text,
    rewrite,
    room_at,
    run_of,
    text_of,
    turn,
)
from pmxreport.fill.marks import digest
from pmxreport.fill.survey import (
    BOOKMARK_NAMES,
    LABEL,
    ExhibitSlot,
    NumberSlot,
    Record,
    Survey,
    bookmark_stem,
    drawings_of,
    fingerprint,
    pictures_of,
    title_of,
)

_IS_ANCHOR = (
    "self::w:bookmarkStart or self::w:bookmarkEnd or self::w:commentRangeStart or self::w:commentRangeEnd or "
    "self::w:permStart or self::w:permEnd or self::w:commentReference or self::w:footnoteReference or "
    "self::w:endnoteReference"
)
_TEXT_COLUMN = "w:p[not(w:pPr/w:jc[@w:val = 'right' or @w:val = 'end'])]"
_DESCRIBED = "w:tblPr | .//wp:docPr"
_ALT_TEXT = "(@descr | @title | w:tblCaption/@w:val | w:tblDescription/@w:val)[. != '']"


def place_numbers(slots: list[NumberSlot]) -> None:
    """Write numbers from the end of each paragraph, so that the earlier ones stay where they were found."""
    for slot in sorted(slots, key=lambda slot: (slot.start, slot.end), reverse=True):
        code = Record(slot.mark, slot.new).code
        if slot.record is None:
            replace_text(slot.paragraph, slot.start, slot.end, field(quoted(code), slot.new))
        else:
            filled = Paragraph(slot.paragraph).fields[slot.field]
            rewrite(slot.paragraph, filled, code, slot.new)


class Placer:
    """Writes exhibits into one document, from the top down."""

    def __init__(self, survey: Survey, pngs: Drawn) -> None:
        self._package, self._styles, self._outline = survey.package, survey.styles, survey.outline
        self._captions = {kind: Captions(kind, self._package.body, self._outline) for kind in SEQUENCES}
        self._pngs = pngs
        self.replaced: set[str] = set()
        """The pictures of the exhibits that it has written over."""
        self._numbers = count(100_000)

    def place(self, slot: ExhibitSlot) -> tuple[list[Element], list[str]]:
        """Write an exhibit, and return its blocks with any remarks. The slot's first paragraph stays, as the caption."""
        (caption, *old), title, scale = slot.blocks, slot.new[0].exhibit.title, self._styles.scale
        separator = slot.record.separator if slot.record else self._entitle(slot, title)
        titles = {title_of(each).removeprefix(separator) for each in slot.blocks if each.tag == PARAGRAPH}
        _retitle(caption, separator, title)
        breaks = [each for block in slot.blocks for each in breaks_in(block)]
        section = breaks[-1] if breaks else self._outline.section.get(caption)
        turned = must_turn(slot.new, caption, section, scale)
        setting = Setting(room_at(caption, section, turned), scale, self._pngs, self._package.embed)
        new = self._insert(caption, self._xml(slot, separator, setting))
        remarks = _keep_anchors(old, new, caption) + _keep_alt_text(old, new, titles | {title})
        if breaks:
            add_break(new[-1], section)
        self._remove(old)
        blocks = [caption, *new]
        drawings = drawings_of(blocks, self._package)
        record = Record(slot.mark, fingerprint(blocks), digest(slot.new), separator, drawings)
        source = Paragraph(new[-1]).text
        replace_text(new[-1], 0, len(source), field(quoted(record.code), source))
        if turned:
            turn(caption, new[-1], section, self._outline)
        return blocks, remarks

    def _insert(self, caption: Element, xml: str) -> list[Element]:
        blocks, end = markup.elements(xml), caption.makeelement(PARAGRAPH)
        caption.addnext(end)
        for block in blocks:
            markup.put_before(end, self._styles.applied(block))
        end.getparent().remove(end)
        return blocks

    def _remove(self, blocks: list[Element]) -> None:
        self.replaced.update(pictures_of(blocks))
        for block in blocks:
            if not find(block, f"self::*[{_IS_ANCHOR}]"):  # a bookmark between paragraphs has been moved
                block.clear()  # lxml is slow to remove a large element
                block.getparent().remove(block)

    def _entitle(self, slot: ExhibitSlot, title: str) -> str:
        """Make the mark's paragraph a caption. Returns what stands between its number and its title."""
        element = slot.blocks[0]
        label, separator, style = self._captions[type(slot.new[0].exhibit).__name__].add(element)
        [made] = markup.elements(paragraph("Caption", "", KEEP))
        if style:
            made.style = style
        else:
            self._styles.applied(made)
        made.pPr.extend(find(element, "w:pPr/w:pageBreakBefore | w:pPr/w:sectPr"))
        element[:] = [made.pPr, *(each for each in element if each.tag != qn("w:pPr"))]
        xml = label + run(separator) + run(title)
        replace_text(element, 0, len(Paragraph(element).text), xml, formatted=False)
        return separator

    def _xml(self, slot: ExhibitSlot, separator: str, setting: Setting) -> str:
        """The XML of all that stands below the caption. A continuation refers to the caption's number."""
        caption = slot.blocks[0]
        self._bookmark(caption, bookmark_stem(slot.mark), around=False)
        text, number = _numbered(caption)
        xml = ""
        for piece in slot.new:
            title = piece.exhibit.title
            if xml:
                target = self._bookmark(caption, LABEL, around=True)
                label = field(rf"REF {target} \h", text.text[: number.end])
                xml += paragraph("Caption", label + run(separator + title), KEEP)
            xml += exhibit_xml(piece.in_report, title, setting)
        return xml

    def _bookmark(self, caption: Element, stem: str, around: bool) -> str:
        """The name of the caption's bookmark that starts so. A new one is around its label, or just after that."""
        for name in find(caption, BOOKMARK_NAMES):
            if re.fullmatch(rf"{stem}\d+", name):  # LibreOffice adds words to a copy's name
                return str(name)
        n = next(n for n in self._numbers if f"{stem}{n}" not in self._taken and str(n) not in self._taken)
        start, end = markup.elements(
            f'<w:bookmarkStart w:id="{n}" w:name="{stem}{n}"/><w:bookmarkEnd w:id="{n}"/>'
        )
        text, number = _numbered(caption)
        run_of(number.last).addnext(end)
        end.addprevious(start)
        if around:
            run_of(text.node_at(0)).addprevious(start)
        return f"{stem}{n}"

    @cached_property
    def _taken(self) -> set[str]:
        roots = [self._package.body, *(root for _, root in self._package.stories)]
        paths = ".//@w:id", BOOKMARK_NAMES  # their union would take quadratic time
        return {each for root in roots for path in paths for each in find(root, path)}


def _numbered(caption: Element) -> tuple[Paragraph, Field]:
    number = number_field(text := Paragraph(caption))
    assert number
    return text, number


def _retitle(caption: Element, separator: str, title: str) -> None:
    """Change a caption's title. Its label and bookmarks stay, so that cross-references keep their target."""
    text, number = _numbered(caption)
    assert number.end is not None
    old, start, new = text.text[number.end :], number.end, separator + title
    if old.startswith(separator) and old != separator:
        old, start, new = old[len(separator) :], start + len(separator), title
    if old and old != new:
        replace_text(caption, start, len(text.text), run(new))
    elif not old:
        run_of(number.last).addnext(*markup.elements(run(new)))


def _keep_anchors(old: list[Element], new: list[Element], caption: Element) -> list[str]:
    """Move comments, bookmarks, footnotes and page breaks to the same cell or line, or else to the caption.

    Returns a remark on each paragraph whose comment or footnote went to the caption.
    """
    anchors = [each for block in old for each in find(block, f"descendant-or-self::*[{_IS_ANCHOR}]")]
    anchors += [each for source_line in old[-1:] for each in find(source_line, ".//w:br[@w:type = 'page']")]
    if not anchors:
        return []
    after = _addresses(new)
    homes = {paragraph: after[address] for address, paragraph in _addresses(old).items() if address in after}
    homes[old[-1]] = new[-1]
    order = {each: i for i, each in enumerate(chain.from_iterable(block.iter(PARAGRAPH) for block in new))}
    starts: dict[tuple[str, str], Element] = {}
    remarks = []
    for anchor in anchors:
        [paragraph] = find(anchor, "ancestor::w:p[1]") or find(anchor, "following::w:p[1]")
        home = homes.get(paragraph, caption)
        if home is caption and anchor.tag.endswith("Reference"):
            words = text_of((find(paragraph, "ancestor::w:tr[1]") or [paragraph])[0].iter(PARAGRAPH))
            remarks.append(f'  Your comment or footnote on "{words[:60]}" is now on the caption.')
        pair = anchor.tag.removesuffix("Start").removesuffix("End"), anchor.get(qn("w:id"))
        if anchor.tag.endswith("Start"):
            starts[pair] = anchor
        elif pair in starts and order.get(starts[pair].getparent(), -1) > order.get(home, -1):
            _attach(starts[pair], home, caption)  # a range must not end before it starts
        _attach(anchor, home, caption)
    return remarks


def _attach(anchor: Element, home: Element, caption: Element) -> None:
    if anchor.tag.endswith("Start") and home is not caption:
        home.pPr.addnext(anchor)
    else:
        home.append(run_of(anchor))


def _addresses(blocks: list[Element]) -> dict[tuple[object, ...], Element]:
    """An exhibit's paragraphs by what they are about: a cell's row and column, or a line's own words.

    A row is known by all its cells of text. Paragraphs that share an address are left out.
    """
    found: dict[tuple[object, ...], list[Element]] = defaultdict(list)
    piece = 0
    for block in blocks:
        if block.tag == TABLE or pictures_of([block]):
            piece += 1
        if block.tag == PARAGRAPH:
            found[piece, title_of(block)].append(block)
        for row in labelled_rows(block):
            texts = [text_of(find(cell, _TEXT_COLUMN)) for cell in list(row.cells.values())[1:]]
            for column, cell in row.cells.items():
                found[piece, row.label, column, *filter(None, texts)] += cell.iter(PARAGRAPH)
    return {address: paragraphs[0] for address, paragraphs in found.items() if len(paragraphs) == 1}


def _keep_alt_text(old: list[Element], new: list[Element], titles: set[str]) -> list[str]:
    """Give the new tables and pictures the writer's alt text. Ours is one of the `titles`. Returns remarks."""
    remarks, titles = [], titles | {title[:LONGEST_ALT_TEXT] for title in titles}
    before, after = ([each for block in blocks for each in find(block, _DESCRIBED)] for blocks in (old, new))
    for was, now in zip(before, after, strict=False):
        for value in find(was, _ALT_TEXT):
            if value in titles or was.tag != now.tag:
                continue
            remarks.append(f'  Your alt text stays. Is it still true? "{value}"')
            if was.tag == PICTURE:
                now.set(value.attrname, value)
            else:  # Word wants the title before the description, and ours is last
                now[:] = [each for each in now if each.tag != value.getparent().tag]
                now.append(value.getparent())
    return remarks
