"""Filters on records. They are evaluated on the syntax tree, so they can run no code."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pmxreport.data.table import Mask, Table
from pmxreport.faults import Refusal

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
}


def passes(table: Table, expression: str, place: str) -> Mask:
    """Which records pass the filter. `place` is its file and key, for refusals."""

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Name(name):
                labels = table.labels(name)
                return np.append(labels.values, np.nan if labels.numeric else "")[labels.codes]
            case ast.Constant(constant):
                return constant
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, operands):
                return reduce(_OPERATORS[type(op)], map(value, operands))
        raise SyntaxError

    try:
        mask = np.asarray(value(ast.parse(expression, mode="eval").body))
        if mask.dtype != bool or mask.shape != (len(table),):
            raise SyntaxError
    except (SyntaxError, KeyError, TypeError):
        raise Refusal(
            f"{place}: {expression} is not a filter. Compare columns, as in `DOSE >= 100`."
        ) from None
    return mask


def filtered(table: Table, where: str | None, origin: str) -> Mask:
    """Which records pass the key `where`: all of them, without it."""
    return passes(table, where, f"{origin}, where") if where else np.ones(len(table), dtype=bool)
