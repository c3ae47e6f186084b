"""What a report meets on its way to and from Windows."""

import base64
import io
import shutil
import struct
import subprocess

import pytest
from PIL import Image

from pmxreport.compare.stored import drawn_alike
from pmxreport.folder.staging import descriptor_to_set
from pmxreport.start.folder import init
from support import command, write


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
@pytest.mark.parametrize("own_rules", [None, "* text=auto\n"])
def test_a_clone_that_converts_line_ends_still_verifies(tmp_path, own_rules):
    study = tmp_path / "study"
    if own_rules:
        write(study, ".gitattributes", own_rules)
    init(study, [])
    (study / "params/excel.csv").write_bytes(b"DV,PRED\r\n10,11\r\n10,8\r\n")
    keys = (
        "notebook: diagnostics\ndata: excel.csv\nobservation: DV\npredictions: [PRED]\nexhibits: [errors]\n"
    )
    write(study, "params/small.yml", keys)
    assert command("build", "params/small.yml", "--formats=html", cwd=study).returncode == 0
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Study"], ["clone", ".", "../clone"]):
        subprocess.run([*git, *arguments], cwd=study, check=True, capture_output=True)
    done = command("verify", "reports/small", cwd=tmp_path / "clone")
    assert done.returncode == 0, done.stdout
    assert not own_rules or (study / ".gitattributes").read_text(encoding="utf-8") == own_rules


def svg(name="m1", x="0", label="0.00001", colour="red", compression=1):
    Image.new("RGBA", (40, 30), colour).save(png := io.BytesIO(), "png", compress_level=compression)
    return (
        f'<svg><path id="{name}" d="M {x} 2.12132 L 3 4"/><use xlink:href="#{name}" x="1"/><text>{label}</text>'
        f'<image xlink:href="data:image/png;base64,\n{base64.b64encode(png.getvalue()).decode()}"/></svg>'
    )


def test_figures_are_alike_whatever_their_ids_compression_and_sign_of_zero():
    assert drawn_alike(svg(), svg(name="m2", x="-0", compression=9))
    assert drawn_alike(svg(), svg(x="0.000001"))


def test_a_coordinate_may_move_by_a_ten_thousandth_of_a_point():
    assert drawn_alike(svg(), svg(x="0.00009")) and not drawn_alike(svg(), svg(x="0.00011"))


@pytest.mark.parametrize("change", [{"x": "0.01"}, {"label": "0.00002"}, {"colour": "#fe0000"}])
def test_a_moved_line_another_label_or_another_pixel_is_a_difference(change):
    assert not drawn_alike(svg(), svg(**change))


@pytest.mark.parametrize(
    ("control", "flags", "to_set"),
    [
        (0x8404, [0x13, 0x13], None),
        (0x8404, [0x13, 0x03], 0x8504),
        (0x9404, [], 0x9504),
        (0x8004, [0x03], 0x8004),
    ],
)
def test_an_access_list_is_copied_unless_it_is_all_inherited(control, flags, to_set):
    # Laid out as in MS-DTYP 2.4.4.2, 2.4.5 and 2.4.6. Each entry allows everything to Everyone (S-1-1-0).
    everyone = bytes.fromhex("010100000000000100000000")
    entries = b"".join(struct.pack("<BBHI", 0, flag, 20, 0x1F01FF) + everyone for flag in flags)
    access_list = struct.pack("<BBHHH", 2, 0, 8 + len(entries), len(flags), 0) + entries
    old, new = (
        struct.pack("<BBHIIII", 1, 0, bits or 0, 0, 0, 0, 20) + access_list for bits in (control, to_set)
    )
    assert descriptor_to_set(old) == (new if to_set else None)
