"""The abbreviations of reports, each spelt out once."""

from pmxreport.metrics import METRIC_LABELS

ABBREVIATIONS = {
    **{label.header: label.meaning for label in METRIC_LABELS.values()},
    "AUC": "area under the receiver operating characteristic curve",
    "CI": "confidence interval",
    "CV": "coefficient of variation",
    "CWRES": "conditional weighted residual",
    "ICI": "integrated calibration index",
    "IPA": "index of prediction accuracy",
    "IIV": "inter-individual variability",
    "IOV": "inter-occasion variability",
    "IWRES": "individual weighted residual",
    "NE": "not estimable",
    "NPDE": "normalised prediction distribution error",
    "O/E": "ratio of observed to mean predicted (expected) risk",
    "RSE": "relative standard error",
    "SD": "standard deviation",
    "SE": "standard error",
}
AMBIGUOUS = {"AUC"}
"""What an author's own words are likely to use in another sense."""


def spelled(*abbreviations: str) -> str:
    """A note that spells abbreviations out.

    >>> spelled("ME", "CI")
    'ME, mean error; CI, confidence interval.'
    """
    return "; ".join(f"{short}, {ABBREVIATIONS[short]}" for short in abbreviations) + "."
