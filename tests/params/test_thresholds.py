"""Each limit of a parameter file, from both sides."""

import pytest

import pmxreport as pmx

BASE = "data: sdtab\nobservation: DV\npredictions: PRED\n"


def entries(n, form):
    return ", ".join(form.format(i) for i in range(n))


LIMITS = {
    "at most 200,000 bytes": (200_000, lambda n: BASE.ljust(n, "#")),
    "longer than 10,000": (10_000, lambda n: BASE + "where: " + "A >".ljust(n - 1) + "1"),
    "more than 50 deep": (50, lambda n: BASE + "where: A > " + "-" * (n - 1) + "1"),
    "may be 100 derived": (100, lambda n: BASE + f"derive: {{{entries(n, 'X{}: A')}}}"),
    "from 1 to 50 runs": (50, lambda n: f"predictions: PRED\nrun: {{{entries(n, 'r{}: a.lst')}}}"),
    "more than 1,000 reports": (1000, lambda n: BASE + f"for_each: {{x: [{entries(n, '{}')}]}}"),
    "2 to 4 different": (4, lambda n: BASE + f"subgroups: [{{cross: [{entries(n, 'X{}')}]}}]"),
    "200 levels": (200, lambda n: BASE + f"subgroups: [{{column: X, cuts: [{entries(n - 1, '{}')}]}}]"),
}


@pytest.fixture
def read(tmp_path):
    def parameters(text):
        (tmp_path / "p.yml").write_bytes(text.encode())
        return pmx.Diagnostics.from_file(tmp_path / "p.yml")

    return parameters


@pytest.mark.parametrize("message", LIMITS)
def test_a_file_may_reach_a_limit_and_not_pass_it(message, read):
    limit, text = LIMITS[message]
    assert read(text(limit)).predictions == ("PRED",)
    with pytest.raises(pmx.Refusal, match=message):
        read(text(limit + 1))


def test_values_may_have_20_levels(read):
    for levels, message in ((20, "x is not a known key"), (21, "more than 20 levels")):
        with pytest.raises(pmx.Refusal, match=message):
            read(BASE + "x: " + "[" * levels + "1" + "]" * levels)


def test_aliases_may_expand_to_50000_values(read):
    for copies, message in ((46, "x is not a known key"), (47, "more than 50,000 values")):
        with pytest.raises(pmx.Refusal, match=message):
            read(BASE + f"x: [&a {'a' * 21_000}, {'*a, ' * copies}]")  # which counts as 1,051 values


def test_there_are_at_least_two_quantiles(read):
    assert read(BASE + "subgroups: [{column: X, quantiles: 2}]").variables[0].quantiles == 2
    with pytest.raises(pmx.Refusal, match="2 or more"):
        read(BASE + "subgroups: [{column: X, quantiles: 1}]")
