import pytest

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.faults import Refusal
from pmxreport.params.yaml_file import read_yaml

BASE = "data: sdtab\nobservation: DV\npredictions: [PRED]\n"


@pytest.fixture
def read(tmp_path):
    def parameters(content):
        (tmp_path / "p.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Diagnostics.from_file(tmp_path / "p.yml")

    return parameters


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + BASE.replace("\n", "\r\n"),
        "---\n" + BASE.replace("\n", "  # note\n"),
        BASE.replace(" ", "\xa0"),
        BASE.replace("data", "Data").replace("[PRED]", "PRED"),
        BASE + "where:\n",
    ],
)
def test_file_as_people_type_it_gives_the_clean_parameters(text, read):
    assert read(text) == read(BASE)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_each_of_notepads_encodings_is_read(encoding, read):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    text = mark + BASE + "unit: µg/L\ntitle: Étude à Zürich – final\n"
    params = read(text.replace("\n", "\r\n").encode(encoding))
    assert (params.unit, params.title) == ("µg/L", "Étude à Zürich – final")


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        (r"..\runs\table1", "../runs/table1"),
        (r"'C:\Users\new'", "C:/Users/new"),
        (r'"C:\Users\sdtab"', "C:/Users/sdtab"),
        (r'"runs\new\table"', "runs/new/table"),
        (r'"\\server\runs\x12"', "//server/runs/x12"),
        (r'"runs\\caf\xE9"', "runs/café"),
    ],
)
def test_backslashes_in_every_path_are_slashes_and_elsewhere_stay(typed, path, tmp_path):
    keys = ["data", "simulations", "Notebook", "font", "word_template", "bibliography", "samples"]
    text = "".join(f"{key}: {typed}\n" for key in keys) + f"chapters:\n- {typed}\n"
    text += f"join: [{typed}, {{file: {typed}, sheet: a\\b}}]\n" + r'title: "\"A\" \u00b5 \\"'
    (tmp_path / "p.yml").write_text(text, encoding="utf-8")
    assert read_yaml(tmp_path / "p.yml") == dict.fromkeys(keys, path) | {
        "chapters": [path],
        "join": [path, {"file": path, "sheet": "a\\b"}],
        "title": '"A" µ \\',
    }


def test_values_keep_the_type_that_their_key_calls_for(read):
    params = read(
        BASE + "lloq: '1e-3'\nsheet: 010\nsubgroups: [{column: NO, labels: {1.10: on, 1:30: off}}]\n"
    )
    assert (params.lloq, params.sheet) == (0.001, "010")
    assert (params.variables[0].column, params.variables[0].labels) == ("NO", {"1.10": "on", "1:30": "off"})


def test_all_faults_are_named_at_once_and_none_follows_from_another(read):
    text = (
        "data: sdtab\npredictons: [PRED]\nblock: first\nwhere: DOSE = 1\n"
        "subgroups: [{column: WT, cuts: [90, 60]}]\njoin: [{file: a.csv, bye: [ID]}]\n"
    )
    with pytest.raises(Refusal) as refusal:
        read(text)
    expected = [
        "line 2: predictons is not a known key. Did you mean predictions?",
        "line 3, block: expected a whole number, found first",
        "line 6, join[1]: bye is not a known key. Did you mean by?",
        "observation is required",
        "line 4, where: DOSE = 1 is not a filter",
        "line 5, subgroups: the cuts of WT (90, 60) do not increase",
    ]
    for part, line in zip(expected, str(refusal.value).splitlines(), strict=True):
        assert part in line


def laughs():
    return "a0: &a0 [x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "data: other\n", "line 4: data is given twice"),
        (BASE + "title: Study #4\n", "line 4: YAML takes # for the start of a comment"),
        (BASE + "where: ! DOSE > 1\n", "line 4: YAML drops a leading !"),
        (BASE + "unit: %\n", "line 4: this is not valid YAML.*quotes"),
        (BASE.replace("observation: ", "observation:"), "line 2: this is not valid YAML"),
        (BASE + 'title: "runs\\a\\base"\n', "line 4: .*backslash"),
        (BASE + "title: A: B\n", "line 4: .*colon"),
        ((BASE + "title: Отчёт\n").encode("cp1251"), "UTF-8"),
        (BASE + "encoding: ansi-ish\n", "line 4, encoding: ansi-ish is not a known encoding"),
        ("", "expected lines of the form"),
        (BASE + "# padding\n" * 30_000, "at most 200,000 bytes"),
        (laughs(), "aliases expanded"),
        (f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 100}]\n", "aliases expanded"),
        ("a: &a [*a]\n", "levels"),
        ("a: " + "[" * 1000, "nested"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_file_that_yaml_would_misread_or_that_is_past_a_limit_is_refused(text, message, read):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        read(text)
