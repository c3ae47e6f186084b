"""The typeface of tables and figures. It has Arial's widths, so either can stand in for the other."""

from functools import lru_cache
from pathlib import Path
from unicodedata import east_asian_width

FAMILY = "Liberation Sans"
FOLDER = Path(__file__).parent / "fonts"
"""Also holds DejaVu Sans, for the symbols and scripts that the family lacks."""
FILES = sorted(FOLDER.glob("Liberation*.ttf"))

# Advance widths in thousandths of an em.
_REGULAR = {
    **{191: "'", 222: "ijl", 260: "|", 278: " !,./:;I[\\]ft", 333: "()-`r²{}", 355: '"', 389: "*", 469: "^"},
    **{500: "Jcksvxyz", 556: "#$0123456789?L_abdeghnopqu–", 584: "+<=>~−×", 611: "FTZ", 667: "&ABEKPSVXY"},
    **{722: "CDHNRUw", 778: "GOQ", 833: "Mm", 889: "%", 944: "W", 1015: "@"},
}
_BOLD = {
    **{238: "'", 278: " ,./I\\ijl|", 333: "!()-:;[]`ft²", 389: "*r{}", 474: '"', 500: "z"},
    **{556: "#$0123456789J_aceksvxy–", 584: "+<=>^~−×", 611: "?FLTZbdghnopqu", 667: "EPSVXY"},
    **{722: "&ABCDHKNRU", 778: "GOQw", 833: "M", 889: "%m", 944: "W", 975: "@"},
}
_WIDTHS = [
    {character: width for width, group in face.items() for character in group} for face in (_REGULAR, _BOLD)
]


@lru_cache(20_000)
def ems(text: str, bold: bool = False) -> float:
    """The width of a text in em: exact for ASCII and numbers, and a generous guess for other scripts.

    >>> ems("−1.5")
    1.974
    """
    known = _WIDTHS[bold]
    return (
        sum(
            known.get(character) or (1000 if east_asian_width(character) in "WF" else 750)
            for character in text
        )
        / 1000
    )
