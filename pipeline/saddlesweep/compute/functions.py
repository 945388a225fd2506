"""The Python interface: one function for each method of a model."""

import inspect
import keyword
import math
import textwrap
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.compute.axes import parse_grid
from saddlesweep.compute.building import (
    Seed,
    Trials,
    build_family,
    completed,
    method_keys,
    prepared_here,
)
from saddlesweep.compute.choices import Variants
from saddlesweep.compute.in_memory import compute
from saddlesweep.errors import InputError
from saddlesweep.model.method import Method
from saddlesweep.model.model import Model
from saddlesweep.settings import Settings, refuse_unknown

REQUIRED = inspect.Parameter.empty
_AXES = (
    "Each parameter and setting takes one value, a list, or a range such as "
    '{"log": [1, 100], "num": 50}. A parameter also takes a formula in the others, as text.'
)


def keywords(model: Model, method: Method) -> dict[str, tuple[Any, str]]:
    """The default, or REQUIRED, and the meaning of each keyword."""
    parameters = (*model.parameters, method.size) if method.size else model.parameters
    described: dict[str, tuple[Any, str]] = {
        p.name: (REQUIRED if p.default is None else p.default, p.meaning) for p in parameters
    }
    random: list[type[Settings]] = [Trials, Seed] if method.random else []
    for settings in (model.settings_class, *random, method.options):
        for name, field in settings.model_fields.items():
            described[name] = (field.default, field.description or "")
    return described


@lru_cache(maxsize=64)
def function_for(model: Model, name: str) -> Callable[..., xr.Dataset]:
    def function(**values: Any) -> xr.Dataset:
        values = {key: value for key, value in values.items() if value is not None}
        variants = Variants.of(model, values)
        chosen = variants.merged
        if name not in chosen.methods:
            raise InputError(f"{model.name} has no `{name}` with these settings")
        names = [key for p in chosen.parameters for key in (p.name, *p.aliases) if key in values]
        refuse_unknown(values, [*keywords(chosen, chosen.methods[name]), *names])
        grid = parse_grid(chosen.parameters, {key: values[key] for key in names})
        own = {key: values[key] for key in method_keys(chosen.methods[name]) if key in values}
        family = build_family(variants, name, grid, own, Seed.pick(values).seed)
        return compute(completed(family, prepared_here))

    described = keywords(model, model.methods[name])
    function.__name__, function.__qualname__ = name, f"{model.name}.{name}"
    function.__doc__ = _docstring(model, model.methods[name], described)
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default)
            for key, (default, _) in described.items()
            if not keyword.iskeyword(key)
        ],
        return_annotation=xr.Dataset,
    )
    return function


def _docstring(model: Model, method: Method, described: dict[str, tuple[Any, str]]) -> str:
    results = "a variable for each result"
    if method.random:
        results = "each trial's results, their means and standard errors, and the theory"
    lines = [
        method.summary or f"The `{method.name}` of {model.name}.",
        "",
        textwrap.fill(_AXES, 88),
    ]
    lines += ["", "Args:", *(f"    {key}: {meaning}" for key, (_, meaning) in described.items())]
    lines += ["", "Returns:", f"    An xarray.Dataset with {results}."]
    if example := method.example or model.example:
        given = ", ".join(f"{k}={_source(v)}" for k, v in example.items() if k in described)
        lines += ["", "Example:"]
        lines += [f"    >>> from saddlesweep import {model.name}"]
        lines += [f"    >>> result = {model.name}.{method.name}({given})"]
    return "\n".join(lines)


def _source(value: Any) -> str:
    """Python that gives `value`, and needs no import."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_source(each)}" for key, each in value.items()) + "}"
    if isinstance(value, np.ndarray | np.generic):
        return _source(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)
