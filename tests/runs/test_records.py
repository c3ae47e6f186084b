"""A run's records: the data set under its filters, beside its tables."""

import gzip

import pytest

import pmxreport as pmx
from support import values, write

ERRORS = [12 - 10, 3 - 4, 9 - 8, 2 - 2, 8 - 5]


def test_one_key_finds_the_records(run):
    analysis = run.errors(subgroups=["SITE"])
    assert analysis.errors().value("mean_error") == pytest.approx(sum(ERRORS) / 5)
    assert analysis.errors().value("subjects", level="Oslo") == 2  # only the data set's header names SITE
    assert analysis.records("ETA1", "CONC").ETA1.tolist() == [0.2, 0.2, -0.27, -0.27, 0.1]
    assert (analysis.params.etas, analysis.params.name_of("ETA1")) == (
        {"ETA1": 0.09, "ETA2": 0.16},
        "Random effect on CL",
    )
    assert [file.path for file in analysis.ledger()[0].block.inputs] == [
        *("run/1.lst", "run/1.ext", "run/../pk.csv", "run/sdtab", "run/patab")
    ]


def test_the_ledger_leads_from_the_data_set_to_the_listings_count(run):
    counts = run.errors().ledger().numbers.fillna("").set_index(["statistic", "level"]).value
    assert (counts["data_set", ""], counts["ignored", "IGNORE=C"], counts["ignored", "IGNORE FLAG.EQ.2"]) == (
        10,
        1,
        1,
    )
    assert [counts[name, ""] for name in ("read", "non_observation", "fitted", "blq_ignored")] == [8, 3, 5, 1]


@pytest.mark.parametrize(
    "filters",
    [
        "IGNORE(FLAG=2)",
        "IGN=(WT.GT.200, FLAG >= 1.5)",
        "ACCEPT=(FLAG.NEN.2)",
        "IGNORE=(FLAG=='2')",
        "ACCEPT (FLAG 0)",
        "ignore=(flag/=0)",
    ],
)
def test_the_spellings_of_a_filter(run, filters):
    run.change("run/1.lst", "IGNORE=(FLAG.EQ.2)", filters)
    assert run.errors().ledger().value("read") == 8


def test_eq_compares_text_as_nonmem_does(run):
    run.change("pk.csv", "61,2,1", "61,2.0,1")
    with pytest.raises(pmx.Refusal, match=r"it gives 9 records, but 1.lst counts 8"):
        run.errors()


@pytest.mark.parametrize(("separator", "end"), [("\t", "\r\n"), ("   ", "\n"), (" , ", "\n\n")])
def test_other_separators(run, separator, end):
    text = (run.path / "pk.csv").read_text().replace(",", separator).replace("\n", end)
    (run.path / "pk.csv").write_bytes(text.encode())
    assert run.errors(subgroups="SITE").errors().value("n", level="Bern") == 2


def test_text_that_holds_a_comma_cannot_shift_a_covariate(run):
    run.change("pk.csv", "8,90,0,0,Bern", "8,90,0,0,1,Bern")
    with pytest.raises(pmx.Refusal, match="no column SITE"):
        run.errors(subgroups="SITE")


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (
            "pk.csv",
            "7,8,.,4,",
            "7,8,.,4.001,",
            "pk.csv, line 6, column CONC: the value is 4.001, but 4 in run/sdtab, line 5",
        ),
        ("pk.csv", "9,8,.", "9,7,.", "column TIME"),
        ("pk.csv", "9,1,.,8", "9,1,50,8", "4 observations, but 1.lst counts 5"),
        ("pk.csv", ".,3,", ".,9,", "2 individuals"),
        ("pk.csv", "C,7,9", ".,7,9", "9 records, but 1.lst counts 8"),
        ("run/patab", "  3.0000E+00", "  4.0000E+00", "column ID"),
        ("run/patab", "-2.7000E-01", " 9.7000E-01", "ETABAR is 0.01"),
        ("run/patab", "-2.7000E-01", "-2.7030E-01", "ETABAR is 0.01"),
        ("pk.csv", ",", ";", "semicolons"),
        ("run/sdtab", "IPRED", "CIPRED", "lacks IPRED"),
        ("run/1.lst", " FIRSTONLY", "", "3 records, but 1.lst counts 8"),
        ("run/1.lst", "(FLAG.EQ.2)", "(FLAG.EQ.2.AND.WT.GT.1)", "not understood"),
    ],
)
def test_files_that_changed_since_the_run_are_refused(run, file, old, new, words):
    run.change(file, old, new)
    with pytest.raises(pmx.Refusal, match=words):
        run.errors()


def test_a_missing_table_is_told_and_a_first_records_prediction_is_not_spread(run):
    (run.path / "run/sdtab").rename(run.path / "sdtab")
    with pytest.raises(pmx.Refusal, match="no column IPRED"):
        run.errors(predictions="IPRED")
    (run.path / "run/sdtab.gz").write_bytes(gzip.compress((run.path / "sdtab").read_bytes()))
    (run.path / "run/patab").unlink()
    assert "patab is not beside the listing" in " ".join(repr(run.errors().ledger()).split())


