"""A small NONMEM run, typed by hand in the layout of its files."""

import pytest

import pmxreport as pmx
from support import in_folder, write

CONTROL = """\
$PROB a run
$INPUT C ID TIME AMT CONC=DV WT FLAG DROP
$DATA ../pk.csv IGNORE=C
  IGNORE=(FLAG.EQ.2) ; haemolysed
$PK
CL = THETA(1) * EXP(ETA(1))
F1 = EXP(THETA(2) + ETA(2)) / (1 + EXP(THETA(2) + ETA(2)))
$THE (0, 5) ; 1. Clearance (L/h)
 0.1 ; logit F
 (0.75 FIX) ; WT on CL
$OMEGA BLOCK(2) 0.1 ; IIV CL
 0.01 0.1 ; IIV F
$SIGMA 0.1 ; Prop err
$EST METHOD=1 INTER
$COV PRINT=E
$TABLE ID TIME IPRED NOPRINT FILE=sdtab
$TABLE ID ETAS(1:LAST) IPRED FIRSTONLY NOAPPEND NOPRINT FILE=patab
"""
OUTPUT = """\
License Registered to: Somebody
1NONLINEAR MIXED EFFECTS MODEL PROGRAM (NONMEM) VERSION 7.5.1

 PROBLEM NO.:         1
 NO. OF DATA RECS IN DATA SET:        8
 TOT. NO. OF OBS RECS:        5
 TOT. NO. OF INDIVIDUALS:        3
 #TBLN:      1
 #METH: First Order Conditional Estimation with Interaction
 #TERM:
0MINIMIZATION SUCCESSFUL
 NO. OF FUNCTION EVALUATIONS USED:      245

 ETABAR IS THE ARITHMETIC MEAN OF THE ETA-ESTIMATES,
 ETABAR:         1.0000E-02 -1.0000E-01
 N:                       3           3
 ETASHRINKSD(%)  1.2500E+01
                 4.0000E+01
 EPSSHRINKSD(%)  8.0000E+00
 #TERE:
 Elapsed estimation  time in seconds:     2.26
1
 #OBJT:**************      MINIMUM VALUE OF OBJECTIVE FUNCTION      ********************
 #OBJV:**************      120.500       **************************************************
 ********************      FINAL PARAMETER ESTIMATE                 ********************
 THETA - VECTOR OF FIXED EFFECTS PARAMETERS   *********
         TH 1      TH 2      TH 3
         4.00E+00  0.00E+00  7.50E-01
 OMEGA - COV MATRIX FOR RANDOM EFFECTS - ETAS  ********
 ETA1
+        9.00E-02
 ETA2
+       -6.00E-02  1.60E-01
 SIGMA - COV MATRIX FOR RANDOM EFFECTS - EPSILONS  ****
 EPS1
+        4.00E-02
 ********************      STANDARD ERROR OF ESTIMATE               ********************
 THETA - VECTOR OF FIXED EFFECTS PARAMETERS   *********
         TH 1      TH 2      TH 3
         2.00E-01  5.00E-01 .........
 OMEGA - COV MATRIX FOR RANDOM EFFECTS - ETAS  ********
 ETA1
+        3.00E-02
 ETA2
+        2.00E-02  4.00E-02
 SIGMA - COV MATRIX FOR RANDOM EFFECTS - EPSILONS  ****
 EPS1
+        1.00E-02
"""
EXT = """\
TABLE NO.     1: First Order Conditional Estimation with Interaction: Goal Function=MINIMUM VALUE OF OBJECTIVE FUNCTION
 ITERATION    THETA1 THETA2 THETA3 SIGMA(1,1) OMEGA(1,1) OMEGA(2,1) OMEGA(2,2) OBJ
            0  5.0E+00 1.0E-01 7.5E-01 1.0E-01 1.0E-01  1.0E-02 1.0E-01 150.25
  -1000000000  4.0E+00 0.0E+00 7.5E-01 4.0E-02 9.0E-02 -6.0E-02 1.6E-01 120.5
  -1000000001  2.0E-01 5.0E-01 1.0E+10 1.0E-02 3.0E-02  2.0E-02 4.0E-02 0.0
  -1000000003  3.5E+01 1.0E-01 3.5E+00 0.0E+00 0.0E+00  0.0E+00 0.0E+00 0.0
  -1000000006  0.0E+00 0.0E+00 1.0E+00 0.0E+00 0.0E+00  0.0E+00 0.0E+00 0.0
"""
DATA = """\
C,a title,,,,,,,
C,SUBJ,TIME,AMT,CONC,WT,FLAG,BLQ,SITE
.,7,0,100,.,60,0,0,Oslo
.,7,1,.,10,61,0,0,Oslo
.,7,4,.,.,61,2,1,Oslo
.,7,8,.,4,61,0,0,Oslo
C,7,9,.,3,61,0,0,Oslo
.,9,0,100,.,90,0,0,Bern
.,9,1,.,8,90,0,0,Bern
.,9,8,.,2,90,0,0,Bern
.,3,0,100,.,.,0,0,Oslo
.,3,1,.,5,75,0,0,Oslo
"""
RECORDS = [
    (7, 0, 0, 0),
    (7, 1, 10, 12),
    (7, 8, 4, 3),
    (9, 0, 0, 0),
    (9, 1, 8, 9),
    (9, 8, 2, 2),
    (3, 0, 0, 0),
    (3, 1, 5, 8),
]
"""ID, TIME, DV and PRED."""


