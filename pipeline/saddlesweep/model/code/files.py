"""Loading what `file.py:name` or `package.module:name` names, as it is on the disk now.

The user's modules are read afresh, and kept apart from those that this process has imported. So a
notebook that imported an older version neither supplies it nor loses it.
"""

import importlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.model.code.bytecode import import_users_modules, imported_names, inner_codes
from saddlesweep.model.code.library_settings import note_setup
from saddlesweep.model.code.ownership import claim, is_compiled, is_users_file, is_users_module
from saddlesweep.model.code.precision import double_precision
from saddlesweep.settings import unknown

# No module that can be imported has this name, and `if __name__ == "__main__"` does not run.
_FILE_MODULE = "saddlesweep_user_file"
_LOADING = threading.RLock()


def load_named(reference: str, folder: Path, is_wanted: Callable[[Any], bool]) -> Any:
    """`is_wanted` picks the names to suggest if the file lacks the one that was asked for."""
    source, _, name = reference.rpartition(":")
    path = (folder / Path(source).expanduser()).absolute() if source.endswith(".py") else None
    if path and not path.is_file():
        raise InputError(f"cannot read {path}: No such file")
    if path is None:
        claim(source)
    with _LOADING, _fresh_imports(path.parent if path else folder.absolute()) as finder:
        try:
            module = finder.run_file(path) if path else importlib.import_module(source)
            finder.import_what_functions_will()
        except (Exception, SystemExit) as error:
            raise InputError(located(error, finder.files) or f"{source}: {error}") from None
    if name not in vars(module):
        wanted = [key for key, value in vars(module).items() if is_wanted(value)]
        raise InputError(f"{source}: {unknown('name', name, wanted)}")
    return vars(module)[name]


def located(error: BaseException, files: Sequence[str] | None = None) -> str:
    """The error with the last line of the user's own that led to it; empty if there is none."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: {error.msg}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "__main__")
        if file in files if files is not None else is_users_file(module, file):
            return f"{file}:{line}: {summary(error)}"
    return ""


@contextmanager
def at_users_line() -> Iterator[None]:
    """Turn an exception from the user's own code into an InputError with its file and line."""
    try:
        yield
    except SaddlesweepError:
        raise
    except (Exception, SystemExit) as error:
        if cause := located(error):
            raise InputError(cause) from error
        raise


def summary(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, SystemExit):
        return 'this ends the program. Put a script\'s part under `if __name__ == "__main__":`.'
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line.rstrip('.')}."


class _FromSource(SourceFileLoader):
    """Python's cached bytecode would miss an edit of equal length within the same second."""

    late_imports: set[str]

    def exec_module(self, module: ModuleType) -> None:
        source = self.get_data(self.path)
        code, names = compile(source, self.path, "exec", dont_inherit=True), vars(module)
        with double_precision(imported_names(code, names)):
            exec(code, names)
        note_setup(source, self.path, names)
        for inner in inner_codes(code):
            self.late_imports |= imported_names(inner, names)


class _Finder:
    def __init__(self) -> None:
        self.files: list[str] = []
        self.late_modules: dict[str, ModuleType] = {}
        self._late_imports: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in sys.stdlib_module_names:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and is_users_file(name, spec.origin):
            spec.loader = self._loader(name, spec.loader.path)
            return spec
        return None

    def run_file(self, path: Path) -> ModuleType:
        loader = self._loader(_FILE_MODULE, str(path))
        spec = spec_from_file_location(_FILE_MODULE, path, loader=loader)
        assert spec
        module = sys.modules[_FILE_MODULE] = module_from_spec(spec)
        loader.exec_module(module)
        return module

    def import_what_functions_will(self) -> None:
        """An import inside a function comes later, when the file's folder is no longer searched."""
        done: set[str] = set()
        while waiting := self._late_imports - done:
            done |= waiting
            self.late_modules |= import_users_modules(waiting)

    def _loader(self, name: str, path: str) -> _FromSource:
        self.files.append(path)
        loader = _FromSource(name, path)
        loader.late_imports = self._late_imports
        return loader


@contextmanager
def _fresh_imports(folder: Path) -> Iterator[_Finder]:
    finder, search_path, earlier = _Finder(), list(sys.path), _take_users_modules()
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(0, finder)
    importlib.invalidate_caches()
    try:
        yield finder
    finally:
        sys.meta_path.remove(finder)
        sys.path[:] = search_path
        _take_users_modules()
        sys.modules.update(earlier | finder.late_modules)


def users_modules() -> dict[str, ModuleType]:
    """Those that this process has imported from their source."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if isinstance(module, ModuleType) and vars(module).get("__name__") == name != "__main__"
        if is_users_module(module) and not is_compiled(module)
    }


def _take_users_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in users_modules()}
