"""The sentences that define the calibration chapter's exhibits, made from its parameters."""

from pmxreport.data.follow_up import FollowUp
from pmxreport.exhibits.calibration.estimates import FEW
from pmxreport.faults import listed
from pmxreport.params.calibration import Calibration
from pmxreport.params.coerce import number_text

SIGN = "The difference is observed − predicted, in percentage points, so a negative value is over-prediction."
ESTIMATOR = "Observed risk is 1 − Kaplan-Meier, which takes censoring to be independent of the outcome within each group."
SPARSE = f"Sparse: fewer than {FEW} events, or fewer than {FEW} subjects at risk at the horizon."
MOVER = "combine those of the two risks (MOVER); they allow for censoring, and are approximate"
_VALIDATION = {
    "external": "Validation is external.",
    "split": "Validation is on a held-out part of the data.",
    "cross-validation": "Validation is by cross-validation.",
    "apparent": "Validation is only apparent: the model was fitted to these subjects, so agreement is optimistic.",
}


def when(params: Calibration, time: float) -> str:
    if params.time_unit is None:
        return f"time {number_text(time)}"
    singular = time == 1 and params.time_unit in ("hours", "days", "weeks", "months", "years")
    return f"{number_text(time)} {params.time_unit[:-1] if singular else params.time_unit}"


def target(params: Calibration, data: FollowUp, prediction: str) -> str:
    """What is predicted, for titles."""
    outcome = params.outcome or "the event"
    return f"{params.prediction_name(prediction)}: risk of {outcome} by {when(params, data.horizon)}"


def population(params: Calibration, data: FollowUp) -> str:
    where = f" and {params.where}" if params.where else ""
    return (
        f"Subjects still followed after the landmark ({when(params, data.landmark)}), with a prediction{where}. "
        f"An event is {params.event} {listed(params.event_codes, 'or')} up to and including the horizon "
        f"({when(params, data.horizon)}). "
        + ("The unit of time was not stated. " if params.time_unit is None else "")
        + ("Predicted risk is 1 − predicted survival. " if params.predicts == "survival" else "")
        + _VALIDATION[params.validation]
    )


def definitions(data: FollowUp) -> str:
    return " ".join(filter(None, (grouping.definition for grouping in data.groupings)))
