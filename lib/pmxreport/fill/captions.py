"""Captions in the document's own manner: its style, its word for a table, and its way of numbering."""

import re
from dataclasses import dataclass

from pmxreport.export.word.markup import Element, field, find, quoted, run
from pmxreport.fill.outline import Outline
from pmxreport.fill.paragraphs import Field, Paragraph

_SEQUENCES = {
    "Table": "table tabelle tableau tabla tabella tabela tabel tabell taulukko таблица 表 표",
    "Figure": "figure fig. abbildung figura figuur figur ilustración kuva rysunek рисунок 図 图 그림",
}
"""What Word's languages call the two."""
_LONGEST_LABEL = 30


def number_field(paragraph: Paragraph) -> Field | None:
    """The field that numbers a caption. One that repeats the number before it does not."""
    for each in paragraph.fields:
        words = each.code.split()
        if len(words) > 1 and words[0].upper() == "SEQ" and each.end is not None:
            return each if r"\c" not in words else None
    return None


@dataclass(frozen=True)
class Label:
    """How a new caption starts."""

    xml: str
    text: str
    separator: str = ". "
    style: str | None = None


@dataclass(frozen=True)
class _Caption:
    paragraph: Paragraph
    number: Field

    @property
    def is_model(self) -> bool:
        """Not one that restarts or hides the number, or stands in the middle of a sentence."""
        return self.number.start <= _LONGEST_LABEL and not re.search(r"\\[rh]\b", self.number.code)


class Captions:
    """The captions of a document, as they were before it is filled, and those that are added from the top down."""

    def __init__(self, body: Element, outline: Outline) -> None:
        self._outline = outline
        self._own: dict[str, list[_Caption]] = {kind: [] for kind in _SEQUENCES}
        path = ".//w:p[.//w:instrText or .//w:fldSimple][not(ancestor::*[local-name() = 'Fallback'])]"
        for paragraph in map(Paragraph, find(body, path)):
            if number := number_field(paragraph):
                for kind, names in _SEQUENCES.items():
                    if number.code.split()[1].casefold() in names.split():
                        self._own[kind].append(_Caption(paragraph, number))
        self._counted = {kind: [each.paragraph.element for each in own] for kind, own in self._own.items()}

    def add(self, kind: str, element: Element) -> Label:
        """The label of a caption in this paragraph, modelled on the nearest one above, or else below."""
        outline = self._outline
        models = [each for each in self._own[kind] if each.is_model]
        above = [each for each in models if outline.precedes(each.paragraph.element, element)]
        before = [each for each in self._counted[kind] if outline.precedes(each, element)]
        self._counted[kind].append(element)
        if not models:
            number = str(len(before) + 1)
            return Label(run(f"{kind} ") + field(rf"SEQ {kind} \* ARABIC", number), f"{kind} {number}")
        model = above[-1] if above else models[0]
        paragraph = model.paragraph
        if r"\s" in model.number.code:
            before = [each for each in before if outline.chapter(each) == outline.chapter(element)]
        xml, text, place = "", "", 0
        for each in paragraph.fields[: paragraph.fields.index(model.number) + 1]:
            if (
                each.start < place
                or each.end is None
                or not each.code.upper().startswith(("SEQ", "STYLEREF"))
            ):
                continue
            shown = paragraph.result(each)
            if each is model.number:
                shown = str(len(before) + 1)
            elif shown.isdecimal():  # the chapter's number
                shown = str(int(shown) + outline.chapter(element) - outline.chapter(paragraph.element))
            words = paragraph.text[place : each.start]
            xml += run(words) + field(quoted(each.code), shown)
            text, place = text + words + shown, each.end
        separator = re.match(r"[\s.:：–—-]*", paragraph.text[place:])
        style = find(paragraph.element, "string(w:pPr/w:pStyle/@w:val)")
        return Label(xml, text, (separator and separator[0]) or ". ", style or None)
