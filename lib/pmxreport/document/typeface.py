"""The typeface of tables and figures. It has Arial's widths, so either can stand in for the other."""

from pathlib import Path

FAMILY = "Liberation Sans"
FILES = sorted((Path(__file__).parent / "fonts").glob("*.ttf"))
