"""The abbreviations of reports, each spelt out once."""

ABBREVIATIONS = {
    "CI": "confidence interval",
    "MAE": "mean absolute error",
    "MdAE": "median absolute error",
    "ME": "mean error",
    "NE": "not estimable",
    "RMSE": "root mean squared error",
    "SE": "standard error",
}


def spelled(*abbreviations: str) -> str:
    """A note that spells abbreviations out.

    >>> spelled("ME", "CI")
    'ME, mean error; CI, confidence interval.'
    """
    return "; ".join(f"{each}, {ABBREVIATIONS[each]}" for each in abbreviations) + "."
