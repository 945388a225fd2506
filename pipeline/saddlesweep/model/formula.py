"""A parameter that follows others, as in `0.1 * x`. The text is parsed, and never run."""

import ast
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import unknown

_MAX_LENGTH = 200
_DIGITS = 12
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_ALLOWED = "a formula takes parameters, numbers, + - * / ** and brackets"


@dataclass(frozen=True)
class Formula:
    text: str  # with each parameter under its own name
    whole: bool = False  # of its parameter, which then gets integers

    @classmethod
    def parse(cls, text: str, names: Mapping[str, str]) -> "Formula":
        """`names` gives the parameter for each name that may be used."""
        if len(text) > _MAX_LENGTH:
            raise InputError(f"a formula takes at most {_MAX_LENGTH} characters")
        try:
            tree = _parse(text.strip().replace("−", "-"))
        except (SyntaxError, ValueError, MemoryError):
            raise InputError(f"cannot read {text!r}: {_ALLOWED}") from None
        for node in ast.walk(tree):
            _check(node, text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                if node.id not in names:
                    raise InputError(unknown("parameter", node.id, sorted({*names.values()})))
                node.id = names[node.id]
        return cls(ast.unparse(tree))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name))

    def __call__(self, values: Mapping[str, Array]) -> Array:
        if isinstance(self._tree, ast.Name) and not self.whole:
            return np.asarray(values[self._tree.id], dtype=float)
        with np.errstate(all="ignore"):
            result = _rounded(np.asarray(_evaluate(self._tree, values)))
            return result.astype(np.int64) if self.whole and not (result % 1).any() else result

    @cached_property
    def _tree(self) -> ast.expr:
        return _parse(self.text)


def in_order(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
    """Each after those that it needs."""
    needs = {name: sorted(formula.names) for name, formula in formulas.items()}
    try:
        return {n: formulas[n] for n in TopologicalSorter(needs).static_order() if n in formulas}
    except CycleError as error:
        cycle = error.args[1]
        raise InputError(f"the formulas form a cycle: {' → '.join(cycle)}", cycle[0]) from None


def _parse(text: str) -> ast.expr:
    """Python's parser alone would take the parameter `lambda` for its keyword."""
    tree = ast.parse(text.replace("lambda", "lambda_"), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = node.id.replace("lambda_", "lambda")
    return tree


def _check(node: ast.AST, text: str) -> None:
    if isinstance(node, ast.BitXor):
        raise InputError(f"write a power as **, not as ^, in {text!r}")
    is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
    is_syntax = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Name | ast.Load)
    if not (is_number or is_syntax or type(node) in _OPERATORS):
        raise InputError(f"{text!r} is more than arithmetic: {_ALLOWED}")


def _evaluate(node: Any, values: Mapping[str, Array]) -> Any:
    """In floats throughout: Python would work out 9**9**9 digit by digit."""
    if isinstance(node, ast.Constant):
        return np.asarray(node.value, dtype=float)
    if isinstance(node, ast.Name):
        return np.asarray(values[node.id], dtype=float)
    operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
    return _OPERATORS[type(node.op)](*(_evaluate(operand, values) for operand in operands))


def _rounded(values: Array) -> Array:
    """To 12 digits, as ranges are, so that 0.1 * 3 is the same point as 0.3."""
    places = _DIGITS - 1 - np.floor(np.log10(np.abs(values)))
    power = 10.0 ** np.abs(places)
    rounded = np.where(places > 0, np.rint(values * power) / power, np.rint(values / power) * power)
    return np.where(np.isfinite(rounded), rounded, values) + 0.0  # −0.0 is 0.0
