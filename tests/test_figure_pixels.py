"""Points are stored with a palette where they have one colour. matplotlib's own SVG is the answer."""

import base64
import io
import re

import numpy as np
import pytest
import typst
from matplotlib.figure import Figure
from PIL import Image

from pmxreport.exhibits.drawing import own_svg
from pmxreport.exhibits.scatter import points


def seen(svg):
    source = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg))"
    png = typst.compile(source, format="png", ppi=200, sys_inputs={"svg": svg})
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


@pytest.mark.parametrize(
    ("count", "odd", "mode"), [(20, False, "P"), (4000, False, "P"), (4000, True, "RGBA")]
)
def test_points_look_as_matplotlib_draws_them(count, odd, mode):
    figure, rng = Figure(figsize=(3, 2), layout="constrained"), np.random.default_rng(1)
    points(axes := figure.subplots(), rng.exponential(size=count), rng.exponential(size=count))
    if odd:  # a single point of another colour must not be lost
        points(axes, np.array([9]), np.array([9]), color="red")
    ours = own_svg(figure)[0]
    figure.savefig(usual := io.StringIO(), format="svg", dpi=200, bbox_inches="tight", pad_inches=0.04)
    assert Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]+)', ours)[1]))).mode == mode
    assert seen(ours).std() > 10 and np.abs(seen(ours) - seen(usual.getvalue())).max() <= 6
