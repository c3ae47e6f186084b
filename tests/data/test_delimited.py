import numpy as np
import pytest

from pmxreport.data.formats import files
from pmxreport.faults import Refusal

CLEAN = "ID,SITE,DV,PRED\n1,Köln,10.5,11\n1,Köln,1200,-0.25\n2,NA,8,9.125\n"
ROWS = CLEAN.splitlines()
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Excel's plain CSV": CLEAN.encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "\n".join('"' + row.replace(",", '","').replace(".", ",") + '"' for row in ROWS),
    "padding": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",Köln", ', "Köln"'),
    "title": "Study 12, final data\n\nExported,2024\n" + CLEAN,
    "padded title": "Study 12,,,\n,,,\n" + CLEAN,
    "group names": ",,Concentration,Concentration\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,,\n2") + ",,,\n\n",
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after records": ROWS[0] + "\n" + ",\n".join(ROWS[1:]) + ",\n",
    "separators after some records": f"{ROWS[0]}\n{ROWS[1]},,\n{ROWS[2]}\n{ROWS[3]},\n",
    "separators after all records": f"{ROWS[0]}\n{ROWS[1]},,,\n{ROWS[2]},, ,\n{ROWS[3]},,,,\n",
    "separators after the names": f"{ROWS[0]},,\n{ROWS[1]}\n{ROWS[2]},\n{ROWS[3]}\n",
    "tabs, and spaces in one line": CLEAN.replace(",", "\t").replace("\t1200\t", "  1200 "),
    "tabs to align": CLEAN.replace(",", "\t").replace("\t8", "\t\t8"),
    "tabs, spaces and quotes": 'ID \t SITE\tDV\tPRED\n  "1"  "Köln"\t 10.5\t11\n"1" "Köln"\t1200\t-0.25 \n'
    '"2" "NA"\t8\t9.125',
    "names again": CLEAN.replace("\n2", f"\n{ROWS[0]}\n2"),
    "lower case": CLEAN.replace(ROWS[0], ROWS[0].lower()),
    "hidden names": "@" + CLEAN,
    "hidden names and spaces": "# the ID is the subject\n# " + CLEAN.replace(",", " "),
    "comment lines": CLEAN.replace("\n2", "\n# second subject\n#2,NA,800,9\n2"),
    "commented records": "C,Study 12,,,\nC," + CLEAN.replace("\n", "\n.,", 3) + "C,3,NA,1,1\n",
    "accent stored apart": CLEAN.replace("ö", "o\u0308", 1),
    "NUL after a label": CLEAN.replace("Köln", "Köln\0", 1),
    "typographic minus": CLEAN.replace("-", "−"),
    "R's write.table": '"ID" "SITE" "DV" "PRED"\n"1" 1 "Köln" 10.5 11\n"2" 1 "Köln" 1200 -0.25\n"3" 2 "NA" 8 9.125\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_file_as_people_save_it_gives_the_clean_result(form, read, whole):
    endpoint = read(SAVED[form], subgroups=["SITE"]).endpoints[0]
    assert endpoint.numbers("DV").tolist() == [10.5, 1200, 8]
    assert endpoint.numbers("PRED").tolist() == [11, -0.25, 9.125]
    assert endpoint.subjects.tolist() == [0, 0, 1]
    assert (endpoint.groupings[0].levels, endpoint.groupings[0].codes.tolist()) == (["Köln", "NA"], [0, 0, 1])
    # The names are found as well when none is known beforehand.
    assert whole(SAVED[form]).numbers("DV").tolist() == [10.5, 1200, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1200", '"1,200"'), r'line 3, column DV: "1,200".*between thousands'),
        (SAVED["decimal commas"].replace("1200", "1.200"), r'line 3, column DV: "1.200".*between thousands'),
        (CLEAN.replace("10.5", "10,5"), r"line 2: .* has 5 values.*decimal comma"),
        (
            CLEAN.replace(".", ",").replace(",1200", ",1200,0").replace(",11\n", ",11,0\n"),
            "line 2: .* has 6 values",
        ),
        ("ID,DV,PRED,NOTE,SITE\n1,2,3,,\n1,2,5,3,,\n1,2,3,,\n", "line 3: .* has 6 values"),
        (f"{ROWS[0]}\n{ROWS[1]},\n1,Köln,1,5,3\n", "line 3: .* has 5 values"),
        ("ID\tSITE\tDV\tPRED\n" + "1\tSite 1\t2\t3\n" * 2 + "2\tSite 2\t3\n", "line 4: .* has 3 values"),
        (CLEAN.replace(",-0.25", ""), "line 3: .* has 3 values"),
        (CLEAN.replace("PRED\n", "PRED\n,,mg/L,mg/L\n"), "line 2: this looks like a row of units"),
        (CLEAN + ",Mean,406,6.6\n", 'line 5: "Mean" sums up'),
        (CLEAN + "Total,,1218.5,19.875\n", 'line 5: "Total" sums up'),
        (CLEAN.replace("-0.25", '"-0.25'), "line 3: a quote is opened and never closed"),
        (CLEAN.replace("1,Köln,10.5", '1,"Köln\nOst",10.5').replace(",8,", ",x,"), 'line 5, column DV: "x"'),
        (CLEAN.replace("Köln", "köln", 1), 'both "Köln" and "köln".*labels'),
        (ROWS[0], "no records"),
        ("", "it is empty"),
    ],
)
def test_ambiguous_file_is_refused_with_the_cause(text, message, read):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        read(text, subgroups=["SITE"])


