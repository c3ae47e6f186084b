"""Where a paragraph stands among a document's headings."""

from dataclasses import dataclass

from pmxreport.export.word.markup import Element, find
from pmxreport.export.word.styles import Styles
from pmxreport.fill.paragraphs import PARAGRAPH, SECTION, text_of

_LEVEL = "w:pPr/w:outlineLvl/@w:val"


@dataclass
class _Place:
    position: int
    chapter: int
    heading: Element
    section: Element = None


class Outline:
    """The body's paragraphs as they stood when this was made."""

    def __init__(self, body: Element, styles: Styles) -> None:
        self._styles = styles
        self._levels: dict[str, str | None] = {}
        self._places: dict[Element, _Place] = {}
        chapter, heading = 0, None
        in_section: list[_Place] = []
        for position, element in enumerate(body.iter(PARAGRAPH, SECTION)):
            if element.tag == SECTION:  # a section's settings stand at its end
                while in_section:
                    in_section.pop().section = element
                continue
            level = self.level(element)
            if level:
                heading = element
            if level == 1:
                chapter += 1
            self._places[element] = _Place(position, chapter, heading)
            in_section.append(self._places[element])

    def level(self, paragraph: Element) -> int | None:
        """A heading's level, from 1. Other paragraphs have none."""
        style = find(paragraph, "string(w:pPr/w:pStyle/@w:val)")
        if style not in self._levels:
            self._levels[style] = self._styles.setting(style, _LEVEL)
        level = find(paragraph, f"string({_LEVEL})") or self._levels[style]
        return int(level) + 1 if level in list("012345678") else None

    def position(self, paragraph: Element) -> int:
        return self._places[paragraph].position

    def chapter(self, paragraph: Element) -> int:
        return self._places[paragraph].chapter

    def section(self, paragraph: Element) -> Element:
        return self._places[paragraph].section

    def place(self, paragraph: Element) -> str:
        """Where the paragraph stands, in words for a message."""
        heading = self._places[paragraph].heading
        if heading is None:
            return "Before the first heading"
        return f'Under "{text_of([heading])}"'
