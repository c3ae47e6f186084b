import pytest

from pmxreport.faults import Refusal
from pmxreport.params.diagnostics import Diagnostics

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
        (BASE.replace("sdtab", '"runs\\a\\base"'), "line 1: .*backslash"),
        (BASE + "title: A: B\n", "line 4: .*colon"),
        ((BASE + "unit: µg\n").encode("cp1252"), "UTF-8"),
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
