"""Finding a model by its name. No other module imports a built-in model."""

import importlib
import pkgutil
import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saddlesweep import models
from saddlesweep.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from saddlesweep.model.model import Model

BUILT_IN = tuple(module.name for module in pkgutil.iter_modules(models.__path__) if module.ispkg)
# Among a Dataset's attributes: its model is not built in, whatever its name.
OWN_MODEL = "own_model"


def find_model(reference: Any, folder: Path = Path()) -> "Model":
    """From a built-in name, `file.py:name` in `folder`, `package.module:name`, or a Model."""
    from saddlesweep.model.code.files import load_named
    from saddlesweep.model.model import Model
    from saddlesweep.settings import unknown

    if isinstance(reference, Model):
        return reference
    if isinstance(reference, str) and reference in BUILT_IN:
        return importlib.import_module(f"{models.__name__}.{reference}").model
    if not isinstance(reference, str) or ":" not in reference:
        own = reference if str(reference).endswith(".py") else "file.py"
        raise InputError(f"{unknown('model', reference, BUILT_IN)} Name your own as `{own}:model`.")
    found = load_named(reference, folder, lambda value: isinstance(value, Model))
    if not isinstance(found, Model):
        raise InputError(f"{reference} is a {type(found).__name__}, not a saddlesweep.Model")
    return found


def builtin_model_of(dataset: "xr.Dataset") -> "Model | None":
    """The model that made a Dataset, unless it was one of the user's own."""
    name = dataset.attrs.get("model")
    return find_model(name) if name in BUILT_IN and OWN_MODEL not in dataset.attrs else None


def exported(module: str, name: str) -> Any:
    """What a built-in model offers as an attribute of one of our public modules."""
    if name not in exports(module):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(exports(module)[name])


@cache
def exports(module: str) -> dict[str, str]:
    """From each model's exports.toml, which can be read without importing the model."""
    found = {}
    for path in sorted(Path(models.__path__[0]).glob("*/exports.toml")):
        for name, place in tomllib.loads(path.read_text("utf-8")).get(module, {}).items():
            found[name] = f"{models.__name__}.{path.parent.name}.{place}"
    return found
