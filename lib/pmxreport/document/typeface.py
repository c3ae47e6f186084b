"""The typeface of tables and figures. It has Arial's widths, so either can stand in for the other."""

from functools import cache, lru_cache
from pathlib import Path
from unicodedata import east_asian_width

from PIL import ImageFont

FAMILY = "Liberation Sans"
FOLDER = Path(__file__).parent / "fonts"
"""Also holds DejaVu Sans, for the symbols and scripts that the family lacks."""
FILES = sorted(FOLDER.glob("Liberation*.ttf"))


@lru_cache(20_000)
def ems(text: str, bold: bool = False) -> float:
    """The width of a text in em: exact where the family has its characters, and else a generous guess.

    >>> ems("−1.5")
    1.974
    """
    return sum(_advance(character, bold) for character in text) / 1000


@cache
def _advance(character: str, bold: bool) -> float:
    """The width of a character, in thousandths of an em."""
    if east_asian_width(character) in "WF":
        return 1000
    return _font(bold).getlength(character)


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    file = FOLDER / ("LiberationSans-Bold.ttf" if bold else "LiberationSans-Regular.ttf")
    return ImageFont.truetype(file, 1000, layout_engine=ImageFont.Layout.BASIC)
