"""The sentences that define the diagnostics chapter's exhibits, made from its parameters."""

from pmxreport.data.estimates import depends_on_observation
from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.data.table import Table
from pmxreport.data.where import columns_in
from pmxreport.exhibits.diagnostics.columns import error_unit
from pmxreport.faults import counted, listed
from pmxreport.params.coerce import number_text
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.params.measured import Measured
from pmxreport.params.scored import Scored
from pmxreport.stats.values import Statistics, number

FEW = 10
POOLED = "All (pooled)"
BY_SUBJECT = "Intervals are by jackknife, with the subject as the unit."
NO_INTERVALS = "No subject column was given, so there are no intervals."
MANY_BLQ = (
    "Over 10% of the records are below the quantification limit. Leaving them out makes even a true model "
    "seem to under-predict: see a visual predictive check, which counts them."
)


def with_unit(text: str, unit: str | None) -> str:
    return f"{text} ({unit})" if unit else text


def which(params: Measured, endpoint: Endpoint) -> str:
    """The words that name the endpoint, where there are several."""
    return "" if endpoint.value is None else f" for {params.endpoint} {endpoint.value}"


def quantity(params: Measured, endpoint: Endpoint) -> str:
    """What was observed, such as `DV (mg/L) for DVID 1`."""
    unit = error_unit(params, endpoint.unit) if isinstance(params, Scored) else endpoint.unit
    return with_unit(params.observation, unit) + which(params, endpoint)


def population(params: Measured, endpoint: Endpoint) -> str:
    where = f" with {params.where}" if params.where else ""
    text = f"A record is one observation{where}"
    beyond = {
        "below the quantification limit": int(endpoint.blq.sum()) + endpoint.ignored_blq,
        "above the upper limit": int(endpoint.alq.sum()),
    }
    if total := sum(beyond.values()):
        left_out = listed(f"{counted(n, 'record')} {side}" for side, n in beyond.items() if n)
        text += f"; {left_out} {'is' if total == 1 else 'are'} left out"
    elif params.blq is False:
        text += "; records flagged as below the quantification limit count as measured"
    return text + ("." if endpoint.unit else ". The unit was not stated.")


def sign(params: Scored) -> str:
    over = "positive" if params.sign > 0 else "negative"
    fold = " So is an AFE above 1." * ("afe" in params.metrics)
    return f"Error is {params.error.replace('-', '−')}, so a {over} value is over-prediction.{fold}"


def intervals(params: Measured) -> str:
    return BY_SUBJECT if params.subject else NO_INTERVALS


def cut_points(params: Measured) -> str:
    """The cuts and boundary rules in short, for an exhibit of all subgroups."""
    parts = []
    for closed, side in (("left", "above"), ("right", "below")):
        cuts = [
            f"{each.title}{f' ({each.column})' * (each.title != each.column)} at "
            + " ".join(filter(None, [listed(map(number_text, each.cuts)), each.unit]))
            for each in params.variables
            if each.cuts and each.closed == closed
        ]
        if cuts:
            parts.append(f"Cuts: {'; '.join(cuts)}. A value on a cut is in the interval {side} it.")
    return " ".join(parts)


def on_observation(params: Measured, endpoint: Endpoint, grouping: Grouping) -> bool:
    return grouping.column is not None and depends_on_observation(endpoint.table, params, grouping.column)


def selection_effect(params: Measured, endpoint: Endpoint, *groupings: Grouping) -> str:
    """The note for groups that are made from the observation, if there are any."""
    names = [each.name for each in groupings if on_observation(params, endpoint, each)]
    return (
        f"The groups by {listed(names)} depend on the observation. Low values are low partly by chance, so even "
        "a true model over-predicts low observations and under-predicts high ones. Grouping by the population "
        "prediction avoids this."
    ) * bool(names)


def selected(params: Diagnostics, table: Table) -> str:
    """A warning, where a filter looks at the observation or at what was computed from it."""
    used = [name for rule in (params.where, params.observed_when) for name in columns_in(rule)]
    columns = [name for name in dict.fromkeys(used) if depends_on_observation(table, params, name)]
    return (
        f"Records are selected by {listed(columns)}, and so by their observed value. That can bias every error, "
        "even those of a true model."
    ) * bool(columns)


def has_few(params: Measured, row: Statistics) -> bool:
    """Such a row is flagged, and is never ranked."""
    return number(row, "subjects" if params.subject else "n") < FEW


def blq_flags(row: Statistics, ignored: int = 0) -> list[str]:
    """`ignored` samples below the limit are in none of the row's counts."""
    return [MANY_BLQ] if 10 * (number(row, "blq") + ignored) > number(row, "assigned") + ignored else []


def few_flags(params: Measured, *rows: Statistics) -> list[str]:
    """The flag of a row, or of a difference between rows, that rests on few subjects."""
    few = all(row["n"] for row in rows) and any(has_few(params, row) for row in rows)
    where = " in a group" * (len(rows) > 1)
    unit = "subjects" if params.subject else "records"
    return [f"Few {unit}: fewer than {FEW}{where}, so the metrics are imprecise."] * few