def table(labels, rows):
    lines = ("".join(f"{value:12.4E}" for value in row) for row in rows)
    return "\n".join(["TABLE NO.  1", f" {labels}", *lines, ""])


FILES = {
    "run/1.lst": CONTROL + OUTPUT,
    "run/1.ext": EXT,
    "pk.csv": DATA,
    "run/sdtab": table(
        "ID TIME IPRED CONC PRED RES WRES", [(i, t, y, y, p, y - p, 0.5 * bool(y)) for i, t, y, p in RECORDS]
    ),
    "run/patab": table("ID ETA1 ETA2 IPRED", [(7, 0.2, -0.1, 0), (9, -0.27, 0.1, 0), (3, 0.1, -0.3, 0)]),
}


class Folder:
    """The run's files, which a test may change."""

    def __init__(self, path):
        self.path = path
        for name, text in FILES.items():
            write(path, name, text)

    def change(self, name, *pairs):
        text = (self.path / name).read_text(encoding="utf-8")
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text, old
            text = text.replace(old, new)
        (self.path / name).write_text(text, encoding="utf-8")

    def copy(self, name="other"):
        for file, text in FILES.items():
            write(self.path, file.replace("run/", f"{name}/"), text)

    def model(self, runs=("run/1.lst",), **keys):
        return pmx.RunEstimates(in_folder(pmx.Runs, self.path, {"runs": runs, **keys}))

    def errors(self, **keys):
        return pmx.PredictionErrors(
            in_folder(pmx.Diagnostics, self.path, {"run": "run/1.lst", "predictions": "PRED"} | keys)
        )


@pytest.fixture
def run(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def monolix(tmp_path):
    files = {
        "populationParameters.txt": """
            parameter,value,CV,se_sa,rse_sa
            V_pop,10,,0.5,5
            ka_pop,1,,,
            beta_V_SEX_F,-0.2,,nan,nan
            omega_V,0.3,30.6878288,0.06,20
            b,0.1,,0.01,10""",
        "LogLikelihood/logLikelihood.txt": "criteria,importanceSampling\nOFV,100.5\nAIC,108.5\n",
        "summary.txt": """
            *  Monolix version : 2024R1  *
            Exploratory phase iterations:      500 (Stopped at the maximum number of iterations)
            Smoothing phase iterations:         89 (Autostop)
                               min      max  max/min
            Eigen values  :   0.32      1.9        6
            Number of observations (obsid 1): 3
            Number of observations (obsid 2): 2
            """,
        "predictions_y1.txt": "id,time,y1,popPred,indivPred_mode\nA,1,5,6,5.5\nA,2,3,2,3.1\nB,1,4,7,4.2\n",
        "predictions_y2.txt": "id,time,y2,popPred,indivPred_mode\nB,1,50,40,49\nA,1,30,34,31\n",
        "IndividualParameters/estimatedRandomEffects.txt": "id,eta_V_mode,eta_V_sd,SEX\nB,0.1,0.05,F\nA,-0.2,0.05,M\n",
        "FisherInformation/correlationEstimatesSA.txt": "V_pop,1,0.95,nan\nb,0.95,1,0\nomega_V,nan,0,1\n",
    }
    for name, text in files.items():
        write(tmp_path / "results", name, text)
    write(tmp_path, "pk.mlxtran", "[SETTINGS]\nGLOBAL:\nexportpath = 'results'\n")
    return Folder(tmp_path)
