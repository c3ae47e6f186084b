"""Captions in the document's own manner: its style, its word for a table, and its way of numbering."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from pmxreport.export.word.markup import Element, field, find, quoted, run
from pmxreport.fill.outline import Outline
from pmxreport.fill.paragraphs import Field, Paragraph

SEQUENCES = {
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
    separator: str
    style: str


@dataclass(frozen=True)
class _Caption:
    paragraph: Paragraph
    number: Field

    @property
    def is_model(self) -> bool:
        """Not one that restarts or hides the number, or stands in the middle of a sentence."""
        return self.number.start <= _LONGEST_LABEL and not re.search(r"\\[rh]\b", self.number.code)

    def label(self, number: int, chapters_later: int) -> Label:
        """This caption's label, with another number and for a later chapter."""
        paragraph, xml, place = self.paragraph, "", 0
        for each in paragraph.fields[: paragraph.fields.index(self.number) + 1]:
            is_numbering = each.code.upper().startswith(("SEQ", "STYLEREF"))
            if each.start < place or each.end is None or not is_numbering:
                continue
            shown = paragraph.result(each)
            if each is self.number:
                shown = str(number)
            elif shown.isdecimal():  # the chapter's number
                shown = str(int(shown) + chapters_later)
            xml += run(paragraph.text[place : each.start]) + field(quoted(each.code), shown)
            place = each.end
        separator = re.match(r"[\s.:：–—-]+", paragraph.text[place:])
        style = find(paragraph.element, "string(w:pPr/w:pStyle/@w:val)")
        return Label(xml, separator[0] if separator else ". ", style)


class Captions:
    """The captions of one kind that a document had before it was filled, and those added from the top down."""

    def __init__(self, kind: str, body: Element, outline: Outline) -> None:
        self._kind, self._outline = kind, outline
        self._paragraphs: list[Element] = []
        self._models: list[_Caption] = []
        path = ".//w:p[.//w:instrText or .//w:fldSimple][not(ancestor::*[local-name() = 'Fallback'])]"
        for paragraph in map(Paragraph, find(body, path)):
            number = number_field(paragraph)
            if number and number.code.split()[1].casefold() in SEQUENCES[kind].split():
                self._paragraphs.append(paragraph.element)
                if (caption := _Caption(paragraph, number)).is_model:
                    self._models.append(caption)

    def add(self, element: Element) -> Label:
        """The label of a caption in this paragraph, modelled on the nearest one above, or else below."""
        outline, position = self._outline, self._outline.position(element)
        before = bisect_left(self._paragraphs, position, key=outline.position)
        self._paragraphs.insert(before, element)
        if not self._models:
            kind, number = self._kind, str(before + 1)
            return Label(run(f"{kind} ") + field(rf"SEQ {kind} \* ARABIC", number), ". ", "")
        above = bisect_left(self._models, position, key=lambda each: outline.position(each.paragraph.element))
        model = self._models[max(above - 1, 0)]
        if r"\s" in model.number.code:  # the numbers start again in each chapter
            before -= bisect_left(self._paragraphs, outline.chapter(element), key=outline.chapter)
        return model.label(before + 1, outline.chapter(element) - outline.chapter(model.paragraph.element))
