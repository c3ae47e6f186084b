"""Refuse values that are not on the scale that the parameters say."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Floats, Mask
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import counted

LARGEST_LOGARITHM = {"log": 100, "log10": 43}
FEWEST_NEGATIVE = 0.02
"""The share of negative predictions that a solver's noise around 0 does not explain."""
_REMEDY = (
    "If the columns hold logarithms, write `scale: log` or `scale: log10`. If not, write `scale: linear`."
)


def refuse_other_scale(table: Dataset, params: Measured, measured: Mask, unit: str | None) -> None:
    """`measured` are one endpoint's records that are within the limits."""
    names = [name for name in (params.observation, *params.predictions) if table.find(name) in table.columns]

    def values_of(name: str) -> Floats:
        values = table.column(name).parsed[0]
        return values[measured & np.isfinite(values)]

    if params.logarithms:
        for name in names:
            if (largest := values_of(name).max(initial=0)) > LARGEST_LOGARITHM[params.stated_scale]:
                raise Refusal(
                    f"{params.origin}, scale: {name} reaches {largest:g}, which is no logarithm of a measurement.",
                    f"scale: {params.scale} says that the columns hold logarithms already. If they do not, remove it.",
                )
    named_so = unit is not None and unit.casefold().startswith(("log", "ln"))
    for run in params.context.runs:
        if run.code.scale and params.scale is None and not named_so:
            raise Refusal(
                f"{params.origin}: the code of {run.path} has a logarithm for a prediction.", _REMEDY
            )
    if params.scale is not None or unit is None or not vocabulary.is_concentration(unit):
        return
    if vocabulary.LOGARITHM.matches(params.observation):
        raise Refusal(f"{params.origin}: {params.observation} is named like a logarithm of {unit}.", _REMEDY)
    if vocabulary.is_drug_level(unit) and not vocabulary.CHANGE.matches(params.observation):
        # An additive error can make an observation negative, but not many, and no prediction.
        shares = dict.fromkeys(names[1:], FEWEST_NEGATIVE) or {params.observation: 0.25}
        for name, share in shares.items():
            values = values_of(name)
            negative = int((values < -1e-3 * np.abs(values).max(initial=0)).sum())
            if negative >= max(3, share * values.size):
                raise Refusal(
                    f"{table.name}: {name} is negative in {counted(negative, 'record')}, "
                    f"which a concentration in {unit} cannot be.",
                    _REMEDY,
                )
