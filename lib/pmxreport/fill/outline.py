"""Where a paragraph stands among a document's headings."""

from pmxreport.export.word.markup import Element, find
from pmxreport.export.word.styles import Styles
from pmxreport.fill.paragraphs import PARAGRAPH, text_of

_LEVEL = "w:pPr/w:outlineLvl/@w:val"


class Outline:
    """The body's paragraphs as they stood when this was made."""

    def __init__(self, body: Element, styles: Styles) -> None:
        self._styles, self._levels = styles, dict[str, str | None]()
        self._places: dict[Element, tuple[int, int, Element]] = {}
        chapter, heading = 0, None
        for i, paragraph in enumerate(body.iter(PARAGRAPH)):
            if (level := self.level(paragraph)) is not None:
                chapter, heading = chapter + (level == 1), paragraph
            self._places[paragraph] = i, chapter, heading

    def level(self, paragraph: Element) -> int | None:
        """Of a heading, from 1."""
        style = find(paragraph, "string(w:pPr/w:pStyle/@w:val)")
        if style not in self._levels:
            self._levels[style] = self._styles.setting(style, _LEVEL)
        level = find(paragraph, f"string({_LEVEL})") or self._levels[style]
        return int(level) + 1 if level in list("012345678") else None

    def precedes(self, one: Element, other: Element) -> bool:
        return self._places[one][0] < self._places[other][0]

    def chapter(self, paragraph: Element) -> int:
        return self._places[paragraph][1]

    def place(self, paragraph: Element) -> str:
        """In words, for messages."""
        heading = self._places[paragraph][2]
        return "Before the first heading" if heading is None else f'Under "{text_of([heading])}"'
