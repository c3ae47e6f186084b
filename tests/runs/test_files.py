"""Finding a run's files, and refusing those that are unfinished, damaged or of another run."""

import random

import pytest

import pmxreport as pmx
from pmxreport.data.runs.control import problems_of
from support import write


@pytest.mark.parametrize("path", ["run", "run\\1.lst", "run/1.mod", "run/"])
def test_a_folder_or_a_control_file_leads_to_the_listing(run, path):
    write(run.path, "run/1.mod", "$PROB edited since\n")
    assert run.model([path]).record().value("ofv", run="1") == 120.5


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("lst", " #OBJV:", "0HESSIAN IS NOT DEFINITE\n", "did not finish.*HESSIAN IS NOT DEFINITE"),
        (
            "lst",
            "1NONLINEAR MIXED",
            "AN ERROR WAS FOUND IN THE CONTROL STATEMENTS.\n",
            "never started.*AN ERROR WAS FOUND",
        ),
        ("lst", "#METH", "", "stopped before its estimation"),
        ("lst", "4.00E+00", "4.02E+00", "THETA1 is 4 against 4.02"),
        ("lst", "1.60E-01", "1.70E-01", r"OMEGA\(2,2\) is 0.16 against 0.17"),
        ("lst", "120.500", "120.600", "120.500 against 120.600"),
        ("lst", "  7.50E-01\n", "\n", "not the estimates that 1.lst prints"),
        ("ext", "-1000000000", "12", "no final estimates"),
        ("ext", "-1000000001", "13", "lacks the standard errors"),
        ("ext", "4.0E+00 0.0E+00", "NaN 0.0E+00", "THETA1 is no number"),
        ("ext", " 1.6E-01 120.5", "", "cut short"),
    ],
)
def test_bad_input_is_refused_with_its_cause(run, file, old, new, words):
    run.change(f"run/1.{file}", old, new)
    with pytest.raises(pmx.Refusal, match=words):
        run.model()


def test_without_an_ext_file_the_listings_digits_are_used_and_said_to_be(run):
    assert "three digits" not in run.model().parameters().caption
    (run.path / "run/1.ext").unlink()
    table = run.model().parameters()
    assert "three digits" in table.caption
    assert [table.value(name, parameter="OMEGA(2,1)") for name in ("estimate", "estimate_se")] == [
        -0.06,
        0.02,
    ]
    assert table.value("fixed", parameter="THETA3") == 1 and run.model().record().value("ofv") == 120.5
    listing = (run.path / "run/1.lst").read_text()
    (run.path / "run/1.lst").write_text(listing[: listing.index("  1.60E-01")])
    with pytest.raises(pmx.Refusal, match="cannot be read whole"):
        run.model()


def test_the_file_of_a_chain_is_not_taken_for_the_estimates(run):
    run.change("run/1.lst", "$EST METHOD=1", "$EST METHOD=CHAIN FILE=1.chn NSAMPLE=4\n$EST METHOD=1")
    run.change("run/1.lst", " #TBLN:      1\n", " #METH: Chain Method Processing\n #TBLN:      1\n")
    write(run.path, "run/1.chn", (run.path / "run/1.ext").read_text().replace("4.0E+00", "9.0E+00"))
    assert run.model().parameters().value("estimate", parameter="THETA1") == 4


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("$COV", "$EST METHOD=IMP EONLY=1\n$COV", "ends after 1 of its 2"),
        ("First Order Conditional Estimation with Interaction", "First Order: D-OPTIMALITY", "a design"),
    ],
)
def test_a_listing_that_holds_no_finished_fit_is_refused(run, old, new, words):
    run.change("run/1.lst", old, new)
    with pytest.raises(pmx.Refusal, match=words):
        run.model()


def test_a_random_method_that_was_run_again_is_reported_as_such(run):
    run.change(
        "run/1.lst",
        "First Order Conditional Estimation with Interaction",
        "Importance Sampling",
        "4.00E+00",
        "4.10E+00",
    )
    assert "another execution" in run.model().parameters().caption
    run.change("run/1.lst", "4.10E+00", "4.70E+00")  # 3.5 SE
    with pytest.raises(pmx.Refusal, match="not the estimates"):
        run.model()


