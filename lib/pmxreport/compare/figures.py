"""Whether two figures show the same.

Their bytes depend on the machine: image libraries compress the same pixels differently, a coordinate may be
written as 0 or -0, and matplotlib makes its ids from both.
"""

import base64
import io
import math
import re
from collections.abc import Iterator
from itertools import zip_longest

TOLERANCE = 1e-4  # of a point
_PNG = re.compile(r'data:image/png;base64,([^"]*)')
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def drawn_alike(old: str, new: str) -> bool:
    """Of two SVG texts: the same words, shapes and pixels."""
    if old == new:
        return True
    for was, now in zip_longest(_marks(old), _marks(new)):
        if isinstance(was, float) and isinstance(now, float):
            if not math.isclose(was, now, abs_tol=TOLERANCE):
                return False
        elif was != now:
            return False
    return _pixels(old) == _pixels(new)


def _marks(svg: str) -> Iterator[str | float]:
    """The markup in pieces, with each id replaced by its rank. Coordinates are numbers, and labels stay text."""
    ranks = {name: rank for rank, name in enumerate(re.findall(r'\sid="([^"]+)"', svg))}
    svg = re.sub(r'(?:(?<=\sid=")|(?<=#))[\w.-]+', lambda id: str(ranks.get(id[0], id[0])), _PNG.sub("", svg))
    for i, piece in enumerate(re.split(r'\s(?:d|x|y|transform)="([^"]*)"', svg)):
        parts = _NUMBER.split(piece) if i % 2 else [piece]
        yield from (float(part) if j % 2 else part for j, part in enumerate(parts))


def _pixels(svg: str) -> list[tuple[tuple[int, int], bytes]]:
    from PIL import Image

    images = (Image.open(io.BytesIO(base64.b64decode(text))) for text in _PNG.findall(svg))
    return [(image.size, image.convert("RGBA").tobytes()) for image in images]
