"""What columns are usually called, by their role: in NONMEM, PsN, Monolix, nlmixr2, Phoenix, Pmetrics and CDISC.

This is the only list of such names. `init` drafts from it, and the chapters guard against mistakes with it.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise, takewhile


class Role:
    """The usual names of one kind of column, in the order of preference. Letter case is ignored.

    Iterating gives the plain `names`. A `pattern` recognises further ones.

    >>> FITTED.matches("IPRED_102"), ENDPOINT.among(["ID", "cmt", "ObsName"])
    (True, ['ObsName', 'cmt'])
    """

    def __init__(self, names: str = "", pattern: str | None = None) -> None:
        self._names = names.split()
        expressions = [*map(re.escape, self._names), *filter(None, [pattern])]
        self._expressions = [re.compile(expression, re.IGNORECASE) for expression in expressions]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def matches(self, name: str) -> bool:
        return any(expression.fullmatch(name) for expression in self._expressions)

    def among(self, columns: Iterable[str]) -> list[str]:
        """The columns that have this role, the preferred first."""
        names = list(columns)
        found = (name for expression in self._expressions for name in names if expression.fullmatch(name))
        return list(dict.fromkeys(found))


# Who and when
SUBJECT = Role("ID USUBJID SUBJID subject", r"subject_?id|patient(_?id)?|pat_?id")
UNIQUE_SUBJECT = Role("USUBJID")
ID_REPEAT = "ID repeat"
"""The column that `read_table` adds where NONMEM's individuals share an ID, as a DataFrame's order may change."""
STUDY = Role("STUDY STUDYID STUD STDY STUDYN STUDYIDN STUDY_ID PROTOCOL PROT TRIAL")
ROW_NUMBER = Role("NUM ROW REF RECSEQ nlmixrRowNums")
TIME = Role("TIME IVAR xsim TAFD AFRLT")
TIME_AFTER_DOSE = Role("TAD")

COVARIATE = Role(
    pattern=r"b?(wt|wgt|weight|bw|age|ht|height|bmi|bsa|crcl|clcr|egfr|alb|scr|dose|time|tad)[0b]?"
)
"""A few usual ones, which need no further look."""
CATEGORY = Role(
    "SEX GENDER GNDR RACE ETHNIC ETHNICITY COUNTRY REGION SITE ARM TRT FORM FOOD", "stud(y|yid|yn)?"
)
"""Covariates whose numbers are codes."""
DOSE = Role("DOSE")
NO_COVARIATE = Role(" ".join([*TIME, *TIME_AFTER_DOSE]), r".*id|subj.*|(l|ln|log|o)?_?dv")
"""Times, identifiers and other forms of the observation."""

# Which records are observations
MISSING_FLAG = Role("MDV")
EVENT = Role("EVID")
AMOUNT = Role("AMT AMOUNT")
DOSING = Role("RATE SS II ADDL TINF DUR")
DERIVED = Role("DTYPE")
ADAM_PARAMETER = Role("PARAMCD")
LIKELIHOOD = "F_FLAG"
"""NONMEM's variable that is not 0 where Y is a likelihood. A run's records have it as a column."""

# What was observed
OBSERVATION = Role("DV ysim", r"y\d*|conc(entration)?|obs(erved|ervation)?|aval")
LOGARITHM = Role(pattern=r"ldv|(ln|log|log10)[_.]?(dv|conc\w*|cp|y|obs|aval|vl)")
CHANGE = Role(pattern=r"p?chg|p?cfb|.*(change|delta).*")
COMPARTMENT = Role("CMT")
ENDPOINT = Role("DVID YTYPE PARAMCD PCTESTCD ObsName outeq ANALYTE ENDPOINT CMT")
SPECIMEN = Role("PCSPEC LBSPEC SPECIMEN MATRIX")

# Quantification limits
LIMIT_FLAG = Role("BLQ BQL BLOQ BLLOQ BLQFL BLQFN CENS censored censoring CObsBQL")
UPPER_LIMIT_FLAG = Role("ALQ ALOQ AULOQ ALQFL")
RESULT_TEXT = Role("PCSTRESC PCORRES AVALC AVALCAT1 AVALCAT2")
"""The laboratory's result as it was reported: a number, or words such as <BLQ."""
RESULT_CATEGORY = Role("AVALCAT1 AVALCAT2")
"""These may also sort results into ranges, such as <50, that have nothing to do with a limit."""
LOWER_LIMIT = Role("LLOQ ALLOQ PCLLOQ LOQ")
UPPER_LIMIT = Role("ULOQ PCULOQ")

