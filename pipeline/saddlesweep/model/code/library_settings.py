"""The statements by which a user's file sets up a library, such as `mpmath.mp.dps = 50`.

Workers get the file's functions, and never run the file. So these statements go along as one more
function, and are part of the key.
"""

import ast
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from saddlesweep.model.code.ownership import is_users_module

SETUP = "__saddlesweep_setup__"  # that function's name among its module's globals
_SETTERS = ("set", "update", "enable")
# These change no number, or are for the run to set.
_IGNORED = {"matplotlib", "seaborn", "os", "sys", "logging", "warnings"}


def library_settings(source: bytes, path: str, names: dict[str, Any]) -> Callable[[], None] | None:
    """`names` are the globals of the file, which has run."""
    tree, libraries = ast.parse(source), dict[str, str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            libraries |= {a.asname or a.name.partition(".")[0]: a.name for a in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            libraries |= {a.asname or a.name: node.module or "" for a in node.names}

    def sets_up_a_library(statement: ast.stmt) -> bool:
        module = sys.modules.get(libraries.get(_subject(statement), "").partition(".")[0])
        return bool(module and module.__name__ not in _IGNORED and not is_users_module(module))

    tree.body = list(filter(sets_up_a_library, tree.body))
    if not tree.body:
        return None
    # As a function's body, so that it reads the file's names as globals.
    definition: Any = ast.parse("def setup(): pass").body[0]
    definition.body, tree.body = tree.body, [definition]
    scope: dict[str, FunctionType] = {}
    exec(compile(tree, path, "exec"), names, scope)
    return scope["setup"]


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