def test_a_table_without_labels_has_those_of_its_record(run):
    run.change("run/1.lst", "NOPRINT FILE=sdtab", "NOHEADER FORMAT=,1PE11.4 FILE=sdtab")
    run.change("run/sdtab", "TABLE NO.  1\n ID TIME IPRED CONC PRED RES WRES\n", "")
    assert run.errors().errors().value("mean_error") == 1


def test_a_data_set_that_moved(run):
    (run.path / "pk.csv").rename(run.path / "moved.csv")
    with pytest.raises(pmx.Refusal, match="data_set"):
        run.errors()
    assert run.errors(data_set="moved.csv").ledger().value("fitted") == 5


def test_clock_times_are_taken_from_the_table(run):
    run.change(
        "pk.csv", ",0,100", ",8:00,100", ",1,.", ",9:00,.", ",8,.,4", ",16:00,.,4", "9,8,.", "9,16:00,."
    )
    assert run.errors().records().TIME.tolist() == [1, 8, 1, 8, 1]


def test_a_dropped_mdv_decides_nothing(run):
    run.change("run/1.lst", "WT FLAG", "MDV=DROP FLAG")
    assert run.errors().ledger().value("evaluated") == 5


def test_a_notebooks_calls_still_follow_the_key_exhibits(run):
    params = run.errors(subgroups="SITE", exhibits=["summary"]).params.replace(exhibits=["summary"])
    assert not pmx.PredictionErrors(params).errors(by=params.subgroups, predictions=params.predictions)


def test_run_and_data_do_not_go_together(run):
    with pytest.raises(pmx.Refusal, match="takes the place of data"):
        run.errors(data="run/sdtab")


def test_another_run_supplies_its_own_variances(run):
    run.copy()
    run.change("other/1.lst", "9.00E-02", "8.00E-02")
    run.change("other/1.ext", "9.0E-02", "8.0E-02")
    assert pmx.PredictionErrors(run.errors().params.replace(run="other/1.lst")).params.etas["ETA1"] == 0.08


def test_run_against_run(run):
    run.copy()
    run.change("other/sdtab", "1.2000E+01", "1.7000E+01")
    keys = {"run": {"base": "other/1.lst", "final": "run/1.lst"}, "predictions": ["base.PRED", "final.PRED"]}
    compared = values(run.errors(**keys).comparisons(), prediction="final.PRED", reference="base.PRED")
    assert (compared["n"], compared["contrast"]) == (5, pytest.approx((12 - 17) / 5))
    with pytest.raises(pmx.Refusal, match="no column PRED"):
        run.errors(**keys | {"predictions": "PRED"})
    (run.path / "other/pk.csv").write_text((run.path / "pk.csv").read_text().replace("7,8,.,4", "7,8,.,40"))
    run.change("other/1.lst", "../pk.csv", "pk.csv")
    run.change("other/sdtab", "4.0000E+00", "4.0000E+01")
    with pytest.raises(pmx.Refusal, match=r"differs from other/1.lst in DV, first at record 3"):
        run.errors(**keys)


def test_each_run_has_its_own_residuals_and_like_is_set_against_like(run):
    run.copy()
    for folder in ("run", "other"):
        run.change(f"{folder}/sdtab", " WRES", " CWRES")
        run.change(f"{folder}/1.lst", "IPRED NOPRINT", "IPRED CONC PRED RES CWRES NOAPPEND")
    run.change("other/sdtab", "5.0000E-01", "2.0000E+00")
    predictions = ["base.PRED", "base.IPRED", "final.PRED", "final.IPRED"]
    analysis = run.errors(run={"base": "other", "final": "run"}, predictions=predictions)
    assert analysis.params.compared_pairs == [("final.PRED", "base.PRED"), ("final.IPRED", "base.IPRED")]
    residuals = analysis.residuals()
    assert [residuals.value("mean", prediction=f"{label}.CWRES") for label in ("base", "final")] == [2, 0.5]
    assert [figure.axes[-1].get_xlabel() for figure in residuals.figures] == [
        "Population prediction (base)",
        "Population prediction (final)",
    ]


def test_monolix_endpoints_are_never_pooled(monolix):
    analysis = monolix.errors(run="results", predictions="popPred", subgroups="SEX")
    errors = analysis.errors()
    assert [errors.value("mean_error", endpoint=name) for name in ("y1", "y2")] == pytest.approx(
        [(1 - 1 + 3) / 3, (-10 + 4) / 2]
    )
    assert errors.value("mean_error", endpoint="y2", level="F") == -10
    assert analysis.params.etas == {"eta_V_mode": pytest.approx(0.09)}
    monolix.change("results/predictions_y2.txt", "A,1,30,34,31\n", "")
    with pytest.raises(pmx.Refusal, match=r"1 record, but summary.txt counts 3 or 2"):
        monolix.errors(run="results", predictions="popPred")


def test_the_functions_take_a_run(run):
    assert pmx.prediction_errors(run=run.path / "run", predictions="PRED").mean_error.tolist() == [1]


