"""A hash of all that a function can reach: its code, and the functions and values that it uses.

It is taken from the living objects, so it covers a notebook's globals and data read on import, and
leaves out comments and the functions that nothing calls. Libraries count by name, and saddlesweep's
own code by its revisions.
"""

import copyreg
import enum
import hashlib
import importlib.metadata
import sys
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.model.code import bytecode, ownership
from saddlesweep.model.code.deferred import Deferred
from saddlesweep.model.code.library_settings import NOTE, setups_of
from saddlesweep.model.code.revisions import revisions_of
from saddlesweep.model.parameter import Parameter

_PLAIN = (type(None), type(...), bool, int, float, complex, bytes, range, slice)
# What Python notes about a class or a module, none of which reaches a number.
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__builtins__", "__loader__", "__spec__", "__cached__", "__file__", "__path__"}
_BOOKKEEPING |= {"__annotations__", "__annotate_func__", "__slotnames__", "__warningregistry__"}
_BOOKKEEPING |= {"__annotate__", "__annotations_cache__", "__conditional_annotations__"}
_BOOKKEEPING |= {"__classdictcell__", NOTE}
_HIDE_WHAT_THEY_USE = {"globals", "eval", "exec"}


class Fingerprint(NamedTuple):
    digest: str
    has_users_code: bool
    revisions: dict[str, str]  # of the parts of saddlesweep that it reaches
    modules: list[str]  # of saddlesweep, in which those are


def fingerprint(value: Any, folder: Path | None = None) -> Fingerprint:
    """Paths count from `folder`, so that a project can move.

    An object with a method `fingerprint` counts as the text that this returns: the hash of some
    code of the user's, or nothing.
    """
    walk = _Walk(str(folder) if folder and folder != folder.parent else None)
    digest = walk.hash(value)[:20]
    return Fingerprint(digest, walk.has_users_code, walk.revisions, sorted(walk.modules))


