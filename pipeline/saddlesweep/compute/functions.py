"""The Python interface: one function for each method of a model."""

import inspect
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

import xarray as xr

from saddlesweep.compute.axes import parse_grid
from saddlesweep.compute.dataset import assemble
from saddlesweep.compute.request import Request, Seed, Trials, build_request, method_keys
from saddlesweep.errors import InputError
from saddlesweep.models.spec import Method, Model
from saddlesweep.settings import Settings, refuse_unknown

# About 10 GB of the linear GAN's theory.
MAX_IN_MEMORY = 2 * 10**7


def compute(request: Request) -> xr.Dataset:
    if request.size > MAX_IN_MEMORY:
        raise InputError(
            f"the grid has {request.size:,} points; the limit in memory is {MAX_IN_MEMORY:,}. "
            "The workflow takes larger grids."
        )
    theory = request.theory()
    return assemble(request, request.run(request.rows()), compute(theory) if theory else None)


def functions(package: ModuleType) -> SimpleNamespace:
    """A namespace with a function for each of the model's methods, and its own `FUNCTIONS`."""
    model = package.declare(package.ModelSettings())
    return SimpleNamespace(
        __doc__=model.summary,
        **{method.name: _function(package, model, method) for method in model.methods},
        **{function.__name__: function for function in getattr(package, "FUNCTIONS", ())},
    )


def keywords(model: Model, method: Method) -> dict[str, tuple[Any, str]]:
    """The default (`inspect.Parameter.empty` if required) and the meaning of each keyword."""
    required = inspect.Parameter.empty
    described: dict[str, tuple[Any, str]] = {
        p.name: (required if p.default is None and not p.follows else p.default, p.long_name)
        for p in (*model.parameters, *([method.size] if method.size else []))
    }
    random: list[type[Settings]] = [Trials, Seed] if method.random else []
    for settings in (type(model.settings), *random, method.options):
        for name, field in settings.model_fields.items():
            described[name] = (field.default, field.description or "")
    return described


def _function(package: ModuleType, default: Model, declared: Method) -> Callable[..., xr.Dataset]:
    def function(**values: Any) -> xr.Dataset:
        values = {key: value for key, value in values.items() if value is not None}
        model = package.declare(package.ModelSettings.pick(values))
        method = model.method(declared.name)
        if method is None:
            raise InputError(f"{model.name} has no `{declared.name}` with these settings")
        names = [name for p in model.parameters for name in (p.name, *p.aliases)]
        refuse_unknown(values, [*keywords(model, method), *(n for n in names if n in values)])
        grid = parse_grid(model.parameters, {key: values[key] for key in names if key in values})
        own = {key: values[key] for key in method_keys(method) if key in values}
        return compute(build_request(model, method, grid, own, Seed.pick(values).seed))

    described = keywords(default, declared)
    function.__name__ = declared.name
    function.__qualname__ = f"{default.name}.{declared.name}"
    function.__doc__ = "\n".join(
        [
            declared.summary,
            "\nEach parameter of the model takes a number, a list, or a range such as",
            '{"log": [1, 100], "num": 50}. Returns an xarray.Dataset.\n',
            *(f"{name}: {meaning}" for name, (_, meaning) in described.items()),
        ]
    )
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
            for name, (value, _) in described.items()
        ],
        return_annotation=xr.Dataset,
    )
    return function