def test_of_several_estimating_problems_one_must_be_chosen(run):
    head, output = (run.path / "run/1.lst").read_text().split(" PROBLEM NO.:         1")
    head = head.replace("License", "$PROB again\n$EST MAX=0\nLicense")
    second = output.replace("#TBLN:      1", "#TBLN:      2").replace("120.500", "99.000")
    (run.path / "run/1.lst").write_text(f"{head} PROBLEM NO.:   1{output} PROBLEM NO.:   2{second}")
    ext = (run.path / "run/1.ext").read_text()
    (run.path / "run/1.ext").write_text(ext + ext.replace("NO.     1", "NO.     2").replace("120.5", "99.0"))
    with pytest.raises(pmx.Refusal, match="problems 1 and 2 each have estimates"):
        run.model()
    assert [run.model(problem=n).record().value("ofv") for n in (1, 2)] == [120.5, 99]


@pytest.mark.parametrize(
    ("record", "comments", "fixed"),
    [
        ("$THETA NAMES(CL, V) (0,1,5) 2 ; own", ["CL", "V"], [0, 0]),
        ("$THETA (0,1,5) (0,2) ; two on a line\n 3 FIX ; c", ["", "", "c"], [0, 0, 1]),
        (
            "$thetas (0 1 FIXED)x2\n$THE\n; a comment alone\n(1,1,1);b NUMBERPOINTS=3",
            ["", "", "b NUMBERPOINTS=3"],
            [1, 1, 1],
        ),
        (
            "$THETA CL=(0,,9) NUMBERPOINTS=3\n$THETAP 1 ; prior\n$THETA (-INF,.1E+1,INF) ; V",
            ["CL", "V"],
            [0, 0],
        ),
    ],
)
def test_comments_stay_with_their_thetas(record, comments, fixed):
    thetas = problems_of(f"$PROB\n{record}")[0].thetas()
    assert ([theta.comment for theta in thetas], [theta.fixed for theta in thetas]) == (comments, fixed)


def test_blocks_of_omega_are_placed():
    records = "$OMEGA .1 (.2 FIX)\n$OMEGA BLOCK(2) VALUES(0.1,0.01) FIX\n$OMEGA BLOCK SAME(2)\n$OME DIAG(1) SD 0.3 ; last"
    matrix = problems_of(f"$PROB\n{records}")[0].matrix("OMEGA")
    assert [place for place, element in matrix.items() if element.fixed] == [(2, 2), (3, 3), (4, 3), (4, 4)]
    assert (matrix[8, 7].same_as, matrix[9, 9].comment) == ((4, 3), "last")


def damaged(content, rng):
    lines, i = content.splitlines(keepends=True), rng.randrange(len(content))
    line = rng.randrange(len(lines))
    junk = rng.choice(
        [
            b"",
            b"\x00",
            b"\xff",
            b"NaN",
            b"1E+999",
            b"-",
            b",",
            b"(",
            b")",
            b"$",
            b"\n",
            b"99999999999",
            b'"',
            b"=",
        ]
    )
    return rng.choice(
        [
            content[:i],
            content[:i] + junk + content[i + rng.randrange(4) :],
            content[:i] + junk + content[i:],
            b"".join(lines[:line] + lines[line + 1 :]),
            b"".join(lines[: line + 1] + lines[line:]),
        ]
    )


@pytest.mark.parametrize("program", ["run", "results"])
def test_damaged_files_give_a_report_or_a_refusal(monolix, program):
    files = [path for path in sorted((monolix.path / program).rglob("*")) if path.is_file()]
    files += [monolix.path / "pk.csv", monolix.path / "run/1.lst"] * (program == "run")
    outcomes = set()
    for seed in range(150):
        rng = random.Random(seed)
        content = (file := rng.choice(files)).read_bytes()
        file.write_bytes(damaged(content, rng))
        try:
            analysis = monolix.model([program])
            repr(analysis.parameters() + analysis.record() + analysis.summary() + analysis.correlations())
            repr(monolix.errors(run=program, predictions="PRED" if program == "run" else "popPred").ledger())
            outcomes.add("report")
        except pmx.Refusal:
            outcomes.add("refusal")
        except Exception as error:
            raise AssertionError(f"seed {seed}, {file.name}") from error
        file.write_bytes(content)
    assert outcomes == {"report", "refusal"}
