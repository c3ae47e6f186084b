"""The abbreviations of reports, each spelt out once."""

ABBREVIATIONS = {
    "AFE": "average fold error",
    "AUC": "area under the receiver operating characteristic curve",
    "CI": "confidence interval",
    "CWRES": "conditional weighted residual",
    "F20": "percent of records within 20% of the observation",
    "F30": "percent of records within 30% of the observation",
    "GMFE": "geometric mean fold error",
    "ICI": "integrated calibration index",
    "IWRES": "individual weighted residual",
    "MAE": "mean absolute error",
    "MAPE": "mean absolute percentage error",
    "MdAE": "median absolute error",
    "MDAPE": "median absolute percentage error",
    "MDPE": "median percentage error",
    "ME": "mean error",
    "MPE": "mean percentage error",
    "NE": "not estimable",
    "NPDE": "normalised prediction distribution error",
    "NRMSE": "RMSE in percent of the mean observation",
    "O/E": "ratio of observed to mean predicted (expected) risk",
    "RMSE": "root mean squared error",
    "rRMSE": "root mean squared percentage error",
    "SD": "standard deviation",
    "SE": "standard error",
}


def spelled(*abbreviations: str) -> str:
    """A note that spells abbreviations out.

    >>> spelled("ME", "CI")
    'ME, mean error; CI, confidence interval.'
    """
    return "; ".join(f"{each}, {ABBREVIATIONS[each]}" for each in abbreviations) + "."
