"""Whose code a module is: ours, a library's, or the user's own."""

import os
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES
from types import FunctionType, ModuleType

PACKAGE = __name__.partition(".")[0]
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_HEAP_TYPE = 1 << 9
# A package that makes a Model is the user's own, wherever it is installed.
_claimed: set[str] = set()


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE


def claim(module: str) -> None:
    _claimed.add(module.partition(".")[0])


def is_users_file(module: str, file: str | None) -> bool:
    if is_ours(module):
        return False
    if module == "__main__" or module.partition(".")[0] in _claimed:
        return True
    if not isinstance(file, str) or not os.path.isabs(file) or file.startswith(_STANDARD_LIBRARY):
        return False
    return not {"site-packages", "dist-packages"} & {*file.split(os.sep)}


def is_users_module(module: ModuleType) -> bool:
    # Through vars, because some libraries' modules import more at each unknown attribute.
    names = vars(module)
    folder = next(iter(names.get("__path__") or ()), None)
    return is_users_file(names.get("__name__", ""), names.get("__file__") or folder)


def is_compiled(module: ModuleType) -> bool:
    return str(vars(module).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))


def is_users_function(function: FunctionType) -> bool:
    """By where it was written: a decorator copies the `__module__` of what it wraps."""
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    return module is None or vars(module) is not function.__globals__ or is_users_module(module)


def is_users_class(cls: type) -> bool:
    if not cls.__flags__ & _HEAP_TYPE:
        return False
    module = sys.modules.get(cls.__module__)
    if cls.__module__ == "builtins":
        return getattr(module, cls.__name__, None) is not cls
    return module is None or (is_users_module(module) and not is_compiled(module))
