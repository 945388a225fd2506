"""Keys that change when a result would, and only then."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from saddlesweep.compute.request import Request

_SOURCES = Path(__file__).parents[3]
_PACKAGE = "saddlesweep"


def digest(*parts: Any) -> str:
    """A hash of JSON values and arrays."""

    def array(value: np.ndarray) -> list[Any]:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]

    text = json.dumps(parts, sort_keys=True, default=array)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def science_key(request: Request) -> str:
    """All that a row's numbers depend on, besides the row."""
    return digest(key_parts(request), repr(request.method.arguments))


def key_parts(request: Request) -> dict[str, Any]:
    """The parts of the science key, which stores record so that a plan can say what changed."""
    # A function of the user's, such as a loss, has a key other than its name.
    keyed = [each for each in request.method.arguments.values() if hasattr(each, "key")]
    own = [each.key for each in keyed if each.key != each.name]
    return {
        "settings": request.settings,
        "user_code": digest(own) if own else "",
        "saddlesweep": digest(request.method.kernel, kernel_key(request)),
    }


def kernel_key(request: Request) -> str:
    return code_key(request.method.kernel.partition(":")[0])


@cache
def code_key(*modules: str) -> str:
    """A hash of `modules` and of all of ours that they import, blind to comments and layout."""
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name not in code:
            code[name], imports = _read(name)
            waiting.extend(imports)
    return digest(code)


def bare_code(tree: ast.Module) -> str:
    """Source without comments, docstrings or layout. Strips the docstrings from `tree`."""
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return ast.unparse(tree)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's bare code, and the modules of ours that it imports."""
    path = _path(module)
    assert path, module
    tree = ast.parse(path.read_bytes())
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            # The linter allows only absolute imports. A name may be a submodule.
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                imports.append(submodule if _path(submodule) else str(node.module))
    return bare_code(tree), [name for name in imports if _path(name)]


def _path(module: str) -> Path | None:
    if module.partition(".")[0] != _PACKAGE:
        return None
    stem = _SOURCES.joinpath(*module.split("."))
    # Listed by name, because some file systems would find status.py for the class Status.
    siblings = {path.name for path in stem.parent.iterdir()} if stem.parent.is_dir() else set()
    if f"{stem.name}.py" in siblings:
        return stem.with_suffix(".py")
    return stem / "__init__.py" if stem.name in siblings else None
