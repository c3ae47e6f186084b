"""A matplotlib backend that writes the usual SVG, but stores points of one colour as a picture with a palette.

That takes a tenth of the time of full colour and half its bytes, and scatter plots are most of a report's figures.
"""

# mypy: allow-untyped-calls

import base64
import codecs
import io
from typing import Any

import numpy as np
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from PIL import Image

_UNDATED = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_ROUNDING = 4
"""Of 255: how far the blending of points moves a pixel from their colour, as it is seen on the page."""


def in_one_colour(picture: Image.Image) -> bytes | None:
    """The picture as a PNG file whose pixels differ only in opacity, or None if it has several colours."""
    counted = picture.getcolors(5000)
    if counted is None:
        return None
    colours = np.array([colour for _, colour in counted])
    hues, opacities = colours[:, :3], colours[:, 3:] / 255
    hue = hues[opacities.argmax()]
    if (np.abs(hues - hue) * opacities).max() > _ROUNDING:
        return None
    indexed, file = picture.getchannel("A"), io.BytesIO()
    indexed.putpalette(256 * hue.tolist())
    indexed.save(file, "png", transparency=bytes(range(256)), compress_level=1)
    return file.getvalue()


class _Renderer(RendererSVG):
    def draw_image(self, gc: Any, x: float, y: float, im: Any, transform: Any = None) -> None:
        is_plain = transform is None and gc.get_clip_rectangle() is None and im.size
        if not is_plain or not (png := in_one_colour(Image.fromarray(im[::-1]))):
            super().draw_image(gc, x, y, im, transform)
            return
        height, width = 72 * np.array(im.shape[:2]) / self.image_dpi
        place = {"x": x, "y": self.height - y - height, "width": width, "height": height}
        attributes = {name: f"{length:.3f}" for name, length in place.items()}
        attributes["xlink:href"] = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        self.writer.element("image", attrib=attributes)


class FigureCanvas(FigureCanvasSVG):
    """Writes a figure to a binary file, with the same bytes on every run."""

    def print_svg(self, filename: Any, *, bbox_inches_restore: Any = None, **_: Any) -> None:
        dpi, (width, height) = self.figure.dpi, self.figure.get_size_inches()
        self.figure.dpi = 72  # SVG is measured in points
        text = codecs.getwriter("utf-8")(filename)
        vector = _Renderer(72 * width, 72 * height, text, image_dpi=dpi, metadata=_UNDATED)
        mixed: Any = MixedModeRenderer(self.figure, width, height, dpi, vector, None, bbox_inches_restore)
        self.figure.draw(mixed)
        vector.finalize()