@pytest.mark.parametrize(
    ("cells", "keys", "reference"),
    [
        (["NA", "no", "yes"], {}, "no"),
        (["N/A", "NULL", "Missing", "", "x"], {}, "x"),
        (["None", "Some"], {}, "None"),
        (["NA", "no"], {"reference": "NA"}, "NA"),
        (["NA", "SA"], {"labels": {"NA": "North America"}}, "North America"),
    ],
)
def test_level_spelt_like_a_missing_value_is_not_the_default_reference(cells, keys, reference, read):
    text = "G,ID,DV,PRED\n" + "".join(f"{cell},1,1,1\n" for cell in cells)
    grouping = read(text, subgroups=[{"column": "G", **keys}]).endpoints[0].groupings[0]
    assert grouping.levels[grouping.reference] == reference


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["010", "10", "9"], ["010", "10", "9"]),
        (["10", "9.0", "9", "NA", "-0"], ["0", "9", "10", "Missing"]),
        (["None", "NA", ".", ""], ["NA", "None", "Missing"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["東京", "Москва", "#1"], ["#1", "Москва", "東京"]),
    ],
)
def test_labels_stay_as_they_were_written(cells, levels, read):
    text = "G,ID,DV,PRED\n" + "".join(f"{cell},1,1,1\n" for cell in cells)
    assert read(text, subgroups=["G"]).endpoints[0].groupings[0].levels == levels


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_bare_na_among_quoted_text_is_missing_and_a_quoted_one_is_a_label(separator, read):
    text = '"ID","G","DV","PRED"\n1,"NA",1e-04,1\n2,NA,NA,1\n3,"EU",1,1\nNA,NA,NA,NA\n'.replace(
        ",", separator
    )
    records = read(text, subgroups=["G"], subject=None)
    grouping = records.endpoints[0].groupings[0]
    assert [grouping.levels[code] for code in grouping.codes] == ["NA", "Missing", "EU", "Missing"]


def test_bare_na_is_a_label_where_only_some_text_is_quoted(read):
    text = '"ID","G","DV","PRED"\n1,NA,1,1\n2,"EU, East",1,1\n3,Asia,1,1\n'
    assert read(text, subgroups=["G"]).endpoints[0].groupings[0].levels == ["Asia", "EU, East", "NA"]


def test_separators_to_spare_may_start_or_stop_late_in_a_file(whole):
    for early, late in [("", ",,"), (",", "")]:
        table = whole(
            "A,B\n" + "".join(f"{i},{-i}{late if i > 300 and i % 2 else early}\n" for i in range(400))
        )
        assert table.numbers("A").tolist() == list(range(400))
        assert table.place("B", 399).endswith("line 401, column B")