# Copies of the same records, stacked in one table
REPLICATE = Role("REPI IREP NREP ISIM SIM sim.id .rep REP REPLICATE")
ASSAY_REPLICATE = Role("REP REPLICATE")
"""These may also number the repeated assays of a sample."""
SCENARIO = Role("pred.type icen Scenario MODEL")

# What the model gave
POPULATION_PREDICTION = Role("PRED popPred")
FITTED = Role(pattern=r"(.+\.)?(c?ipre(d.*)?|ind(iv)?pred.*|post_?(median|mean))")
"""Individual predictions, which were fitted to the subject's own observations. A run's label may lead."""
USUAL_FITTED = Role(pattern=r"c?ipre(di?)?(_\w*\d\w*)?|ind(iv)?pred_?mode|post_?median")
"""Of the variants that a program writes, the one to report."""
NONMEM_RESIDUAL = Role("RES WRES CWRES")
"""NONMEM writes 0 in these for a record that it did not fit. IRES and IWRES are the modeller's own."""
WEIGHTED_RESIDUAL = Role("CWRES CWRESI NPDE")
INDIVIDUAL_RESIDUAL = Role("IWRES IWRE IWRESI CIWRES CIWRESI indWRes_mode")
RESIDUAL = Role(pattern=r"(n|c|e|ec|pc|c?i)?w?resi?([_.\d].*)?|iwre|(ind|pop|mean)wres.*|n?pde?([_.].*)?")
RANDOM_EFFECT = Role("nCl nV nKa nV2 nCl2", r"eta?\d+|eta[(._].+|eta[a-z]\w*")
RANDOM_EFFECT_COLUMNS = ("ET*", *RANDOM_EFFECT)
"""What to read, so that all random effects are among the columns."""
PARAMETER = Role(
    pattern=r"i?(cl[rm]?|v[1-4cpdm]?|vss|q[1-4]?|ka?|kel?|k\d\d|mat|mtt|alag\d|tlag|[fd]\d|[ei]max|[ei]c50|kin|kout"
    r"|auc\w*|c(max|min|avg|trough)\w*)([_/]?f)?i?"
)
_IMPUTED = Role(pattern=r".*_simblq_.*")
_MONOLIX_ESTIMATE = re.compile(r"(.+)_(mode|mean|saem|sd)", re.IGNORECASE)
_MODEL_OUTPUT = Role(pattern=r".*pred.*|a\d+|c")

OF_RECORDS = (
    *("PRED", "TIME", LIKELIHOOD, *MISSING_FLAG, *EVENT, *AMOUNT, *NONMEM_RESIDUAL, *DERIVED),
    *(*ENDPOINT, *SPECIMEN, *LIMIT_FLAG, *UPPER_LIMIT_FLAG, *RESULT_TEXT, *REPLICATE, *SCENARIO),
)
"""The columns that are read, where a table has them, to tell which records may count."""

# Time to an event
STATUS = Role("status event CNSR death dead died outcome", r"cens(or(ed)?)?")
FOLLOW_UP = Role("time AVAL futime", r"(event|surv|obs|fu|follow_?up)_?time|(day|week|month|year)s")
LANDMARK = Role("landmark")
HORIZON = Role("horizon window")

_AMOUNT_PER_VOLUME = re.compile(r"(?i:[a-zµμ]+ ?(/|per) ?[dmµμu]?l|[a-zµμ]+[ .·][dm]?l\^?[-−]1)|[pnµμum]M")
_DRUG_LEVEL = re.compile(r"(?i:([pnµμum]g|mcg|[pnµμu]mol|copies) ?/ ?m?l)|[pnµμu]M")


_USUAL_NAMES = {
    "Time": Role("TIME IVAR"),
    "Time after first dose": Role("TAFD AFRLT"),
    "Time after dose": TIME_AFTER_DOSE,
    "Population prediction": POPULATION_PREDICTION,
    "Individual prediction": Role("IPRED IPRE CIPRED CIPREDI indivPred_mode indPred_mode"),
    "Age": Role("AGE"),
    "Body weight": Role("WT WGT WEIGHT"),
    "Height": Role("HT HEIGHT"),
    "Body mass index": Role("BMI"),
    "Body surface area": Role("BSA"),
    "Creatinine clearance": Role("CRCL CLCR"),
    "Serum creatinine": Role("SCR"),
    "Albumin": Role("ALB"),
    "Sex": Role("SEX"),
    "Race": Role("RACE"),
    "Dose": DOSE,
    "Study": Role("STUDY STUDYID"),
}