def content_hash(path: Path) -> str:
    """Of a file, or of all the files in a folder."""
    if path.is_dir():
        inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
        return _sha(repr([(each.name, content_hash(each)) for each in inside]).encode())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Walk:
    def __init__(self, folder: str | None) -> None:
        self.has_users_code = False
        self.revisions: dict[str, str] = {}
        self.modules: set[str] = set()
        self._folder = folder
        # Each object is kept, or a later one could take its id.
        self._seen: dict[int, tuple[Any, str]] = {}

    def hash(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if type(value) is str or isinstance(value, PurePath):
            return repr(str(value).replace(self._folder, ".") if self._folder else str(value))
        if id(value) not in self._seen:
            # What an object that contains itself finds there.
            self._seen[id(value)] = value, "itself"
            parts = " ".join(map(self.hash, self._parts(value)))
            self._seen[id(value)] = value, _sha(parts.encode(errors="backslashreplace"))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in (list, tuple):
            yield from (kind.__name__, *value)
        elif kind in (dict, MappingProxyType):
            yield from ("dict", *(part for item in value.items() for part in item))
        elif kind in (set, frozenset):
            yield from ("set", *sorted(map(self.hash, value)))
        elif kind is np.ndarray and value.dtype.kind != "O":
            yield from (str(value.dtype), value.shape, _sha(np.ascontiguousarray(value).tobytes()))
        elif kind is CodeType:
            yield from bytecode.operations(value)
        elif kind is FunctionType:
            yield from self._function(value)
        elif kind is Deferred:
            yield from (self._library(value.module), value.name)
        elif kind is Parameter:
            # A free energy explores its parameters' ranges. Their labels change no number.
            yield from (value.name, value.low, value.high, value.scale, value.also, value.whole)
        elif isinstance(value, ModuleType):
            yield from self._module(value)
        elif isinstance(value, type):
            yield from self._class(value)
        else:
            yield from self._instance(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code, names = function.__code__, function.__globals__
        if ownership.is_users_function(function):
            self.has_users_code = True
            yield from (code, setups_of(names), _public(vars(function)))
            for path in sorted(bytecode.global_paths(code)):
                if path[0] in names:
                    yield self._used_part(names[path[0]], path[1:])
                elif path[0] in _HIDE_WHAT_THEY_USE:
                    raise InputError(
                        f"{code.co_filename}:{code.co_firstlineno}: {code.co_name} calls "
                        f"{path[0]}(), which hides what it uses, so an edit could go unnoticed. "
                        'Look names up in a dict of your own, such as {"relu": relu}.'
                    )
            imports = bytecode.imported_names(code, names)
            yield bytecode.import_users_modules(imports)
            yield [self._library(name) for name in sorted(imports) if _is_library(name)]
        else:
            yield from (self._library(names["__name__"]), code.co_qualname)
            if names.get(code.co_qualname) is function:
                return
            if _public_name(function, str(function.__module__)):
                yield function.__name__
                return
        # A library's wrapper holds the user's function in these.
        cells = [cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell)]
        yield from (function.__defaults__, function.__kwdefaults__, cells)

    def _used_part(self, value: Any, attributes: tuple[str, ...]) -> Any:
        """Of `helper.f`, only f counts. A module that is passed on whole counts whole."""
        for name in attributes:
            if not isinstance(value, ModuleType) or not hasattr(value, name):
                break
            if not ownership.is_ours(value.__name__) and _is_library(value.__name__, value):
                break
            value = getattr(value, name)
        return value

    def _module(self, module: ModuleType) -> Iterator[Any]:
        if ownership.is_users_module(module) and not ownership.is_compiled(module):
            self.has_users_code = True
            yield dict(sorted(_own_names(module).items()))
        else:
            yield self._library(module.__name__)

    def _class(self, cls: type) -> Iterator[Any]:
        if ownership.is_users_class(cls):
            self.has_users_code = True
            yield from (cls.__name__, cls.__bases__, _own_names(cls))
        elif issubclass(cls, SaddlesweepError):
            yield cls.__name__
        else:
            yield from (self._library(cls.__module__), cls.__qualname__)

    def _instance(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if ownership.is_ours(kind.__module__) and hasattr(kind, "fingerprint"):
            self.has_users_code |= bool(value.fingerprint())
            yield value.fingerprint()
            return
        yield kind
        is_users = ownership.is_users_class(kind)
        # A library's own object, such as scipy.stats.norm, may hold a random state.
        if not is_users and (name := _public_name(value, kind.__module__)):
            yield name
        elif isinstance(value, enum.Enum):
            yield from (value.name, value.value)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, cached_property):
            yield value.func
        elif not is_users and hasattr(value, "__wrapped__") and not isinstance(value, partial):
            # A compiled or cached function. Its private attributes are its caches.
            options = _public(getattr(value, "__dict__", {})).items()
            simple = (*_PLAIN, str, tuple, FunctionType)
            yield from (value.__wrapped__, {k: v for k, v in options if isinstance(v, simple)})
        else:
            yield from self._state(value)

    def _state(self, value: Any) -> Iterator[Any]:
        """What pickle would store."""
        reducer: Any = copyreg.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception as error:
            raise InputError(
                f"the model uses a {type(value).__name__}, which cannot be sent to workers "
                f"({error}). Make it inside the function that needs it."
            ) from None
        if isinstance(reduced, str):
            yield from (self._library(getattr(value, "__module__", None) or ""), reduced)
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)

    def _library(self, module: str) -> str:
        if ownership.is_ours(module):
            revisions = revisions_of(module)
            self.revisions |= revisions
            self.modules.add(module)
            return " ".join(revisions)
        loaded = sys.modules.get(module)
        if loaded and ownership.is_users_module(loaded) and ownership.is_compiled(loaded):
            self.has_users_code = True
            return content_hash(Path(str(loaded.__file__)))
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names:
            return package
        # By package alone, as libraries move their code between private modules.
        return package + _unreleased_packages().get(package, "")


def _is_library(name: str, module: ModuleType | None = None) -> bool:
    module = module or sys.modules.get(name.partition(".")[0])
    return module is None or not ownership.is_users_module(module) or ownership.is_compiled(module)


def _public_name(value: Any, module: str) -> str:
    """The name under which a library offers this very object, in `module` or a package above."""
    parts = module.split(".")
    for length in range(1, len(parts) + 1):
        holder = sys.modules.get(".".join(parts[:length]))
        offered = vars(holder) if holder and not ownership.is_users_module(holder) else {}
        if names := [name for name, each in offered.items() if each is value]:
            return min(names)
    return ""


def _own_names(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if name not in _BOOKKEEPING}


def _public(names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if not name.startswith("_")}


def _is_filled(cell: Any) -> bool:
    return cell != type(cell)()


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def _unreleased_packages() -> dict[str, str]:
    """A hash of each package that pip installed from a folder or a repository, as users' are."""
    hashes: dict[str, str] = {}
    for each in importlib.metadata.distributions():
        if each.read_text("direct_url.json") and "conda" not in (each.read_text("INSTALLER") or ""):
            files = {
                file: file.hash.value
                for file in each.files or ()
                if file.hash and file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
            }
            total = _sha(repr(files).encode())
            hashes |= {file.parts[0].partition(".")[0]: total for file in files}
    return hashes
