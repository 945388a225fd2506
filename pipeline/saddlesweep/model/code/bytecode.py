"""What compiled Python code does and refers to, apart from its comments, docstring and layout."""

import dis
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from saddlesweep.model.code.ownership import is_users_file, is_users_module


def instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def operations(code: CodeType) -> list[Any]:
    """Each operation with its argument. Constants go by value, as a docstring shifts them."""
    steps = [
        (each.opname, code.co_consts[each.arg or 0] if each.opcode in dis.hasconst else each.arg)
        for each in instructions(code)
    ]
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return [steps, arguments, names, code.co_exceptiontable]


def inner_codes(code: CodeType) -> Iterator[CodeType]:
    """Those of the functions, classes and comprehensions within `code`, at any depth."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from inner_codes(constant)


def global_paths(code: CodeType) -> set[tuple[str, ...]]:
    """Each global name that is read, with the attributes that follow it at once."""
    paths = set()
    for each in (code, *inner_codes(code)):
        path: tuple[str, ...] = ()
        for step in instructions(each):
            if path and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                path += (step.argval,)
                continue
            paths.add(path)
            path = (step.argval,) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") else ()
    return paths - {()}


def imported_names(code: CodeType, namespace: Mapping[str, Any]) -> set[str]:
    """The modules that it imports. Of `from a import b` both a and a.b, which may be no module."""
    names = set()
    for each in (code, *inner_codes(code)):
        steps = instructions(each)
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and (namespace.get("__package__") or not level.argval):
                relative = "." * level.argval + step.argval
                name = importlib.util.resolve_name(relative, namespace.get("__package__"))
                names |= {name, *(f"{name}.{member}" for member in members.argval or ())}
    return names


def import_users_modules(names: set[str]) -> dict[str, ModuleType]:
    """Those among `names` that are the user's own, and their packages."""
    modules = {}
    for name in sorted(names):
        parts = name.split(".")
        if _is_users_package(parts[0]):
            for length in range(1, len(parts) + 1):
                prefix = ".".join(parts[:length])
                try:
                    modules[prefix] = importlib.import_module(prefix)
                except ModuleNotFoundError as error:
                    if error.name != prefix:
                        raise
                    break
    return modules


def _is_users_package(name: str) -> bool:
    if module := sys.modules.get(name):
        return name != "__main__" and is_users_module(module)
    spec = importlib.util.find_spec(name)
    if spec is None:
        return False
    return is_users_file(
        name, spec.origin or next(iter(spec.submodule_search_locations or ()), None)
    )
