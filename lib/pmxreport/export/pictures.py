"""Users' images and plots, each wrapped as an SVG so that writers have one kind of picture."""

import base64
import io
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pmxreport.document.blocks import InputFile
from pmxreport.document.layout import TEXT_WIDTH
from pmxreport.export.parts import Picture
from pmxreport.faults import Fault
from pmxreport.hashes import sha256

SVG = "image/svg+xml"
TYPES = (SVG, "image/png", "image/jpeg", "image/gif")
MOST_HEIGHT = 8  # inches


def from_bundle(bundle: dict[str, Any], description: str) -> Picture | None:
    """The image in a cell's output or attachment, if it has one."""
    for kind in TYPES:
        if kind in bundle:
            content = bundle[kind]
            is_text = content.lstrip().startswith("<")
            return _picture(
                content.encode() if is_text else base64.b64decode(content), kind == SVG, description
            )
    return None


def from_link(
    target: str, description: str, folder: str, attachments: dict[str, Any], origin: str
) -> Picture:
    """The image that Markdown points to: an attachment, a data URL or a file beside the notebook."""
    try:
        if target.startswith("attachment:"):
            picture = from_bundle(attachments[unquote(target.removeprefix("attachment:"))], description)
        elif inline := re.fullmatch(r"data:([^;]+);base64,(.*)", target, re.DOTALL):
            picture = from_bundle({inline[1]: inline[2]}, description)
        else:
            path = Path(folder, unquote(target))
            content = path.read_bytes()
            picture = _picture(content, path.suffix.lower() == ".svg", description)
            picture.file = InputFile(path.as_posix(), sha256(content))
    except (OSError, KeyError, ValueError):
        picture = None
    if picture is None:
        raise Fault(
            f"{origin}: the image {target[:100]} cannot be read. Nothing is fetched from the network.",
            "Give the path of a PNG, JPEG, TIFF or SVG file from the notebook's folder, or paste the image into the cell.",
        )
    return picture


def _picture(content: bytes, is_svg: bool, description: str) -> Picture:
    if is_svg:
        svg = content.decode()
        tag = re.search(r"<svg[^>]*>", svg)
        sizes = re.findall(r'\s(width|height)="([\d.]+)(pt|px|)"', tag[0] if tag else "")
        inches = {name: float(size) / (72 if unit == "pt" else 96) for name, size, unit in sizes}
        width, height = inches.get("width", TEXT_WIDTH), inches.get("height", 1)
    else:
        data, across, down, dpi = _raster(content)
        width, height = across / dpi, down / dpi
        size = f'width="{across}" height="{down}"'
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {across} {down}">'
            f'<image {size} href="{data}"/></svg>'
        )
    return Picture(svg, round(width * min(1, TEXT_WIDTH / width, MOST_HEIGHT / height), 3), description)


def _raster(content: bytes) -> tuple[str, int, int, float]:
    """A data URL that every format shows alike, with the pixels across and down, and to the inch."""
    from PIL import ExifTags, Image, ImageOps

    opened = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"))
    kind, dpi = opened.get_format_mimetype(), max(72, float(opened.info.get("dpi", [96])[0]))
    turned = opened.getexif().get(ExifTags.Base.Orientation, 1) != 1
    image = ImageOps.exif_transpose(opened)
    if kind not in TYPES or image.mode == "CMYK" or turned:
        file = io.BytesIO()
        # A colour profile for print does not describe the converted pixels.
        image.convert("RGBA").save(file, "png", icc_profile=None)
        kind, content = "image/png", file.getvalue()
    return f"data:{kind};base64,{base64.b64encode(content).decode()}", *image.size, dpi
