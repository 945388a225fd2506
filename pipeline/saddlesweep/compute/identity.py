"""What the workflow needs of a request beyond its numbers: its keys, and its code for workers."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from saddlesweep.compute import generators
from saddlesweep.compute.request import Request
from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.model.code.fingerprint import Fingerprint, content_hash, fingerprint
from saddlesweep.model.code.our_code import digest
from saddlesweep.model.code.parcel import Parcel
from saddlesweep.model.code.revisions import revisions_of
from saddlesweep.model.model import Model

_PLAIN = (str, int, float, type(None))


@dataclass(frozen=True)
class Identity:
    """Taken before the user's code first runs, as running it may fill its caches."""

    user_code: str  # a hash of the user's code and data that reach the numbers; or empty
    arguments: str  # a hash of the way in which we call the function
    revisions: dict[str, str]  # of our own code that does, by name
    modules: tuple[str, ...]  # which those are
    labels: str  # a hash of the meanings, symbols and colours that the stores hold
    hooks: dict[str, str]  # of the model's own `figures` and `analyses`
    data: dict[Path, tuple[int, int]]  # each declared file's size and time of writing
    parcel: Parcel | None

    @classmethod
    def of(cls, request: Request) -> "Identity":
        model, method = request.model, request.method
        stamps = _stamps(model)
        code, user_code = _fingerprints(request, stamps)

        def plain(*values: Any) -> str:
            found = fingerprint(values, model.folder)
            return digest(found.digest, found.revisions)

        arguments = digest(
            sorted((p.name, p.whole) for p in model.parameters if p.name not in request.unused),
            method.vectorised,
            None if method.vectorised else method.draw and sorted(method.draw),
            None if user_code else code.digest,
        )
        described = [model.parameters, method.size, model.variables, method.variables]
        described += [model.dimensions, method.dimensions, model.phases]
        needs_parcel = bool(user_code) or not model.is_built_in
        return cls(
            user_code,
            arguments,
            code.revisions,
            tuple(code.modules),
            digest(repr(described), model.name, model.plane, model.headline, model.summary),
            {
                "figures": plain(model.figures, model.outcomes),
                "analyses": plain(model.analyses, model.margin, model.compared),
            },
            stamps,
            # With `user_code`, or a worker would go on with what it has cached of an old data file.
            Parcel.of((model, method, request.options, user_code)) if needs_parcel else None,
        )

    def check_unchanged(self) -> None:
        """On a worker, around each tile: its results must be those that the key promises."""
        here = {n: state for module in self.modules for n, state in revisions_of(module).items()}
        if here != self.revisions:
            raise SaddlesweepError("a worker has other saddlesweep code than the run started with")
        for path, stamp in self.data.items():
            if not path.exists():
                raise SaddlesweepError(f"a worker cannot see {path}: it must be on a shared disk")
            if _stamp(path) != stamp:
                raise SaddlesweepError(f"{path} has changed since the run started; run again")


def user_code_of(request: Request) -> str:
    """For a Dataset's record. A call in this process also takes code that could not be keyed."""
    objects = _objects(request)
    if request.model.is_built_in and not (objects and fingerprint(objects).has_users_code):
        return ""
    try:
        return _fingerprints(request, _stamps(request.model))[1]
    except InputError:
        return "unknown"


def _fingerprints(request: Request, stamps: dict[Path, Any]) -> tuple[Fingerprint, str]:
    """That of all the code behind the numbers, and a hash of the user's part with their data."""
    model, method = request.model, request.method
    data = [_content(path, tuple(stamps.items())) for path in model.data]
    rng = generators.trial_generator if method.random and not method.vectorised else None
    code = fingerprint([method.function, _objects(request), rng], model.folder)
    return code, digest(code.digest, data) if code.has_users_code or data else ""


def _objects(request: Request) -> list[Any]:
    """Settings of plain values are in the key by themselves, where the plan can name them."""
    return [value for value in request.chosen.values() if not isinstance(value, _PLAIN)]


def _stamps(model: Model) -> dict[Path, tuple[int, int]]:
    return {file: _stamp(file) for path in model.data for file in _files(path)}


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"the model's `data` lists {path}, which does not exist")
    return sorted(filter(Path.is_file, path.rglob("[!.]*"))) if path.is_dir() else [path]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@cache
def _content(path: Path, stamps: Any) -> str:
    """Read once for all the methods and sweeps, unless the `stamps` change."""
    return content_hash(path)
