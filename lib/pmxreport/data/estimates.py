"""Which columns were computed from the observations. Groups and filters on those bias even a true model's errors."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import has_fractions
from pmxreport.data.dataset import Dataset, Floats
from pmxreport.params.measured import Measured

FEWEST_SUBJECTS, ROWS_JUDGED = 20, 5_000
SAME_RANKS = 0.95
"""No covariate that a model left out follows a random effect so closely, but the parameter that has it does."""


def columns_to_judge_by(params: Measured) -> tuple[str, ...]:
    """The random effects, if some subgroup is on a column that could be a parameter under a name of its own."""
    judged = [entry.column for entry in params.variables if entry.is_cut or params.formula_of(entry.column)]
    unknown = [name for name in params.sources(*judged) if not vocabulary.COVARIATE.matches(name)]
    return vocabulary.RANDOM_EFFECT_COLUMNS if unknown else ()


def is_estimate(table: Dataset, name: str) -> bool:
    """Whether a column is a residual, a random effect, or an individual prediction or parameter.

    Whole numbers under such a name, as in RES for a resistant strain or V1 for a visit, are a covariate.
    """
    values = table.column(name).parsed[0]
    if vocabulary.COVARIATE.matches(name) or not has_fractions(values):
        return False
    effects = (table.column(effect).parsed[0] for effect in vocabulary.random_effects(table.columns))
    return vocabulary.is_estimate(name, table.header) or any(_follows(values, effect) for effect in effects)


def _follows(values: Floats, effect: Floats) -> bool:
    """Whether the subjects rank alike by both columns."""
    pairs = np.array([values[:ROWS_JUDGED], effect[:ROWS_JUDGED]])
    pairs = np.unique(pairs[:, np.isfinite(pairs).all(axis=0)], axis=1)
    if min(np.unique(row).size for row in pairs) < FEWEST_SUBJECTS:
        return False
    return bool(abs(np.corrcoef(*pairs.argsort().argsort())[0, 1]) > SAME_RANKS)


def depends_on_observation(table: Dataset, params: Measured, name: str) -> bool:
    """Whether a column is the observation, a flag of its limits, or an estimate, or is derived from one."""
    outcome = {
        table.find(column) for column in (*params.outcome_columns, *params.carriers(params.observation))
    }
    return any(
        table.find(source) in outcome
        or any(role.matches(source) for role in (vocabulary.LIMIT_FLAG, vocabulary.UPPER_LIMIT_FLAG))
        or (not params.formula_of(source) and is_estimate(table, source))
        for source in params.sources(name)
    )
