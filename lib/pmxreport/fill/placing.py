"""Put numbers and exhibits into their places. What a writer has attached to the old ones stays."""

from functools import cached_property
from itertools import count

from docx.oxml.ns import qn

from pmxreport.document import columns
from pmxreport.document.blocks import Table
from pmxreport.export.word import markup
from pmxreport.export.word.exhibits import Drawn, Setting, exhibit_xml
from pmxreport.export.word.markup import KEEP, Element, field, find, paragraph, quoted, run
from pmxreport.fill import sections
from pmxreport.fill.captions import SEQUENCES, Captions, number_field
from pmxreport.fill.filled import LABEL, Record, bookmark_stem, drawings_of, fingerprint, pictures_of
from pmxreport.fill.paragraphs import PARAGRAPH, Paragraph, replace_text, run_of, set_result
from pmxreport.fill.report import digest
from pmxreport.fill.survey import ExhibitSlot, NumberSlot, Survey

_ANCHORS = (
    "descendant-or-self::*[self::w:bookmarkStart or self::w:bookmarkEnd or self::w:commentRangeStart "
    "or self::w:commentRangeEnd or self::w:permStart or self::w:permEnd or self::w:commentReference "
    "or self::w:footnoteReference or self::w:endnoteReference]"
)


def place_numbers(slots: list[NumberSlot]) -> None:
    """From the end of each paragraph, so that the places before stay where they were found."""
    for slot in sorted(slots, key=lambda slot: (slot.start, slot.end), reverse=True):
        code = Record(slot.mark, slot.new).code
        if slot.record is None:
            replace_text(slot.paragraph, slot.start, slot.end, field(quoted(code), slot.new))
        else:
            own = Paragraph(slot.paragraph).fields[slot.field]
            own.set_code(code)
            if slot.old != slot.new:
                set_result(slot.paragraph, own, slot.new)


class Placer:
    """Writes exhibits into one document, from the top down."""

    def __init__(self, survey: Survey, pngs: Drawn) -> None:
        self._package, self._styles, self._outline = survey.package, survey.styles, survey.outline
        self._captions = {kind: Captions(kind, self._package.body, self._outline) for kind in SEQUENCES}
        self._pngs = pngs
        self._replaced: set[str] = set()

    def place(self, slot: ExhibitSlot) -> list[Element]:
        """Returns the exhibit's paragraphs and tables. The paragraph of its mark or caption stays, as its caption."""
        caption, old = slot.paragraph, slot.old.blocks[1:] if slot.old else []
        title, scale = slot.new[0].exhibit.title, self._styles.scale
        breaks = [each for block in [caption, *old] for each in find(block, "w:pPr/w:sectPr")]
        if slot.old:
            separator = slot.old.record.separator
            _retitle(caption, separator, title)
        else:
            separator = self._entitle(slot, title)
        section = breaks[-1] if breaks else self._outline.section(caption)
        width = sections.room_at(caption, section)[0] / scale
        tables = [piece.exhibit for piece in slot.new if isinstance(piece.exhibit, Table)]
        turned = sections.can_turn(caption, section) and not all(
            columns.fits(table, width) for table in tables
        )
        setting = Setting(sections.room_at(caption, section, turned), scale, self._pngs, self._package.embed)
        new = markup.elements(self._xml(slot, separator, setting))
        caption.addnext(end := caption.makeelement(PARAGRAPH))
        for block in new:
            markup.put_before(end, self._styles.applied(block))
        end.getparent().remove(end)
        self._replaced.update(pictures_of(old))
        _carry_over(old, new, caption, breaks)
        blocks = [caption, *new]
        record = Record(
            slot.mark, fingerprint(blocks), digest(slot.new), separator, drawings_of(blocks, self._package)
        )
        source = Paragraph(new[-1]).text
        replace_text(new[-1], 0, len(source), field(quoted(record.code), source))
        if turned:
            sections.turn(caption, new[-1], section, self._outline)
        return blocks

    def finish(self) -> None:
        self._package.drop(self._replaced)

    def _entitle(self, slot: ExhibitSlot, title: str) -> str:
        """Make the mark's paragraph a caption. Returns what stands between its number and its title."""
        element, placed = slot.paragraph, slot.new[0]
        label = self._captions[type(placed.exhibit).__name__].add(element)
        [made] = markup.elements(paragraph("Caption", "", KEEP))
        if label.style:
            made.style = label.style
        else:
            self._styles.applied(made)
        made.pPr.extend(find(element, "w:pPr/w:pageBreakBefore | w:pPr/w:sectPr"))
        element[:] = [made.pPr, *(each for each in element if each.tag != qn("w:pPr"))]
        xml = label.xml + run(label.separator) + run(title)
        replace_text(element, 0, len(Paragraph(element).text), xml, formatted=False)
        return label.separator

    def _xml(self, slot: ExhibitSlot, separator: str, setting: Setting) -> str:
        """All below the caption. A continuation's own caption refers to the first one's number."""
        self._bookmark(slot.paragraph, bookmark_stem(slot.mark), around=False)
        caption = Paragraph(slot.paragraph)
        number = number_field(caption)
        assert number
        xml = ""
        for piece in slot.new:
            title = piece.exhibit.title
            if xml:
                target = self._bookmark(slot.paragraph, LABEL, around=True)
                label = field(rf"REF {target} \h", caption.text[: number.end])
                xml += paragraph("Caption", label + run(separator + title), KEEP)
            xml += exhibit_xml(piece.in_report, title, setting)
        return xml

    def _bookmark(self, caption: Element, stem: str, around: bool) -> str:
        """The name of the caption's bookmark that starts so. A new one is around its label, or just after that."""
        for name in find(caption, ".//w:bookmarkStart/@w:name"):
            if name.startswith(stem):
                return str(name)
        n = next(n for n in self._numbers if f"{stem}{n}" not in self._taken and str(n) not in self._taken)
        start, end = markup.elements(
            f'<w:bookmarkStart w:id="{n}" w:name="{stem}{n}"/><w:bookmarkEnd w:id="{n}"/>'
        )
        text = Paragraph(caption)
        number = number_field(text)
        assert number
        run_of(number.last).addnext(end)
        (run_of(text.node_at(0)) if around else end).addprevious(start)
        return f"{stem}{n}"

    @cached_property
    def _taken(self) -> set[str]:
        roots = [self._package.body, *(root for _, root in self._package.stories)]
        paths = ".//@w:id", ".//w:bookmarkStart/@w:name"  # their union would take quadratic time
        return {each for root in roots for path in paths for each in find(root, path)}

    @cached_property
    def _numbers(self) -> "count[int]":
        return count(100_000)


