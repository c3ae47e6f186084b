"""Filters on records and formulas of derived columns, in the syntax of pandas queries.

They are worked out here from their syntax tree, and never handed to `eval`, so they can run no code.
"""

import ast
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from pmxreport.data.cells import Cells, clean
from pmxreport.data.dataset import Dataset, Floats, Mask
from pmxreport.data.dates import DateComparison
from pmxreport.faults import Refusal
from pmxreport.params.filters import Filter
from pmxreport.params.model import NUMBER
from pmxreport.params.records import Parameters
from pmxreport.wording import counted, listed, number_text

DIGITS = 10
"""So that `72.1 % 24` is 0.1, and falls on the same side of a cut point as the 0.1 of a file."""
_ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_ORDER: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def columns_in(expression: str | None) -> list[str]:
    return Filter(expression).columns if expression else []


def filtered(table: Dataset, where: str | None, origin: str, among: Mask | None = None) -> Mask:
    """Which records pass the key `where`: all of them, without it. Only those `among` are of concern."""
    if not where:
        return np.ones(len(table), dtype=bool)
    return passes(table, where, f"{origin}, where", among)


def passes(table: Dataset, expression: str, place: str, among: Mask | None = None) -> Mask:
    """Which records pass the filter. `place` is its file and key, for refusals.

    As in pandas, a comparison with a missing value is false, except for `!=` and `not in`. The ledger is
    told how many records that concerns.
    """
    parsed = Filter(expression)
    among = np.ones(len(table), dtype=bool) if among is None else among
    evaluation = _Evaluation(table, place, among)
    with np.errstate(all="ignore"):
        mask = np.broadcast_to(evaluation.truth(parsed.tree), len(table)).copy()
    gaps = {name: gap for name in parsed.columns if (gap := among & evaluation.missing(name)).any()}
    if gaps:
        met = np.logical_or.reduce(list(gaps.values()))
        table.remark(
            f"The filter {expression} met no value of {listed(gaps, 'or')} in {counted(met.sum(), 'record')}, "
            f"and kept {(met & mask).sum():,} of them."
        )
    return mask


def computed(table: Dataset, expression: str, place: str) -> Floats:
    """A formula's value in each record, with 1 for true and 0 for false.

    There is none after a division by 0, nor where one of its columns has none: a subject without an age is
    neither old nor young. A column that is compared with '' is exempt, since that asks whether it has a value.
    """
    parsed, evaluation = Filter(expression), _Evaluation(table, place, np.ones(len(table), dtype=bool))
    with np.errstate(all="ignore"):
        values = np.broadcast_to(evaluation.number(parsed.tree), len(table))
    lacking = ~np.isfinite(values) | evaluation.undefined
    for name in set(parsed.columns) - evaluation.asked_for_gaps:
        lacking |= evaluation.missing(name)
    return np.where(lacking, np.nan, values)


