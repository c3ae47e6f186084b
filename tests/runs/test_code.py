"""What a model's code says. Each answer was worked out from the line by hand."""

import random

import numpy as np
import pytest

import pmxreport as pmx
from pmxreport.data.runs.code import Code
from pmxreport.data.runs.control import problems_of
from runs.test_drafts import drafted


def code(text, record="ERROR"):
    lines = text.replace(" | ", "\n")
    return Code(problems_of(f"$PROB\n$INPUT ID DV FLAG BLQ WT\n${record}\n{lines}\n")[0])


@pytest.mark.parametrize(
    ("text", "theta", "eta"),
    [
        ("CL = THETA(1) * EXP(ETA(1))", None, "lognormal"),
        ("ltv = theta(1) ; any case | mu_1 = ltv | cl = dexp(mu_1 + eta(1))", "log", "lognormal"),
        ("MU_1 = LOG(THETA(1)) | CL = EXP(MU_1 + ETA(1))", None, "lognormal"),
        ("CL = EXP(THETA(1) + 7.5D-1 * LOG(WT/70) &\n + ETA(1))", "log", "lognormal"),
        ("CL = THETA(2) * (1 + THETA(1) * (WT - 65)) * EXP(ETA(1))", None, "lognormal"),
        ("CL = THETA(2) * EXP(THETA(1) * WT) + ETA(1)", None, None),
        ("V = 10**(THETA(1) + ETA(1))", None, None),
        ("IMAX = 1/(1 + 1/EXP(THETA(1)))", "logit", None),
        ("ODDS = EXP(THETA(1) + ETA(1)) | F1 = ODDS / (1 + ODDS)", None, None),
        ("L = LOG(THETA(1) / (1 - THETA(1))) | F1 = 1 / (1 + EXP(-L - ETA(1)))", None, None),
        ("P = EXP(ETA(1)) | CL = THETA(1) * EXP((P**THETA(2) - 1) / THETA(2))", None, None),
        ("CP = EXP(THETA(1) + ETA(1)) | E = CP / (THETA(2) + CP)", "log", "lognormal"),
        ("IC50 = THETA(1) * EXP(ETA(1)) | E = 1 / (1 + F / IC50)", None, "lognormal"),
        ("STEP = THETA(2) + THETA(1) | P = EXP(STEP) / (1 + EXP(STEP))", None, None),
        ("CL = EXP(THETA(1) + ETA(1)) | $THETAR | THETAR(1) = EXP(THETA(1))", None, "lognormal"),
    ],
)
def test_the_scale_of_a_parameter(text, theta, eta):
    assert [code(text, "PK").transform(name) for name in ("THETA_1", "ETA_1")] == [theta, eta]


@pytest.mark.parametrize(
    ("text", "error", "scale"),
    [
        ("Y = F + F * ERR(1) + ERR(2)", "proportional", None),
        ("IPRED = A(2) / V | Y = IPRED * EXP(EPS(1))", "proportional", None),
        ("W = THETA(3) * F | Y = F + W * EPS(1)", None, None),
        ("IPRED = LOG(F + 1E-4) | IF (F.LE.0) IPRED = -9 | Y = IPRED + EPS(1)", "lognormal", "log"),
        ("IPRED = LOG(.025) | IF (F.GT.0) IPRED = LOG10(A(1) / V) | Y = IPRED + EPS(1)", None, "log10"),
        ("IF (BLQ == 1) THEN | Y = LOG(F) | ELSE | Y = F + EPS(1) | END IF", None, None),
        ("P = F | IF (FLAG.EQ.1) P = LOG(F) | Y = P + EPS(1)", None, "mixed"),
    ],
)
def test_the_residual_error_and_the_scale_of_the_observation(text, error, scale):
    assert (code(text).transform("EPS_1"), code(text).scale) == (error, scale)


@pytest.mark.parametrize(
    ("text", "differ"),
    [
        ("IF (FLAG.EQ.1) Y = A(1) + EPS(1) | IF (FLAG.EQ.2) Y = A(2) + EPS(2)", True),
        ("IF (FLAG == 1) THEN | P = F | ELSE | P = 100 - F | ENDIF | Y = P + EPS(1)", True),
        ("P = F | IF (FLAG.EQ.2.AND.BLQ.EQ.0) P = A(3) | Y = P + EPS(1)", True),
        ("Y = (2 - FLAG) * (A(1) + EPS(1)) + (FLAG - 1) * (A(2) + EPS(2))", True),
        ("Y = F + EPS(1) | IF (FLAG.GT.1.5) Y = A(3) + EPS(2)", True),
        ("Y = F + EPS(1) | IF (FLAG.GT.2) Y = A(3) + EPS(2)", False),
        ("IF (FLAG.EQ.1) Y = F + EPS(1) | IF (FLAG.EQ.2) Y = F * (1 + EPS(2))", False),
        ("IF (FLAG.EQ.1) Y = F + EPS(1) | IF (FLAG.EQ.2) F_FLAG = 1 | IF (FLAG.EQ.2) Y = 1 - F", False),
    ],
)
def test_endpoints_are_branches_that_predict_different_things(text, differ):
    assert code(text).switches == ["FLAG"]
    assert code(text).separates("FLAG", np.array([1.0, 2.0]), {"BLQ": 0}) is differ


def test_no_code_is_too_odd():
    rng = random.Random(1)
    words = (
        "Y = F A(1) THETA(1) ETA(1) EPS(1) EXP( LOG( ( ) ) ** / - + 0 9E99 , IF( FLAG.EQ.1 THEN ELSE ENDIF"
    )
    for _ in range(300):
        lines = ("".join([rng.choice(["Y=", "X=", ""]), *rng.choices(words.split(), k=4)]) for _ in range(30))
        found = code("\n".join(lines))
        assert found.scale in (None, "log", "log10", "mixed")
        assert found.separates("FLAG", np.array([1.0, 2.0]), {}) in (True, False)
        assert found.transform("THETA_1") in (None, "log", "logit")


def test_a_draft_follows_the_code_against_a_comment(run):
    run.change("run/1.lst", "1. Clearance (L/h)", "log CL", "logit F", "F")
    declared = drafted(run.path, "run")[1]["model"]["parameters"]
    assert "transform" not in declared["THETA1"] and declared["THETA2"]["transform"] == "logit"


def test_logarithms_are_not_taken_for_concentrations(run):
    run.change("run/1.lst", "$THE", "$ERROR\nY = LOG(F) + EPS(1)\n$THE")
    with pytest.raises(pmx.Refusal, match="scale: log"):
        run.errors(unit="mg/L")
    assert drafted(run.path, "run")[1]["diagnostics"]["scale"] == "log"


def test_endpoints_that_only_the_code_tells_apart_are_not_pooled(run):
    run.change("run/1.lst", "$THE", "$ERROR\nY = F + EPS(1)\nIF (FLAG.EQ.3) Y = 9 * F + EPS(1)\n$THE")
    assert run.errors().errors().value("n") == 5
    run.change("pk.csv", "9,8,.,2,90,0", "9,8,.,2,90,3")
    with pytest.raises(pmx.Refusal, match="endpoint: FLAG"):
        run.errors()
    assert run.errors(where="FLAG in [0, 3]").errors().value("n") == 5
    assert drafted(run.path, "run")[1]["diagnostics"]["endpoint"] == "FLAG"
