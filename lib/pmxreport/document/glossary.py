"""The abbreviations of reports, each spelt out once."""

from pmxreport.metrics import METRIC_LABELS

AMBIGUOUS = {
    "AUC": "area under the receiver operating characteristic curve",
    "CRCL": "creatinine clearance",
    "IPRED": "individual prediction",
    "PRED": "population prediction",
    "TAD": "time after dose",
    "WT": "body weight",
}
"""Those that an author's words or columns may use in another sense."""
ABBREVIATIONS = {
    **{label.header: label.meaning for label in METRIC_LABELS.values()},
    **AMBIGUOUS,
    "BLQ": "below the limit of quantification",
    "CI": "confidence interval",
    "CV": "coefficient of variation",
    "CWRES": "conditional weighted residual",
    "DV": "dependent variable",
    "EVID": "event identifier",
    "ICI": "integrated calibration index",
    "IPA": "index of prediction accuracy",
    "IIV": "inter-individual variability",
    "IOV": "inter-occasion variability",
    "IWRES": "individual weighted residual",
    "LLOQ": "lower limit of quantification",
    "MDV": "missing dependent variable",
    "NE": "not estimable",
    "NPDE": "normalised prediction distribution error",
    "O/E": "ratio of observed to mean predicted (expected) risk",
    "OFV": "objective function value",
    "Q-Q": "quantile-quantile",
    "RSE": "relative standard error",
    "SD": "standard deviation",
    "SE": "standard error",
    "ULOQ": "upper limit of quantification",
    "VPC": "visual predictive check",
}


def spelled(*abbreviations: str) -> str:
    """A note that spells abbreviations out.

    >>> spelled("ME", "CI")
    'ME, mean error; CI, confidence interval.'
    """
    return "; ".join(f"{short}, {ABBREVIATIONS[short]}" for short in abbreviations) + "."