@pytest.mark.parametrize(
    ("separator", "values"),
    [
        (";", "2.150 840 11.025"),
        (";", "2.151 3.842 11.025"),
        ("\t", "2.151 840 11.025"),
        (",", "2.150 840 11.025"),
        (",", "2.151 1.840.000"),
    ],
)
def test_dots_that_may_stand_between_thousands_are_refused(separator, values, whole):
    text = f"ID{separator}DV\n" + "".join(f"1{separator}{value}\n" for value in values.split())
    with pytest.raises(Refusal, match=r'(?s)line 2, column DV: "2.15.".*between thousands'):
        whole(text).numbers("DV")


@pytest.mark.parametrize(
    ("separator", "other", "values"),
    [
        (";", "1", "2.150 " * 1200 + "0.840"),
        (";", "0.5", "2.150 840"),
        (";", "1", "2.151 840 1234.567"),
        ("\t", "1", "2.150 0 11.025"),
        (",", "1", "2.151 840 11.025"),
        (",", "1", "2.150 -999 999 12"),
    ],
    ids=lambda value: value[-20:],
)
def test_decimal_points_before_three_digits_are_not_doubted(separator, other, values, whole):
    text = f"T{separator}DV\n" + "".join(f"{other}{separator}{value}\n" for value in values.split())
    assert whole(text).numbers("DV").tolist() == [float(value) for value in values.split()]


def test_labels_say_whether_two_spellings_are_one_level(read):
    text = "ID,G,DV,PRED\n1,AA,1,1\n2,Aa,1,1\n"
    for labels, levels in [({"AA": "AA", "Aa": "Aa"}, ["AA", "Aa"]), ({"AA": "A", "Aa": "A"}, ["A"])]:
        assert (
            read(text, subgroups=[{"column": "G", "labels": labels}]).endpoints[0].groupings[0].levels
            == levels
        )


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_full_precision_floats_and_their_lines_survive_the_ends_of_pieces(separator, whole, monkeypatch):
    monkeypatch.setattr(files, "PIECE", 4099)
    rng = np.random.default_rng(1)
    values = (rng.normal(size=2000) * 10.0 ** rng.integers(-30, 30, 2000)).tolist()
    note = "n" if separator == " " else '"two\r\nlines"'
    table = whole("".join(f"{a}{separator}{b}\r\n" for a, b in [("NOTE", "X"), *((note, x) for x in values)]))
    assert table.numbers("X").tolist() == values
    assert table.place("X", 1999).endswith(f"line {2001 if separator == ' ' else 4000}, column X")


def test_file_without_names_keeps_its_first_record_however_many_words_it_has(read):
    records = read("A1,M,fed,2,3\nA2,F,fasted,4,5\n", columns=["ID", "SEX", "FOOD", "DV", "PRED"])
    assert records.table.numbers("DV").tolist() == [2, 4]


def test_column_c_that_is_in_use_marks_no_comments(read):
    assert read("C,ID,DV,PRED\nA,1,2,3\nC,2,4,5\n", subgroups=["C"]).endpoints[0].groupings[0].levels == [
        "A",
        "C",
    ]


def test_name_finds_its_exact_spelling_first(whole):
    table = whole("FLAG,flag,wt\n1,2,3\n")
    assert [table.find(name) for name in ("FLAG", "flag", "Flag", "WT")] == ["FLAG", "flag", None, "wt"]
    with pytest.raises(Refusal, match="Flag could be the column FLAG or flag"):
        table.numbers("Flag")


def test_monolix_occasions_are_no_subjects_but_other_ids_keep_their_number_sign(read):
    text = "ID \t y \t popPred \t\n7#1 \t 1 \t 2 \t\n7#2 \t 1 \t 2 \t\n8#1 \t 1 \t 2 \t\n"
    assert read(text, observation="y", predictions=["popPred"]).endpoints[0].subjects.tolist() == [0, 0, 1]
    assert read("ID,DV,PRED\nRat#1,1,2\nRat#2,1,2\n").endpoints[0].subjects.tolist() == [0, 1]
