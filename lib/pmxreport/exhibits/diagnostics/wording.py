"""The sentences that define the diagnostics chapter's exhibits, made from its parameters."""

from pmxreport.data.measurements import Endpoint
from pmxreport.faults import counted
from pmxreport.params.measured import Measured
from pmxreport.params.scored import Scored


def with_unit(text: str, unit: str | None) -> str:
    return f"{text} ({unit})" if unit else text


def quantity(params: Measured, endpoint: Endpoint) -> str:
    """What was observed, such as `DV (mg/L) for DVID 1`."""
    which = f" for {params.endpoint} {endpoint.value}" if endpoint.value is not None else ""
    return with_unit(params.observation, endpoint.unit) + which


def population(params: Measured, endpoint: Endpoint) -> str:
    where = f" with {params.where}" if params.where else ""
    text = f"A record is one observation{where}"
    if below := int(endpoint.blq.sum()):
        text += f"; {counted(below, 'record')} below the quantification limit {'is' if below == 1 else 'are'} left out"
    elif params.blq is False:
        text += "; records flagged as below the quantification limit count as measured"
    return text + ("." if endpoint.unit else ". The unit was not stated.")


def sign(params: Scored) -> str:
    over = "positive" if params.error == "prediction - observation" else "negative"
    return f"Error is {params.error.replace('-', '−')}, so a {over} value is over-prediction."
