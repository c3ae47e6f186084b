"""The ways in which a run may read its data set: each is followed, or named with a remedy that works."""

import pytest

import pmxreport as pmx
from support import write


def mean_error(run, **keys):
    """It is 1 for the run's five observations."""
    return run.errors(**keys).errors().value("mean_error")


def ledger(run, **keys):
    return " ".join(repr(run.errors(**keys).ledger()).split())


def test_a_dropped_column_named_dv_is_not_the_observation(run):
    run.change("run/1.lst", "CONC=DV WT", "CONC=DV DV=DROP")
    assert mean_error(run) == 1


def test_a_quoted_comma_in_a_dropped_column_shifts_nothing(run):
    run.change("run/1.lst", "WT FLAG", "NOTE=DROP FLAG")
    run.change("pk.csv", "WT", "NOTE", "9,1,.,8,90,0", '9,1,.,8,"late, 2",0', ",90,0,0,", ',"x,2",0,0,')
    assert run.errors(subgroups="SITE").errors().value("n", level="Bern") == 2


def test_a_header_that_a_condition_removes_is_no_record_and_keeps_its_names(run):
    run.change("run/1.lst", "IGNORE=C", "IGNORE=(C='C')")
    run.change("pk.csv", "C,a title,,,,,,,\n", "")
    analysis = run.errors(subgroups="SITE")
    assert (analysis.ledger().value("data_set"), analysis.errors().value("n", level="Bern")) == (10, 2)


def test_a_header_in_another_order_than_input_is_told(run):
    assert "header differs" not in ledger(run)
    run.change("pk.csv", "CONC,WT,FLAG", "CONC,FLAG,WT")
    assert "the column headed FLAG as WT" in ledger(run)


@pytest.mark.parametrize(
    ("old", "new"),
    [("7,1,.,10,", "7,1,.,1.0D+01,"), ("3,1,.,5,75,0,0,Oslo\n", "3,1,.,5,75,0,0,Oslo\n   FIN\n.,4,1,.,5\n")],
)
def test_fortrans_numbers_and_its_last_record(run, old, new):
    run.change("pk.csv", old, new)
    assert mean_error(run) == 1


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("$PK\n", "$INFN\nIF (TIME.GT.99) PRED_IGNORE_DATA = 1\n$PK\n", "PRED_IGNORE_DATA"),
        ("IGNORE=C", "IGNORE=C REPL=2", "REPL"),
        ("IGNORE=C", "IGNORE=C NULL=9", "NULL"),
        ("../pk.csv", "../pk.csv (8F6.0)", "Fortran format"),
        ("(FLAG.EQ.2)", "(FLAG.EQ.2.AND.WT.GT.1)", "not understood"),
        ("../pk.csv", "gone.csv", "gone.csv is not there"),
    ],
)
def test_what_is_not_followed_is_named_and_the_tables_alone_give_the_errors(run, old, new, name):
    run.change("run/1.lst", old, new)
    with pytest.raises(pmx.Refusal, match=name) as refusal:
        run.errors()
    assert "data_set: false" in str(refusal.value) and "changed" not in str(refusal.value)
    assert mean_error(run, data_set=False) == 1
    assert "data set was not read" in ledger(run, data_set=False)


def test_the_control_file_has_the_path_that_psn_shortened(run):
    write(run.path, "derived/pk.csv", (run.path / "pk.csv").read_text())
    (run.path / "pk.csv").unlink()
    run.change("run/1.lst", "../pk.csv", "pk.csv")
    write(run.path, "run/1.mod", "$PROB\n$DATA ../derived/pk.csv IGNORE=C\n")
    assert run.errors().ledger().value("data_set") == 10


def test_a_random_effect_in_brackets_is_a_column_of_the_table(run):
    run.change("run/1.lst", "ETAS(1:LAST)", "ETA(1) ETA(2)")
    assert run.errors().records("ETA2").ETA2.tolist() == [-0.1, -0.1, 0.1, 0.1, -0.3]


@pytest.mark.parametrize(("length", "refused"), [(1_900_000, False), (2_200_000, True), (3_000_000, True)])
def test_a_line_may_have_2_mb(run, length, refused):
    run.change("pk.csv", "a title", "x" * length)
    if refused:
        with pytest.raises(pmx.Refusal, match="2 MB"):
            run.errors()
    else:
        assert mean_error(run) == 1


def neighbour(run, own_start, its_start):
    """Another fit in the same folder, which writes the same tables."""
    listing = (run.path / "run/1.lst").read_text()
    write(run.path, "run/1.lst", f"{own_start}\n{listing}")
    write(run.path, "run/2.lst", f"{its_start}\n{listing.replace('120.500', '99.000')}")


@pytest.mark.parametrize("its_start", ["Tue Mar  3 09:00:00 CET 2020", ""])
def test_a_table_that_a_neighbour_may_have_overwritten_is_refused(run, its_start):
    neighbour(run, "Mon Mar  2 17:00:00 CET 2020", its_start)
    with pytest.raises(pmx.Refusal, match=r"(?s)2.lst writes this table too.*move 2.lst"):
        run.errors()
    (run.path / "run/2.lst").rename(run.path / "2.lst")
    assert mean_error(run) == 1


def test_an_earlier_neighbour_did_not_overwrite_the_table(run):
    neighbour(run, "Mon Mar  2 17:00:00 CET 2020", "Mon Mar  2 09:00:00 CET 2020")
    assert mean_error(run) == 1


def test_a_regressor_of_monolix_is_not_its_observation(monolix):
    (monolix.path / "results/predictions_y2.txt").unlink()
    text = "id,time,y1,dose,popPred,indivPred_mode\nA,1,5,100,6,5.5\nA,2,3,100,2,3.1\nB,1,4,50,7,4.2\n"
    write(monolix.path, "results/predictions_y1.txt", text)
    assert (
        monolix.errors(run="results", predictions="popPred").errors().value("mean_error") == (1 - 1 + 3) / 3
    )


def test_censored_records_of_monolix_are_not_evaluated_unasked(monolix):
    keys = {"run": "results", "predictions": "popPred", "where": "ENDPOINT == 'y1'"}
    monolix.change("pk.mlxtran", "[SETTINGS]", "[CONTENT]\nCENS = {use=censored}\n[SETTINGS]")
    with pytest.raises(pmx.Refusal, match="reads CENS as censoring"):
        monolix.errors(**keys)
    assert monolix.errors(**keys, blq=False).errors().value("n") == 3
    assert monolix.errors(**keys, lloq=3.001).errors().value("n") == 2
    write(monolix.path, "pk.txt", "id,time,CENS\nA,1,0\nA,2,1\nB,1,0\n")
    join = [{"file": "pk.txt", "by": ["id", "time"]}]
    assert monolix.errors(**keys, join=join, blq="CENS").errors().value("n") == 2
    monolix.change("pk.mlxtran", "'results'", "'other'")
    assert monolix.errors(**keys).errors().value("n") == 3
