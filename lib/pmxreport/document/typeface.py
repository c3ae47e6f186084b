"""The typeface of tables and figures. It has Arial's widths, so either can stand in for the other."""

from pathlib import Path

FAMILY = "Liberation Sans"
FOLDER = Path(__file__).parent / "fonts"
"""Also holds DejaVu Sans, for the symbols and scripts that the family lacks."""
FILES = sorted(FOLDER.glob("Liberation*.ttf"))
