"""Damaged files give a result or a refusal, and nothing else. PMXREPORT_FUZZ multiplies the rounds."""

import gzip
import os
import random

import pytest

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.data.measurements import read_measurements
from pmxreport.faults import Refusal

ROUNDS = 250 * int(os.environ.get("PMXREPORT_FUZZ", "1"))
CSV = 'C,ID,TIME,MDV,WT,SEX,DV,PRED\n.,1,0,1,70,F,.,0\n.,1,1.5,0,70,F,9.5,8\nC,2,1,0,81,"M",4,5\n.,2,2,0,81,"M",6,5\n'
SDTAB = (
    "TABLE NO.  1\n ID TIME WT SEX DV PRED RES\n"
    "  1.0000E+00  0.0000E+00  7.0000E+01  0.0000E+00  0.0000E+00  0.0000E+00  0.0000E+00\n"
    "  1.0000E+00  1.5000E+00  7.0000E+01  0.0000E+00  9.5000E+00  8.0000E+00  1.5000E+00\n"
    "  2.0000E+00  2.0000E+00  8.1000E+01  1.0000E+00  6.0000E+00  5.0000E+00  1.0000E+00\n"
)
YAML = """data: sdtab
join: [{file: study.csv, by: {ID: ID, TIME: TIME}, take: [MDV, DV]}]
missing: [-99]
where: WT > 60 and not (SEX in [2, 3] or `TIME` / 2 >= 24)
subject: ID
time: &time TIME
observation: DV
lloq: 0.5
unit: "mg/L"
predictions: {PRED: Population}
subgroups:
  - SEX
  - {column: *time, cuts: [1, 2], closed: right, labels: [a, b, c], reference: b}
"""
SPLINTERS = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'.#@*-+0\0\xff[]{}:&!\\`()<=~"),
    *(b"TABLE NO.  2\n", b"NaN", b"inf", b"1e999", b"-99", b"*****", b"1.0-100", b"DV", b"ID", b"Total"),
    *(
        b"\xef\xbb\xbf",
        b"\xc2\xa0",
        b"\xc2\xb2",
        b"null",
        b"true",
        b"<<: ",
        b"- ",
        b"block: 2\n",
        b"columns: [A]\n",
    ),
]


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12, 80])
        source = rng.randrange(len(content) + 1)
        content = (
            content[:start]
            + rng.choice([b"", rng.choice(SPLINTERS), rng.choice(SPLINTERS), content[source : source + 40]])
            + content[end:]
        )
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sdtab", SDTAB.encode()),
        ("sdtab", SDTAB.partition("\n")[2].encode()),
        ("study.csv", CSV.encode()),
        ("study.csv", CSV.replace(",", " ").replace('"', "").encode()),
        ("study.csv", CSV.replace(",", ";").replace(".5", ",5").encode()),
        ("study.csv", gzip.compress(CSV.encode(), mtime=0)),
        ("params.yml", YAML.encode()),
    ],
    ids=["NONMEM", "NOTITLE", "commas", "spaces", "semicolons", "gzip", "parameters"],
)
def test_damaged_file_gives_a_result_or_a_refusal(name, content, save):
    save("sdtab", SDTAB)
    save("study.csv", CSV)
    path, rng, refused = save("params.yml", YAML), random.Random(content), 0
    for attempt in range(ROUNDS):
        changed = damaged(content, rng) if attempt else content
        save(name, changed)
        try:
            records = read_measurements(Diagnostics.from_file(path))
        except Refusal:
            assert attempt, "the undamaged files must be read"
            refused += 1
        except Exception as error:
            error.add_note(repr(changed))
            raise
        else:
            kept = sum(endpoint.rows.size for endpoint in records.endpoints)
            assert records.non_observation + records.filtered + kept == len(records.table), changed
    assert refused > ROUNDS / 10
