"""What a model declares. Validation, Python functions, stores and reference docs follow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pkgutil import resolve_name
from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.settings import Settings


@dataclass(frozen=True)
class Parameter:
    """A quantity that a grid can sweep."""

    name: str
    long_name: str
    symbol: str  # TeX, for figures
    default: float | None = None
    follows: str | None = None  # the parameter whose value it takes when left out
    aliases: tuple[str, ...] = ()
    low: float = 1e-12
    high: float = 1e12
    also: tuple[float, ...] = ()  # values allowed outside [low, high], such as 0 or infinity
    whole: bool = False


@dataclass(frozen=True)
class Variable:
    """A quantity that a method returns for each point, or each trial."""

    name: str
    long_name: str
    dtype: type = np.float64
    flags: type[IntEnum] | None = None
    along: str | None = None  # one of the method's `labels`; the kernel puts this axis first
    observable: bool = False  # averaged over the solved trials, with the theory's value beside it


@dataclass(frozen=True)
class Method:
    """One way to get numbers out of a model.

    `kernel` names a function (rows, **options) → Table, as "module:function". `rows` has a column
    for each parameter, `d` if the method has a `size`, and `trial` if it is `random`, in which case
    `seed` joins the options. A row's result must not depend on the other rows. Stored results are
    keyed by the code of the kernel's module and of every module of ours that it imports.

    A method with a `device` option runs on the cluster's GPU workers, if there are any. The flags
    of a `status` variable start with `not_computed` and `solved`, and include `failed`.
    """

    name: str
    summary: str
    kernel: str
    variables: tuple[Variable, ...]
    # Rough seconds on one core for each row: the part that rows with equal `shared` columns pay
    # once between them, and the row's own. It sizes tiles, and affects no result.
    cost: Callable[[Table], tuple[Array | float, Array | float]]
    # Rough bytes that each row needs while it is computed, for dry runs and requests to a queue.
    memory: Callable[[Table], Array | float] = lambda rows: 0
    # Roughly how many cores one GPU is worth, if the method has a `device` option.
    gpu_gain: float = 50
    shared: tuple[str, ...] = ()
    options: type[Settings] = Settings
    size: Parameter | None = None
    random: bool = False
    # The values along each extra dimension of the variables.
    labels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # The method as the parsed options make it, where they choose the kernel or the variables.
    configure: Callable[["Method", Any], "Method"] = lambda method, options: method
    # Raises InputError for a combination of axes that the kernel cannot take.
    check: Callable[[Mapping[str, Array]], None] = lambda axes: None
    # Fixed keywords for the kernel, such as a loss. Their repr is part of the results' key.
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def run(self, rows: Table, options: Mapping[str, Any]) -> Table:
        return resolve_name(self.kernel)(rows, **self.arguments, **options)


@dataclass(frozen=True)
class Model:
    """A game and its methods. `figures.draw(results)` in its folder yields (name, Figure) pairs."""

    name: str
    summary: str
    settings: Settings
    parameters: tuple[Parameter, ...]
    methods: tuple[Method, ...]
    plane: tuple[str, ...] = ()  # the two parameters of its usual phase diagram
    margin: Callable[..., Array] | None = None  # (rows, result): vanishes at most boundaries
    analyses: Callable[..., Any] | None = None  # (results, solver): yields (name, Dataset) pairs

    def method(self, name: str) -> Method | None:
        return next((method for method in self.methods if method.name == name), None)