def usual_name(column: str) -> str:
    """What a column of this name usually holds, in words; or else the name itself.

    >>> usual_name("wt"), usual_name("MED1")
    ('Body weight', 'MED1')
    """
    return next((name for name, role in _USUAL_NAMES.items() if role.matches(column)), column)


def is_concentration(unit: str) -> bool:
    """
    >>> [is_concentration(unit) for unit in ("ng/mL", "mmol/L", "µM", "mm", "mL/min")]
    [True, True, True, False, False]
    """
    return bool(_AMOUNT_PER_VOLUME.fullmatch(unit))


def is_drug_level(unit: str) -> bool:
    """Whether a unit is usual for drugs, as mmol/L and mg/dL are not: changes from baseline come in those."""
    return bool(_DRUG_LEVEL.fullmatch(unit))


def has_appended_columns(columns: Iterable[str]) -> bool:
    """Whether the columns hold the four that NONMEM appends to a table. In nlmixr2, IPRED follows the same four."""
    return bool(re.search(r" DV PRED RES WRES (?!IPRED )", f" {' '.join(columns)} "))


def random_effects(columns: Iterable[str]) -> list[str]:
    """The random effects among some columns, in their order. Monolix writes several estimates of each, and its SD.

    >>> random_effects(["eta_V_SAEM", "eta_V_mode", "eta_V_sd", "ETACL", "ET10", "ETHNIC"])
    ['eta_V_mode', 'ETACL', 'ET10']
    """
    estimates: dict[str, dict[str, str]] = {}
    for name in filter(RANDOM_EFFECT.matches, columns):
        found = _MONOLIX_ESTIMATE.fullmatch(name)
        effect, kind = (found[1], found[2].lower()) if found else (name, "mode")
        estimates.setdefault(effect, {})[kind] = name
    best = (kinds.get("mode") or kinds.get("mean") or kinds.get("saem") for kinds in estimates.values())
    return list(filter(None, best))


def monolix_observation(columns: list[str]) -> str | None:
    """The observed column of Monolix's predictions. It follows the time, and any regressors follow it.

    >>> monolix_observation(["id", "OCC", "time", "conc", "WT", "popPred"]), monolix_observation(["id", "DV"])
    ('conc', None)
    """
    leading = list(takewhile(lambda name: not re.match("popPred|indivPred", name), columns))
    if len(leading) == len(columns):
        return None
    after_time = [name for before, name in pairwise(leading) if before.casefold() == "time"]
    if len(leading) in (2, 3) and not TIME.matches(leading[-1]):  # there is no room for a regressor
        return leading[-1]
    return next(iter(after_time), None)


def is_estimate(name: str, columns: Collection[str]) -> bool:
    """Whether a name is that of something computed from the observations, in a table of these columns.

    A parameter is known by its usual name, or by a typical value or a random effect that is named after it.

    >>> [is_estimate(name, ["TVBASE"]) for name in ("CL", "BASE", "V_mode", "EWRES", "CLCR", "WT")]
    [True, True, True, True, False, False]
    """
    unlabelled = name.rpartition(".")[2]  # as in final.CL, of one of several runs
    roles = FITTED, RESIDUAL, RANDOM_EFFECT, PARAMETER, _IMPUTED
    if any(role.matches(name) or role.matches(unlabelled) for role in roles):
        return True
    relatives = [f"{prefix}{name}" for prefix in ("TV", "ETA", "ETA_", "ETA.")]
    if monolix := _MONOLIX_ESTIMATE.fullmatch(name):
        relatives += [f"{monolix[1]}_mode", f"{monolix[1]}_SAEM"]
    return not {*map(str.casefold, relatives)}.isdisjoint(map(str.casefold, [name, *columns]))


def is_bookkeeping(name: str) -> bool:
    """Whether a column describes the record, the dose or the model's output, and so is no covariate."""
    roles = (
        *(ROW_NUMBER, MISSING_FLAG, EVENT, AMOUNT, DOSING, DERIVED, ENDPOINT, SPECIMEN, REPLICATE, SCENARIO),
        *(LIMIT_FLAG, UPPER_LIMIT_FLAG, RESULT_TEXT, LOWER_LIMIT, UPPER_LIMIT),
        *(_MODEL_OUTPUT, LANDMARK, HORIZON),
    )
    return any(role.matches(name) for role in roles)
