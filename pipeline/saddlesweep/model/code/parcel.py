"""Objects packed with the user's own code, for processes that do not have its files."""

import functools
import hashlib
import io
import marshal
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.model.code.bytecode import import_users_modules, imported_names
from saddlesweep.model.code.files import summary, users_modules
from saddlesweep.model.code.library_settings import NOTE, setups_of
from saddlesweep.model.code.ownership import is_compiled, is_users_function, is_users_module
from saddlesweep.model.code.precision import double_precision
from saddlesweep.model.code.setting_up import set_up

_CACHED_FUNCTION: Any = type(functools.cache(print))
_OF_THE_IMPORT_SYSTEM = {"__builtins__", "__loader__", "__spec__", "__cached__", NOTE}
_KEPT_OPEN = 16
_LARGE_BYTES = 2**20


class Surroundings(NamedTuple):
    """What the user's functions expect of the process that calls them."""

    modules: dict[str, ModuleType]  # that they import when they are called
    setups: list[Callable[[], None]]  # of libraries
    generators: list[Any]  # of random numbers, which they hold and a trial must not draw from

    @contextmanager
    def entered(self) -> Iterator[None]:
        sys.modules.update(self.modules)
        with set_up(self.setups), double_precision():
            yield


@dataclass(unsafe_hash=True)
class Parcel:
    checksum: bytes
    content: bytes | Path = field(compare=False, repr=False)
    libraries: frozenset[str]  # that the user's code needs
    folders: frozenset[str]  # of the user's compiled modules, which only their files can supply

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        packer = _Packer(buffer := io.BytesIO())
        try:
            with _by_value():
                packer.dump(value)
                # The modules that functions import may import further ones in their own functions.
                count = -1
                while count < (count := sum(map(len, packer.found))):
                    packer.dump(Surroundings._make(map(copy, packer.found)))
        except (pickle.PicklingError, TypeError, ValueError, NotImplementedError) as error:
            raise InputError(
                f"the model uses an object that cannot be sent to workers ({summary(error)}) "
                "Make that object inside the function that needs it."
            ) from None
        needs = frozenset(packer.libraries), frozenset(packer.folders)
        return cls(hashlib.sha256(buffer.getbuffer()).digest(), buffer.getvalue(), *needs)

    def leave_in(self, folder: Path) -> None:
        """Move a large parcel to a shared folder. Each worker then reads it once, not each tile."""
        if isinstance(self.content, bytes) and len(self.content) > _LARGE_BYTES:
            path = folder / f"{self.checksum.hex()}.parcel"
            path.write_bytes(self.content)
            self.content = path

    def unpack(self) -> tuple[Any, Surroundings]:
        """A new copy of the value."""
        sys.path += sorted(self.folders - {*sys.path})
        content = self.content if isinstance(self.content, bytes) else self.content.read_bytes()
        if hashlib.sha256(content).digest() != self.checksum:
            raise SaddlesweepError(f"{self.content!s} has changed since the run wrote it")
        unpacker, parts = pickle.Unpickler(buffer := io.BytesIO(content)), []
        with double_precision(self.libraries):
            while buffer.tell() < len(content):
                parts.append(unpacker.load())
        return parts[0], parts[-1]

    def open(self) -> tuple[Any, Surroundings]:
        """This process's one copy, which keeps what it has compiled and cached between tiles."""
        return _opened(self)


@functools.lru_cache(_KEPT_OPEN)
def _opened(parcel: Parcel) -> tuple[Any, Surroundings]:
    return parcel.unpack()


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.found = Surroundings({}, [], [])
        self.libraries: set[str] = set()
        self.folders: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop the file's name, which errors and tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, ModuleType):
            self._note(value)
            if is_users_module(value) and not is_compiled(value):
                names = {k: v for k, v in vars(value).items() if k not in _OF_THE_IMPORT_SYSTEM}
                if "__path__" in names:
                    names["__path__"] = []
                # The content follows the module, so that two modules may import each other.
                return _new_module, (value.__name__,), names
        elif _is_users(value):
            imports = imported_names(value.__code__, value.__globals__)
            self.libraries |= imports
            self.found.modules.update(import_users_modules(imports))
            setups = self.found.setups
            setups += [each for each in setups_of(value.__globals__) if each not in setups]
        elif isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
            self.found.generators.append(value)
        elif type(value) is _CACHED_FUNCTION and _is_users(value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        elif module := sys.modules.get(str(getattr(value, "__module__", ""))):
            self._note(module)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # With its tracking id, a class would be unpacked over the original in this process.
            # A notebook's methods would then go on seeing its globals as they were at packing.
            maker, (*arguments, _, extra), *rest = reduced
            return maker, (*arguments, None, extra), *rest
        return reduced

    def _note(self, module: ModuleType) -> None:
        self.libraries.add(module.__name__)
        if is_users_module(module) and is_compiled(module):
            self.folders.add(str(Path(str(module.__file__)).parents[module.__name__.count(".")]))


def _is_users(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_users_function(value)


def _new_module(name: str) -> ModuleType:
    return ModuleType(name)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)


@contextmanager
def _by_value() -> Iterator[None]:
    """cloudpickle would send only the names of what this process has imported."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in users_modules().items() if name not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
