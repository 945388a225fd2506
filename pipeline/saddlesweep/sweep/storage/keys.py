"""Keys that change when a result would, and only then."""

from pathlib import Path
from typing import Any

from saddlesweep.compute.identity import Identity
from saddlesweep.compute.request import Request
from saddlesweep.model.code.our_code import digest

TILES = ".tiles"


def identity_of(request: Request) -> Identity:
    assert request.identity, "only a study's requests have keys"
    return request.identity


def key_parts(request: Request) -> dict[str, Any]:
    """The parts of the science key, which stores record so that a plan can say what changed."""
    identity = identity_of(request)
    return {
        "settings": request.settings,
        "user_code": identity.user_code,
        "saddlesweep": identity.revisions,
    }


def science_key(request: Request) -> str:
    """All that a row's numbers depend on, besides the row."""
    return digest(key_parts(request), identity_of(request).layout)


def tile_folder(request: Request, sweep: Path) -> Path:
    """Tiles hold phases as codes. Whether a simulation has any is known only once it is tried."""
    folder, phase = measurement_folder(request, sweep), request.method.variables.get("phase")
    if request.method.size and phase:
        return folder.with_name(f"{folder.name}-{digest(phase.codes)[:8]}")
    return folder


def measurement_folder(request: Request, sweep: Path) -> Path:
    return sweep / TILES / f"{request.method.name}-{science_key(request)}"