class _Evaluation:
    def __init__(self, table: Dataset, place: str, among: Mask) -> None:
        self.table, self.place, self.among = table, place, among
        self.dates = DateComparison(table, place, among)
        self.asked_for_gaps: set[str] = set()
        self.undefined = np.zeros(len(table), dtype=bool)

    def missing(self, name: str) -> Mask:
        if name in self.dates.columns:
            return np.isnan(self.dates.columns[name][0].first)
        column = self.table.column(name)
        return np.isnan(column.numbers) if column.numeric else column.labels.codes < 0

    def truth(self, node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(ast.And(), operands):
                return reduce(np.logical_and, map(self.truth, operands))
            case ast.BoolOp(ast.Or(), operands):
                return reduce(np.logical_or, map(self.truth, operands))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return np.logical_not(self.truth(operand))
            case ast.Compare(left, ops, rights):
                steps = zip(ops, pairwise([left, *rights]), strict=True)
                return reduce(np.logical_and, (self.compare(a, op, b) for op, (a, b) in steps))
        raise Refusal(
            f"{self.place}: {ast.unparse(node)} is not a comparison. Write one, as in `DOSE >= 100`."
        )

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        if type(op) in _ORDER:
            if (kept := self.dates.compare(left, _ORDER[type(op)], right)) is not None:
                return kept
            if self.is_text(left) and self.is_text(right):
                a, b = self.text(left), self.text(right)
                return _ORDER[type(op)](a, b) & (a != "") & (b != "")
            return _ORDER[type(op)](self.number(left), self.number(right))
        choices = right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]
        equal = reduce(np.logical_or, (self.equal(left, choice) for choice in choices), np.False_)
        return equal if isinstance(op, ast.Eq | ast.In) else np.logical_not(equal)

    def equal(self, left: ast.expr, right: ast.expr) -> Any:
        if isinstance(right, ast.Name) and not isinstance(left, ast.Name):
            left, right = right, left
        if (kept := self.dates.compare(left, operator.eq, right)) is not None:
            return kept
        match left, right:
            case ast.Name(name), ast.Constant(bool(truth)):
                return (self.table.flags(name, self.among) == truth) & ~self.missing(name)
            case ast.Name(name), ast.Constant(str(text)):
                return self.has(name, clean(text))
            case ast.Name(name), ast.Name() if self.is_text(left) and self.is_text(right):
                return (self.text(left) == self.text(right)) & ~self.missing(name)
        a, b = self.number(left), self.number(right)
        if np.ndim(b) == 0 and number_text(b) in (self.table.missing or ()):
            raise Refusal(
                f"{self.place}: {number_text(b)} is listed under missing, so no record has that value.",
                f"To keep the records that have a value, write `{ast.unparse(left)} != ''`.",
            )
        return a == b

    def has(self, name: str, text: str) -> Mask:
        """The records with this value. Empty text finds those without one."""
        if not text:
            self.asked_for_gaps.add(name)
            return self.missing(name)
        labels = self.table.labels(name, self.among)
        if (code := labels.code_of(text)) is not None:
            return np.asarray(labels.codes == code)
        # A label may be absent from one cut of the data. But a near miss would let `!=` keep every record.
        if labels.numeric and not NUMBER.fullmatch(text) and labels.values.size:
            raise Refusal(
                f'{self.place}: {name} holds numbers, so it is never "{text}". Compare it with a number.'
            )
        if text == "NA" and self.missing(name).any():
            raise Refusal(
                f'{self.place}: {name} is never "NA", but it has missing values.',
                f"To keep the records that have a value, write `{name} != ''`.",
            )
        if near := [value for value in labels.values if str(value).casefold() == text.casefold()]:
            raise Refusal(f'{self.place}: {name} is never "{text}". Did you mean "{near[0]}"?')
        self.table.remark(f'A filter compares {name} with "{text}", which no record has.')
        return np.zeros(len(self.table), dtype=bool)

    def is_text(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Name):
            return bool(self.table.column(node.id).parsed[1].any()) and not self.table.column(node.id).numeric
        text = getattr(node, "value", None)
        return isinstance(text, str) and not NUMBER.fullmatch(text)

    def text(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            labels = self.table.labels(node.id)
            return np.append(labels.values, "")[labels.codes]
        return clean(ast.literal_eval(node))

    def number(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self.table.numbers(name, self.among)
            case ast.Constant(value) if NUMBER.fullmatch(str(value)):
                return np.float64(str(value))
            case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self.number(operand))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                a, b = self.number(left), self.number(right)
                result = _ARITHMETIC[type(op)](a, b)
                self.undefined |= np.isfinite(a) & np.isfinite(b) & ~np.isfinite(result)
                return result
            case ast.Call(ast.Name(function), [argument]):
                a = self.number(argument)
                result = getattr(np, function)(a)  # one of FUNCTIONS, as Filter has checked
                self.undefined |= np.isfinite(a) & ~np.isfinite(result)
                return result
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp():
                return np.asarray(self.truth(node), dtype=float)
        raise Refusal(
            f"{self.place}: {ast.unparse(node)} stands where a number or a column of numbers should."
        )


def with_derived(table: Dataset, params: Parameters, only: list[str] | None = None) -> Dataset:
    """The table with its derived columns, or `only` those among these. None may hide one of its own."""
    names = [clean(name) for name in params.derive or ()]
    if only is not None:
        names = [name for name in names if name.casefold() in map(str.casefold, only)]
    for name in names:
        if alike := table.alike(name):
            raise Refusal(
                f"{params.origin}, derive: the data already have a column {alike[0]}. "
                "Give the derived one another name."
            )
    table = replace(table, header=[*table.header, *names], columns=dict(table.columns))
    compute(table, params)
    return table


def compute(table: Dataset, params: Parameters) -> None:
    """Fill in the derived columns of the table's header in their order, from the present values of the others."""
    for name, expression in (params.derive or {}).items():
        if clean(name) not in table.header:
            continue
        place, used = f"{params.origin}, derive, {name}", columns_in(expression)
        try:
            table.require(*used)
        except Refusal as refusal:
            raise Refusal(f"{place}: it cannot be computed.", str(refusal)) from None
        first = table.column(used[0])
        if expression.strip("`") == used[0]:  # another name for a column, which may hold text
            table.columns[clean(name)] = first
        else:
            values = _rounded(computed(table, expression, place))
            table.columns[clean(name)] = Cells(values, first.lines, first.where)


def _rounded(values: Floats) -> Floats:
    """Whole numbers, such as a long identifier, keep all their digits."""
    size = np.abs(np.nan_to_num(values))
    magnitude = np.floor(np.log10(size, where=size > 0, out=np.zeros_like(size)))
    scale = 10.0 ** np.clip(DIGITS - 1 - magnitude, 0, 22)  # powers of ten are exact up to here
    return np.asarray(np.where(size < 1e-12, values, np.rint(values * scale) / scale))