def test_runs_that_write_one_table_are_not_compared(run):
    for ending in ("lst", "ext"):
        (run.path / f"run/2.{ending}").write_bytes((run.path / f"run/1.{ending}").read_bytes())
    with pytest.raises(pmx.Refusal, match="write this table"):
        run.errors(run={"base": "run/1.lst", "final": "run/2.lst"}, predictions=["base.PRED", "final.PRED"])


def test_a_sample_that_another_filter_leaves_out_is_not_one_ignored_for_the_limit(run):
    run.change("run/1.lst", "FLAG DROP", "FLAG BLQ", "IGNORE=C", "IGNORE=C IGNORE=(BLQ.EQ.1)")
    run.change("pk.csv", ".,9,0,", ".,7,10,.,.,61,0,1,Oslo\nC,7,11,.,.,61,0,1,Oslo\n.,9,0,")
    assert run.errors().ledger().value("blq_ignored") == 1


def test_a_data_set_in_another_letter_case(run):
    run.change("run/1.lst", "../pk.csv", "../PK.CSV")
    assert run.errors().ledger().value("fitted") == 5


def test_a_subject_without_predictions_is_a_finding(run):
    assert "lacks a dose" not in repr(run.errors().summary())
    run.change(
        "run/sdtab",
        "  1.0000E+01  1.2000E+01",
        "  1.0000E+01  0.0000E+00",
        "4.0000E+00  3.0000E+00",
        "4.0000E+00  0.0000E+00",
    )
    assert "For 1 subject with observations above 0, PRED is 0" in " ".join(
        repr(run.errors().summary()).split()
    )


def with_iwres(run):
    run.change("run/1.lst", "IPRED NOPRINT", "IPRED CONC PRED RES IWRES NOAPPEND")
    run.change("run/sdtab", " WRES", " IWRES")


def test_the_shrinkage_of_all_a_runs_subjects_is_the_listings_in_both_chapters(run):
    with_iwres(run)
    table = run.errors().shrinkage()
    assert [table.value("shrinkage", prediction=name) for name in ("ETA1", "ETA2", "IWRES")] == [12.5, 40, 8]
    assert run.model().parameters().value("shrinkage", parameter="OMEGA(1,1)") == 12.5
    assert "Shrinkage of ETA1, ETA2 and IWRES is the run's own" in table.caption
    assert "100 ×" not in table.caption
    assert "12.5% for ETA1" in run.errors().etas().caption


def test_the_shrinkage_of_some_subjects_or_records_is_computed(run):
    with_iwres(run)
    table = run.errors(where="ID != 3").shrinkage()
    # The SD of 0.2 and -0.27 is 0.47 / √2, against 0.3.
    assert table.value("shrinkage", prediction="ETA1") == pytest.approx(100 * (1 - 0.47 / 2**0.5 / 0.3))
    assert "is the run's own" not in table.caption
    table = run.errors(where="TIME == 1").shrinkage()  # all subjects, and three equal residuals
    assert [table.value("shrinkage", prediction=name) for name in ("ETA1", "IWRES")] == [12.5, 100]


def test_a_subject_without_an_observation_leaves_the_runs_shrinkage_standing(run):
    run.change("pk.csv", ".,3,1,.,5,75", ".,3,1,100,.,75")
    run.change("run/sdtab", "5.0000E+00  5.0000E+00", "0.0000E+00  0.0000E+00")
    run.change("run/1.lst", "OBS RECS:        5", "OBS RECS:        4")
    row = values(run.errors().shrinkage(), prediction="ETA1")
    assert (row["n"], row["shrinkage"]) == (2, 12.5)


def test_of_a_mixtures_several_shrinkages_none_is_taken(run):
    with_iwres(run)
    run.change(
        "run/1.lst",
        " #TERE:",
        " ETASHRINKSD(%)  2.0000E+01  3.0000E+01\n EPSSHRINKSD(%)  9.0000E+00\n #TERE:",
    )
    assert "is the run's own" not in run.errors().shrinkage().caption


def test_each_of_several_runs_has_its_own_shrinkage(run):
    with_iwres(run)
    for name in ("1.lst", "1.ext", "sdtab", "patab"):
        write(run.path, f"other/{name}", (run.path / "run" / name).read_text(encoding="utf-8"))
    run.change("other/1.lst", "8.0000E+00", "9.0000E+00")
    table = run.errors(
        run={"base": "other", "final": "run"}, predictions=["base.PRED", "final.PRED"]
    ).shrinkage()
    assert [table.value("shrinkage", prediction=f"{label}.IWRES") for label in ("base", "final")] == [9, 8]


def test_a_flag_that_leaves_no_record_is_named_with_the_column_that_the_run_read_for_it(run):
    run.change("run/1.lst", "CONC=DV WT", "CONC=DV BLQ")
    cause = r"(?s)5 are taken as beyond a quantification limit \(BLQ not 0\).*headed WT as BLQ"
    with pytest.raises(pmx.Refusal, match=cause):
        run.errors(blq="BLQ")
