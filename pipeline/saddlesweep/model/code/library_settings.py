"""The statements by which a user's file sets up a library, such as `mpmath.mp.dps = 50`.

Workers get the file's functions, and never run the file. So these statements go along as further
functions, one for each file, and are part of the key.
"""

import ast
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from saddlesweep.errors import InputError
from saddlesweep.model.code.bytecode import imported_names
from saddlesweep.model.code.ownership import is_users_module

Setup = Callable[[], None]
NOTE = "__saddlesweep_note__"  # where a module's globals keep what was found in its file
_SETTERS = ("set", "update", "enable")
# These change no number, or are for the run to set.
_IGNORED = {"matplotlib", "seaborn", "os", "sys", "logging", "warnings"}


class _Note(NamedTuple):
    spec: Any  # the module's, which is a new one after a reload
    imported: list[ModuleType]  # of the user's own
    setup: Setup | None


def setups_of(names: dict[str, Any]) -> list[Setup]:
    """For a module's globals: those of the user's modules that it imports, and then its own."""
    return list(_setups(names, set()))


def note_setup(source: bytes, path: str, names: dict[str, Any]) -> None:
    """`names` are the globals of the file, which has run."""
    try:
        tree = ast.parse(source, path)
        imports = imported_names(compile(tree, path, "exec", dont_inherit=True), names)
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from None
    modules = filter(None, map(sys.modules.get, sorted(imports)))
    imported = list(filter(is_users_module, modules))
    names[NOTE] = _Note(names.get("__spec__"), imported, _own_setup(tree, path, names))


def _setups(names: dict[str, Any], visited: set[int]) -> Iterator[Setup]:
    visited.add(id(names))
    if NOTE not in names or names[NOTE].spec is not names.get("__spec__"):
        # Python has imported this module, not our loader.
        file = Path(str(names.get("__file__")))
        if file.suffix != ".py" or not file.is_file():
            return
        note_setup(file.read_bytes(), str(file), names)
    for module in names[NOTE].imported:
        if id(vars(module)) not in visited:
            yield from _setups(vars(module), visited)
    if names[NOTE].setup:
        yield names[NOTE].setup


def _own_setup(tree: ast.Module, path: str, names: dict[str, Any]) -> Setup | None:
    libraries: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            libraries |= {a.asname or a.name.partition(".")[0]: a.name for a in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            libraries |= {a.asname or a.name: node.module or "" for a in node.names}

    # A script may import more after the point at which it starts a run.
    libraries = {name: module for name, module in libraries.items() if name in names}

    def sets_up_a_library(statement: ast.stmt) -> bool:
        module = sys.modules.get(libraries.get(_subject(statement), "").partition(".")[0])
        return bool(module and module.__name__ not in _IGNORED and not is_users_module(module))

    tree.body = list(filter(sets_up_a_library, tree.body))
    if not tree.body:
        return None
    setup: Any = _function(tree.body, path, names)
    # Private attributes travel with a function, and are no part of its key.
    setup._knobs = [_function(_knob(statement), path, names) for statement in tree.body]
    return setup


def _function(body: list[ast.stmt], path: str, names: dict[str, Any]) -> FunctionType:
    """It reads the file's `names` as globals."""
    module: Any = ast.parse("def setup(): pass")
    module.body[0].body = body
    scope: dict[str, FunctionType] = {}
    exec(compile(module, path, "exec"), names, scope)
    return scope["setup"]


def _knob(statement: Any) -> list[ast.stmt]:
    """Code that returns the fields of a `setting_up.Knob`, or the arguments of `knob_of_call`."""
    if isinstance(statement, ast.Assign):
        target = ast.unparse(statement.targets[0])
        code = f"def _write(_value): {target} = _value\nreturn (lambda: {target}), _write"
    else:
        call = statement.value
        first = call.args[0].value if call.args and isinstance(call.args[0], ast.Constant) else None
        code = f"return {ast.unparse(call.func)}, {first!r}, {bool(call.keywords)}"
    return ast.parse(code).body


def _subject(statement: ast.stmt) -> str:
    """The name whose attribute or item the statement sets; empty for any other statement."""
    node: Any = None
    if isinstance(statement, ast.Assign) and not isinstance(statement.targets[0], ast.Name):
        node = statement.targets[0]
    elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        called = statement.value.func
        if getattr(called, "attr", getattr(called, "id", "")).startswith(_SETTERS):
            node = called
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
