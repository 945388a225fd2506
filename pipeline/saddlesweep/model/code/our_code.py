"""Hashes of saddlesweep's own source, blind to comments, docstrings and layout."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from saddlesweep.model.code.ownership import is_ours

SOURCES = Path(__file__).parents[3]
_DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef


def digest(*parts: Any) -> str:
    """A hash of JSON values and arrays."""

    def array(value: np.ndarray) -> list[Any]:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]

    text = json.dumps(parts, sort_keys=True, default=array)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@cache
def code_key(*modules: str) -> str:
    """A hash of `modules` and of all of ours that they import."""
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name not in code:
            code[name], imports = _read(name)
            waiting.extend(imports)
    return digest(code)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A hash of a module's code, and the modules of ours that it imports."""
    path = source_of(module)
    assert path, module
    words: list[str] = []
    imports: list[str] = []
    _spell(ast.parse(path.read_bytes()), words, imports)
    return digest(" ".join(words)), imports


def _spell(node: Any, words: list[str], imports: list[str]) -> None:
    """Empty fields are left out, so that each version of Python spells a tree the same way."""
    if isinstance(node, list):
        for each in node:
            _spell(each, words, imports)
    elif not isinstance(node, ast.AST):
        words.append(ascii(node))
    else:
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            node.body = node.body[1:]
        elif isinstance(node, ast.JoinedStr):
            node.values = [part for part in node.values if getattr(part, "value", None) != ""]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports.extend(_imported(node))
        words.append(f"({type(node).__name__}")
        for field, value in ast.iter_fields(node):
            if value is not None and value != [] and field != "ctx":
                words.append(field)
                _spell(value, words, imports)
        words.append(")")


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    # The linter allows only absolute imports. What is taken from a package may be a submodule.
    for alias in node.names:
        names = [alias.name]
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}", str(node.module)]
        yield from list(filter(source_of, names))[:1]


@cache
def source_of(module: str) -> Path | None:
    if not is_ours(module):
        return None
    stem = SOURCES.joinpath(*module.split("."))
    # Listed by name, because some file systems would find status.py for the class Status.
    siblings = _names_in(stem.parent)
    if f"{stem.name}.py" in siblings:
        return stem.with_suffix(".py")
    return stem / "__init__.py" if stem.name in siblings else None


@cache
def _names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()} if folder.is_dir() else set()
