import re

import numpy as np
import pytest

from support import results, values

EXHIBITS = [
    "summary", "ledger", "vpc", "vpc_table", "vpc_by_subgroup", "vpc_tables_by_subgroup",
    "npde", "npde_plots", "expected_errors", "expected_errors_plot",
]  # fmt: skip


def test_figure_draws_the_tables_numbers_and_marks_those_outside(check, study):
    data, simulated = study(subjects=60)
    analysis = check(data.assign(DV=data.DV * np.where(data.TIME == 4, 3, 1)), simulated, log_axis=False)
    [axes] = analysis.vpc().figures[0].axes
    rows = [values(analysis.vpc_table(), bin=i) for i in (1, 2, 3, 4)]
    lines = [line.get_xydata().tolist() for line in axes.lines if line.get_linestyle() != "None"]
    assert lines == [
        [[t, row[f"observed_p{p}"]] for t, row in zip((1, 2, 4, 8), rows, strict=True)] for p in (5, 50, 95)
    ]
    band = axes.collections[1].get_paths()[0].vertices
    assert set(band[:, 1]) == {row[f"simulated_p50_{end}"] for row in rows for end in ("lower", "upper")}
    marked = [x for line in axes.lines if line.get_marker() == "D" for x in line.get_xdata()]
    assert marked.count(4) == 3
    [finding, *_] = analysis.summary()[0].block.paragraphs
    assert f"misses {len(marked)} of 12 observed percentiles" in finding


def test_records_are_drawn_as_pixels_only(check, study):
    analysis = check(*study())
    for figure in analysis.vpc().figures + analysis.npde_plots().figures:
        dots = [line for axes in figure.axes for line in axes.lines if len(line.get_xdata()) == 120]
        assert dots and all(line.get_rasterized() for line in dots)


def test_one_wild_record_does_not_flatten_the_figure(check, study):
    data, simulated = study()
    data.loc[0, "DV"] = 1e6
    [exhibit] = check(data, simulated).vpc()
    assert exhibit.figure.axes[0].get_ylim()[1] < 200 and "1 dot is off the axes" in exhibit.block.caption


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        (lambda data: data, {"lloq": 1e6}),
        (
            lambda data: data.assign(TIME=1, DV=data.DV - 10),
            {"log_axis": True, "metrics": ["gmfe", "mpe", "f20", "mae"]},
        ),
        (
            lambda data: data.assign(
                DV=data.DV.mask(data.ARM == "b"), LIMIT=np.where(data.ID % 2, 5, np.nan)
            ),
            {
                "endpoint": "ARM",
                "lloq": "LIMIT",
                "prediction_correction": "PRED",
                "bins": [0, 1.5, 3, 3.5, 5],
            },
        ),
    ],
    ids=["all below the limit", "one time and negative values", "an endpoint without observations"],
)
@pytest.mark.filterwarnings("error")
def test_awkward_data_give_every_exhibit_and_no_nan(check, study, change, keys):
    data, simulated = study(subjects=7, replicates=10)
    data = change(data.assign(COST=np.where(data.ID > 1, "$5 to $a_$", None)))
    subgroups = ["COST", {"column": "DV", "cuts": [5, 1e9]}]
    analysis = check(
        data,
        simulated,
        predictions=["PRED"],
        subgroups=subgroups,
        exhibits=EXHIBITS[:1] + EXHIBITS[2:],
        **keys,
    )
    for name in EXHIBITS:
        exhibits = getattr(analysis, name)()
        assert exhibits
        for exhibit in exhibits:
            assert not re.search(r"\b(nan|None)\b", exhibit._repr_mimebundle_()["text/plain"])


def test_many_long_levels_are_split_into_figures_that_fit_a_page(check, study):
    data, simulated = study(subjects=7, replicates=5)
    data["SITE"] = "University hospital with a long name and a longer department, number " + data.ID.astype(
        str
    )
    exhibits = check(data, simulated, subgroups=["SITE"], lloq=5).vpc_by_subgroup()
    assert [figure.get_figheight() < 7.11 for figure in exhibits.figures] == [True, True]
    assert exhibits.numbers.level.nunique() == 7


def test_example_is_as_simulated_in_groups_on_the_observation_but_not_by_renal_function(example_report):
    found = {
        (row["analysis"], row["level"], row["statistic"]): float(row["value"])
        for row in results(example_report)
        if row["chapter"] == "predictive_check" and row["statistic"].startswith("mean_error")
    }

    def inside(level):
        lower, upper = (found["expected_errors", level, f"mean_error_{end}"] for end in ("lower", "upper"))
        return lower < found["errors", level, "mean_error"] < upper

    assert found["errors", "[7, inf)", "mean_error_upper"] < 0 and inside("[7, inf)") and inside("All")
    assert not inside("Normal") and not inside("Moderate impairment")