def _retitle(caption: Element, separator: str, title: str) -> None:
    """The label and the bookmarks around it stay, so cross-references and lists of tables keep their target."""
    text = Paragraph(caption)
    number = number_field(text)
    assert number and number.end is not None
    old, start, new = text.text[number.end :], number.end, separator + title
    if old.startswith(separator) and old != separator:
        old, start, new = old[len(separator) :], start + len(separator), title
    if old and old != new:
        replace_text(caption, start, len(text.text), run(new))
    elif not old:
        run_of(number.last).addnext(*markup.elements(run(new)))


def _carry_over(old: list[Element], new: list[Element], caption: Element, breaks: list[Element]) -> None:
    """Remove the old blocks, but not the comments, bookmarks, footnotes and breaks in them.

    Each goes to the same paragraph of the new exhibit, or to the caption if its paragraphs are not as many.
    """
    before, after = ([each for block in blocks for each in block.iter(PARAGRAPH)] for blocks in (old, new))
    homes = dict(zip(before, after, strict=True)) if len(before) == len(after) else {}
    homes |= dict.fromkeys(old[-1:], new[-1])
    anchors = [each for block in old for each in find(block, _ANCHORS)]
    for anchor in anchors + [each for last in old[-1:] for each in find(last, ".//w:br[@w:type = 'page']")]:
        own = next(iter(find(anchor, "ancestor::w:p[1]") or find(anchor, "following::w:p[1]")), None)
        home: Element = homes.get(own, caption)
        if anchor.tag.endswith("Start") and home is not caption:
            find(home, "w:pPr")[0].addnext(anchor)
        else:
            home.append(run_of(anchor))
    if breaks:
        new[-1].set_sectPr(breaks[-1])
    for block in old:
        if block.getparent() is caption.getparent():
            block.clear()  # lxml is slow to remove a large element
            block.getparent().remove(block)
