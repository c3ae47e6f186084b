"""Our styles among those of a Word file. One that the file has under the same name takes the place of ours."""

from collections.abc import Iterable

from docx.oxml import parse_xml
from docx.oxml.ns import qn

from pmxreport.document import columns
from pmxreport.export.typesetter import TEMPLATES
from pmxreport.export.word.markup import Element, find

_REFERENCES = [qn(f"w:{name}") for name in ("pStyle", "rStyle", "tblStyle", "basedOn", "next")]


def our_styles() -> Element:
    return parse_xml((TEMPLATES / "word-styles.xml").read_bytes())


class Styles:
    """The styles of a file. Their ids depend on Word's language, so ours are matched by name."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._own = {style.styleId: style for style in root.style_lst}
        named = {(style.name_val or "").casefold(): style.styleId for style in root.style_lst}
        ours = our_styles().style_lst
        self._lacking = {style.styleId: style for style in ours if style.name_val.casefold() not in named}
        self._ids = {
            style.styleId: named.get(style.name_val.casefold())
            or style.styleId + ("Pmx" if style.styleId in self._own else "")
            for style in ours
        }

    def add(self, ours: Iterable[str] | None = None) -> None:
        """Add those of these, or of all ours, that the file lacks."""
        for name in list(self._lacking if ours is None else ours):
            if (style := self._lacking.pop(name, None)) is not None:
                style.styleId = self._ids[name]
                self._own[style.styleId] = style
                self._root.append(self.applied(style))

    def applied(self, element: Element) -> Element:
        """The element with our styles called as the file calls them, which gets those that it lacks."""
        for reference in element.iter(_REFERENCES):
            name = reference.get(qn("w:val"))
            self.add([name])
            reference.set(qn("w:val"), self._ids.get(name, name))
        return element

    def id_of(self, ours: str) -> str:
        """What the file calls one of our styles."""
        return self._ids[ours]

    def __getitem__(self, ours: str) -> Element:
        self.add([ours])
        return self._own[self._ids[ours]]

    def setting(self, style_id: str | None, path: str) -> str | None:
        """What a style of the file says at an XPath, or else the style that it is based on."""
        seen = set()
        while style_id in self._own and style_id not in seen:
            if found := find(self._own[style_id], path):
                return str(found[0])
            seen.add(style_id)
            style_id = self._own[style_id].basedOn_val
        return None

    @property
    def scale(self) -> float:
        """The size of the file's table text, over the size that columns are measured in."""
        own = self.setting(self["TableText"].styleId, "w:rPr/w:sz/@w:val")
        half_points = own or find(self._root, "string(w:docDefaults//w:sz/@w:val)")
        return (int(half_points) if half_points.isdecimal() else 22) / 2 / columns.SIZE
