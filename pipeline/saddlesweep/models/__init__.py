"""One folder a model: arrays in, arrays out.

A model's package exports `ModelSettings`, the keys that stand beside `model:` in a sweep, and
`declare(settings)`, which returns its `Model`. It may add `FUNCTIONS`, which users call from Python
beside the methods. See docs/adding-a-model.md.
"""

import importlib
import pkgutil
from types import ModuleType
from typing import Any

from saddlesweep.errors import InputError
from saddlesweep.settings import unknown

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def package(name: Any) -> ModuleType:
    if name not in NAMES:
        raise InputError(unknown("model", name, NAMES), "model")
    return importlib.import_module(f"{__name__}.{name}")
